"""What the framework knows while it translates one shape of a vector instruction."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Flag, auto
from functools import reduce
from operator import or_

from cdna_emu.isa.formats import BF8, FP8, FloatFormat, Rounding, eight_bit_formats
from cdna_emu.isa.instruction import EXEC
from cdna_emu.isa.lanes import U32, U64, Bool
from cdna_emu.isa.semantics.machine import Machine, Unsupported
from cdna_emu.isa.semantics.vector.kinds import Kind
from cdna_emu.isa.targets import LANES


class Rule(Flag):
    """How an instruction departs from the usual treatment of its operands."""

    NONE = 0
    ROUNDS = auto()  # its arithmetic rounds as MODE says
    NEAREST = auto()  # its result rounds to nearest even, whatever MODE says
    TOWARD_ZERO = auto()  # or toward zero
    OWN_NANS = auto()  # the NaNs that the definition gives are final
    SEES_SIGNALS = auto()  # a signalling f16 NaN reaches the general variant as it is
    FLUSHES = auto()  # denormals are flushed, whatever MODE says
    KEEPS_INPUTS = auto()  # denormal sources are kept, whatever MODE says
    KEEPS_OUTPUTS = auto()  # and results
    SATURATES = auto()  # `clamp` limits the exact integer result
    KEEPS_REST = auto()  # a narrow result in the low bits leaves the others alone, instead of clearing them
    HIGH_HALF = auto()  # the result goes to the high half
    WHOLE = auto()  # SDWA cannot select a part of the destination
    ABS_IS_NEG_HI = auto()  # `neg` negates the low element of a pair, and `abs` the high one
    SETS_EXEC = auto()
    KEEPS_DENORMALS = KEEPS_INPUTS | KEEPS_OUTPUTS


# Fields that change nothing for an operand that does not ask for them: a whole dword has no half to select.
_HARMLESS = frozenset(("op_sel", "op_sel_hi", "omod"))
_OUTPUT_FACTORS = {1: 2.0, 2: 4.0, 3: 0.5}


class Alu:
    """A definition that needs more than its operands takes this as its first parameter."""

    def __init__(self, machine: Machine, rules: Rule, sources: Sequence[Kind], result: Kind) -> None:
        self.machine, self.rules, self.sources, self.result = machine, rules, sources, result
        self.shape, self.mode = machine.shape, machine.shape.mode
        self.rounding, self.output_factor = self._rounding(), self._output_factor()
        self.host_rounding = self.rounding if Rule.ROUNDS in rules or self.output_factor else Rounding.NEAREST_EVEN
        self.fast = machine.fast and self.host_rounding is Rounding.NEAREST_EVEN  # bailing would leave the mode set
        self.seed: U32 | None = None  # set by a definition whose result rounds stochastically
        self.mask: U64 | None = None  # the lanes that are written, if not all those of EXEC
        self._unused = dict(self.shape.modifiers)
        self._rare: list[Bool] = []

    def _rounding(self) -> Rounding:
        if Rule.TOWARD_ZERO in self.rules:
            return Rounding.TOWARD_ZERO
        return Rounding.NEAREST_EVEN if Rule.NEAREST in self.rules else self.mode.rounding(self.result.mode_width)

    def _output_factor(self) -> float | None:
        if self.mode.ieee or self.mode.keeps_output_denormals(self.result.mode_width):
            return None
        applies = self.result.is_float and self.result.bits >= 16
        return _OUTPUT_FACTORS.get(self.shape.modifiers.get("omod", 0)) if applies else None

    def field(self, name: str, default: int = 0) -> int:
        """A modifier, which the caller undertakes to honour."""
        self._unused.pop(name, None)
        return self.shape.modifiers.get(name, default)

    def flag(self, name: str, position: int) -> int:
        """One bit of a modifier, which the caller undertakes to honour."""
        self._unused[name] = self._unused.get(name, 0) & ~(1 << position)
        return self.shape.modifiers.get(name, 0) >> position & 1

    def refuse_unused_modifiers(self) -> None:
        for name, value in self._unused.items():
            if value and name not in _HARMLESS:
                raise Unsupported(f"AMD's guides do not say what this use of {name} does to {self.shape.name}")

    def active(self) -> U64:
        return self.machine.scalar(EXEC, U64) if self.mask is None else self.mask

    def rules_out(self, rare: Bool) -> bool:
        """Whether the code may ignore a case. If so, the general variant takes over when an active lane meets it."""
        if self.fast:
            self._rare.append(rare)
        return self.fast

    def bail_if_rare(self) -> None:
        if self._rare:
            rare = reduce(or_, self._rare)
            self.machine.bail_unless(~rare.any() if rare.count != LANES else rare.mask() & self.active() == 0)

    def format_of(self, format: FloatFormat) -> FloatFormat:
        """The target's own flavour."""
        return dict(zip((FP8, BF8), eight_bit_formats(self.shape.target), strict=True)).get(format, format)

    def flushes(self, kind: Kind, output: bool) -> bool:
        if kind.bits < 16 or (Rule.KEEPS_OUTPUTS if output else Rule.KEEPS_INPUTS) in self.rules:
            return False
        keeps = self.mode.keeps_output_denormals if output else self.mode.keeps_input_denormals
        return Rule.FLUSHES in self.rules or not keeps(kind.mode_width)

"""Fits the operands of a statement into the slots of one layout."""

from __future__ import annotations

from dataclasses import dataclass, field

from cdna_emu.isa.assembler.syntax import Array, Fixup, Modified, Name, Node, Real
from cdna_emu.isa.encoding.codec import operand_code
from cdna_emu.isa.encoding.constants import read_constant
from cdna_emu.isa.encoding.fields import KIND_OF_CODE, KINDS, Form, Modifier, Slot
from cdna_emu.isa.encoding.modifiers import IMMEDIATES
from cdna_emu.isa.encoding.opcodes import VECTOR_ALU
from cdna_emu.isa.encoding.reading import Context, either, refuse
from cdna_emu.isa.encoding.registers import read_register, register_name
from cdna_emu.isa.encoding.values import LITERAL
from cdna_emu.isa.encoding.vector_forms import SOURCES
from cdna_emu.isa.instruction import Register
from cdna_emu.isa.targets import GFX90A, GFX908

ROLE_NAMES = {
    "dst": "the result",
    "sdst": "the carry-out",
    "addr": "the address",
    "base": "the scalar base",
    "data0": "the data",
    "data1": "the second data operand",
}
FORM_NAMES = {"e32": "the 32-bit form", "e64": "the 64-bit form", "dpp": "the DPP form", "sdwa": "the SDWA form"}
_NESTING = ("neg", "abs", "sext", "lit")  # from the outside in
_INLINE_RANGE = "the integers -16 to 64, ±0.5, ±1.0, ±2.0, ±4.0 and 1/(2π)"


def _unwrap(node: Node) -> tuple[Node, list[str]]:
    wrappers: list[str] = []
    while isinstance(node, Modified):
        if wrappers and _NESTING.index(node.modifier) <= _NESTING.index(wrappers[-1]):
            refuse(f"{node.modifier} cannot stand inside {wrappers[-1]}", node)
        wrappers.append(node.modifier)
        node = node.operand
    return node, wrappers


@dataclass(slots=True)
class Filling:
    """A layout, and what has been read for it so far."""

    form: Form
    context: Context
    values: dict[str, int]  # of the modifiers
    codes: dict[str, int] = field(default_factory=dict)  # by role
    registers: dict[str, Register] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    literal: int | None = None
    fixups: tuple[Fixup, ...] = ()

    def subject(self, slot: Slot) -> str:
        """How a message calls an operand."""
        opcode = self.form.opcode
        narrow = self.form.name != "e64" and len(opcode.forms) > 1  # what the 64-bit form refuses, all do
        owner = f"{FORM_NAMES[self.form.name]} of {opcode.name}" if narrow else opcode.name
        return f"{ROLE_NAMES.get(slot.role, slot.role)} of {owner}"

    def read_immediate(self, modifier: Modifier, node: Node) -> None:
        if not isinstance(node, Array) and (register := read_register(node, self.context)):
            expected = {"branch": "a label", "address": "an offset or an SGPR", "index": "an offset or an SGPR"}
            refuse(f"expected {expected.get(modifier.syntax, 'a number')}, not {register_name(register)}", node)
        if modifier.syntax == "branch" and self.context.value(node) is None:
            self.fixups = (Fixup("branch", 0, node),)
        else:
            self.values[modifier.name] = IMMEDIATES[modifier.syntax].read(node, self.context)

    def read_operand(self, slot: Slot, whole: Node) -> None:
        node, wrappers = _unwrap(whole)
        self.nodes[slot.role] = whole
        register = read_register(node, self.context)
        if register is None:
            self._read_constant(slot, node, wrappers)
        else:
            self._place_register(slot, register, node)
        for wrapper in wrappers:
            if wrapper not in slot.wrappers:
                hint = "; packed operands take neg_lo and neg_hi" if "neg_hi" in self.form.modifiers else ""
                refuse(f"{self.subject(slot)} takes no {wrapper}(){hint}", whole)
            self.values[wrapper] = self.values.get(wrapper, 0) | 1 << SOURCES.index(slot.role)

    def _refuse_kind(self, slot: Slot, found: str, node: Node) -> None:
        expected = "vcc" if slot.is_vcc else either([KINDS[kind] for kind in slot.kinds if kind not in "xd"])
        refuse(f"{self.subject(slot)} must be {expected}, not {found}", node)

    def _place_register(self, slot: Slot, register: Register, node: Node) -> None:
        code = operand_code(register)
        kind, dwords = KIND_OF_CODE[code], slot.type.dwords
        if kind not in slot.kinds or (slot.is_vcc and (code, register.dwords) != (slot.flip, dwords)):
            self._refuse_kind(slot, register_name(register), node)
        if kind == "d" and self.context.target != GFX908:
            refuse(f"only {GFX908} has lds_direct", node)
        if kind not in "xd" and register.dwords != dwords:
            count = f"{dwords} registers" if dwords > 1 else "one register"
            refuse(f"{self.subject(slot)} takes {count} here, and {register_name(register)} is {register.dwords}", node)
        if register.dwords > 1 and register.first % self._alignment(register):
            start = "an even register" if self._alignment(register) == 2 else "a multiple of 4"
            refuse(f"{register_name(register)} must start at {start} on {self.context.target}", node)
        self.codes[slot.role] = code
        self.registers[slot.role] = register

    def _alignment(self, register: Register) -> int:
        if register.file == "s":
            return 2 if register.dwords == 2 else 4
        free = self.context.target.generation < GFX90A.generation or "unaligned" in self.form.opcode.traits
        return 1 if free else 2

    def _read_constant(self, slot: Slot, node: Node, wrappers: list[str]) -> None:
        """Takes from `wrappers` those that it applies to the number itself."""
        if "i" not in slot.kinds and "l" not in slot.kinds:
            self._refuse_kind(slot, node.text if isinstance(node, Name) else "a constant", node)
        value = node.value if isinstance(node, Real) else self.context.value(node)
        if value is None:
            if "l" not in slot.kinds:
                self.context.integer(node)
            self._place_literal(slot, 0, node, Fixup("literal", 4, node))
            return
        if isinstance(node, Real) and self.form.opcode.family == "SOPK":
            refuse(f"{self.subject(slot)} must be an integer", node)
        applied = [wrapper for wrapper in wrappers if self._is_folded(wrapper, slot)]
        wrappers[:] = [wrapper for wrapper in wrappers if wrapper not in applied]
        code, literal = read_constant(value, slot.type, {"neg", "abs"}.intersection(applied), node)
        if code is not None and "i" in slot.kinds and "lit" not in applied:
            self.codes[slot.role] = code
        elif "l" not in slot.kinds:
            asked = f"{self.subject(slot)} takes no literal, and lit() asks for one"
            refuse(asked if "lit" in applied else self._no_literal(slot, value), node)
        elif literal is None:
            shown = hex(value) if isinstance(value, int) else value
            refuse(f"a literal has 32 bits even for a 64-bit operand, and {shown} cannot be made from one", node)
        elif isinstance(value, int) and not slot.field:
            self._place_literal(slot, value & 0xFFFFFFFF, node)  # the sign reaches all 32 bits, even for an f16
        else:
            self._place_literal(slot, literal, node)

    def _is_folded(self, wrapper: str, slot: Slot) -> bool:
        """Whether a wrapper acts on a constant now, because the form has no bit for it."""
        if wrapper == "sext":
            return self.form.name in ("e32", "e64") and "sdwa" in self.form.opcode.forms and not slot.type.is_float
        return wrapper == "lit" or (
            self.form.name == "e32" and bool(slot.field) and self.form.opcode.takes_signs(slot.role)
        )

    def _no_literal(self, slot: Slot, value: float) -> str:
        opcode = self.form.opcode
        short = opcode.family in VECTOR_ALU and "e32" in opcode.forms
        place = "only src0 of the 32-bit form takes a literal" if short else f"{self.subject(slot)} takes no literal"
        shown = hex(value) if isinstance(value, int) and value > 0xFFF else value
        return f"{place}, and {shown} is no inline constant ({_INLINE_RANGE}); put it in a register first"

    def _place_literal(self, slot: Slot, literal: int, node: Node, fixup: Fixup | None = None) -> None:
        if self.literal is not None and (self.literal != literal or self.fixups or fixup):
            refuse("an instruction has room for only one literal; put this one in a register first", node)
        self.codes[slot.role] = LITERAL
        self.literal = literal
        self.fixups = (fixup,) if fixup else ()

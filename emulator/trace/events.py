"""What one wave's run of one instruction did."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from cdna_emu.engine.state import Array
from cdna_emu.geometry import Triple
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Instruction, Register
from cdna_emu.isa.program import SourceLine
from cdna_emu.isa.targets import ALL_LANES, Target
from cdna_emu.trace.elements import element


@lru_cache(maxsize=1024)
def lanes_of(mask: int) -> Array:
    """The numbers of a mask's lanes."""
    lanes = np.flatnonzero(np.unpackbits(np.array([mask], "<u8").view(np.uint8), bitorder="little"))
    lanes.flags.writeable = False
    return lanes


class Typed(NamedTuple):
    """Registers that hold values of one type."""

    name: str
    register: Register
    type: str
    target: Target
    role: str = ""  # of the operand that they belong to, if they do

    def decode(self, bits: Array) -> Array:
        return element(self.type, self.target).decode_registers(bits)


@dataclass(slots=True)
class Value:
    """`bits` is uint32, [dword] for scalar registers and [dword, lane] for vector ones."""

    where: Typed
    bits: Array

    @property
    def name(self) -> str:
        return self.where.name

    @property
    def type(self) -> str:
        return self.where.type

    @property
    def values(self) -> Array:
        """The bits as their type: [element] or [element, lane]."""
        return self.where.decode(self.bits)


@dataclass(slots=True)
class Write(Value):
    """Registers that an instruction wrote. Lanes that EXEC left out are the same before and after."""

    before: Array

    @property
    def after(self) -> Array:
        return self.bits


@dataclass(slots=True)
class Access:
    """Each of `lanes` reached `size` bytes at its address. A scalar instruction counts as lane 0."""

    kind: Literal["read", "write", "atomic"]
    space: Literal["lds", "global"]
    buffer: str  # the name of what the first lane reached
    base: int  # that buffer's address
    type: str
    size: int
    lanes: Array
    addresses: Array
    before: Array | None = None  # [lane, byte], unless it is a read
    after: Array | None = None


class Site(NamedTuple):
    """An instruction of the kernel."""

    address: int
    source: SourceLine
    instruction: Instruction
    encoding: bytes
    target: Target


@dataclass(slots=True, repr=False)
class Event:
    site: Site
    workgroup: Triple
    wave: int
    step: int  # counts this wave's instructions, from 1
    exec: int  # before the instruction
    reads: list[Value]  # empty unless inputs were asked for
    writes: list[Write]
    accesses: list[Access]
    watched: list[Value]  # after the instruction
    taken: bool | None = None  # for a conditional branch
    fault: str = ""  # why the instruction could not run
    initial: list[Value] | None = None  # at a wave's first instruction, the registers that the launch has set
    lanes: int = ALL_LANES  # the mask of the lanes that the arrays have

    def __repr__(self) -> str:
        return f"<Event: step {self.step} of wave {self.wave}, workgroup {self.workgroup}: {self.text}>"

    def _repr_html_(self) -> str:
        from cdna_emu.tools.trace.notebook import event_html

        return event_html(self)

    @property
    def line(self) -> int:
        """0 in a binary."""
        return self.site.source.line

    @property
    def text(self) -> str:
        return self.site.source.text

    @property
    def mnemonic(self) -> str:
        return self.site.instruction.name

    @property
    def is_matrix(self) -> bool:
        return self.site.instruction.family == "MAI" and not self.fault

    @property
    def has_matrices(self) -> bool:
        """Whether it is a matrix instruction of which the filters have left everything."""
        if not (self.is_matrix and self.reads and self.lanes == ALL_LANES):
            return False
        return [write.where.register for write in self.writes] == [self.site.instruction.operands["dst"]]

    def matrices(self) -> dict[str, Array]:
        """A, B, C and D of a matrix instruction, and its scales, each as [block, row, column] in its own type."""
        from cdna_emu import mfma

        if not self.is_matrix:
            raise Error(f"{self.mnemonic} is not a matrix instruction that has run")
        if not self.has_matrices:
            raise Error("matrices need a trace of all lanes and all the registers of D, with its inputs")
        before = {value.where.role: value.bits for value in self.reads}
        after = {write.where.role: write.after for write in self.writes}
        instruction, target = self.site.instruction, self.site.target
        names = ("A", "scale_A", "B", "scale_B", "C") if "scale_a" in instruction.operands else ("A", "B", "C")
        inputs = {name: mfma.unpack(instruction, name, before, target) for name in names}
        return inputs | {"D": mfma.unpack(instruction, "D", after, target)}

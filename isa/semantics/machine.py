"""What an instruction's definition may ask of the wave that runs it.

A definition is not run once for each instruction. It is run once for each `Shape`, and the code that it emits
serves every instruction of that shape, whatever its register numbers, constants and offsets.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

from cdna_emu.isa.formats import Rounding
from cdna_emu.isa.lanes import I32, U32, U64, Bool
from cdna_emu.isa.lanes.values import V, Value
from cdna_emu.isa.targets import Target

SHARED_APERTURE = 1 << 48
PRIVATE_APERTURE = 2 << 48


INDEX_ENABLES = {"src0": 12, "src1": 13, "src2": 14, "dst": 15}  # bits of M0, under `Mode.GPR_INDEXING`


class Mode(int):
    """The MODE register. Float widths are 32, or 16 and 64, which share their fields."""

    DEFAULT = 0x3F0  # as LLVM sets it
    GPR_INDEXING = 1 << 27
    VSKIP = 1 << 28
    STACK_POINTER_BIT = 29  # the lowest bit of the depth of the fork stack
    BEHAVIOUR = 0x3FF | 1 << 23 | GPR_INDEXING | VSKIP

    def rounding(self, bits: int) -> Rounding:
        return Rounding(self >> (0 if bits == 32 else 2) & 3)

    def keeps_input_denormals(self, bits: int) -> bool:
        return bool(self >> (4 if bits == 32 else 6) & 1)

    def keeps_output_denormals(self, bits: int) -> bool:
        return bool(self >> (5 if bits == 32 else 7) & 1)

    @property
    def dx10_clamp(self) -> bool:
        return bool(self >> 8 & 1)

    @property
    def ieee(self) -> bool:
        return bool(self >> 9 & 1)

    @property
    def fp16_overflow(self) -> bool:
        return bool(self >> 23 & 1)


class OperandShape(NamedTuple):
    # Constants are read like scalar registers. vccz and execz are scalars that the machine derives.
    kind: Literal["vector", "scalar", "vccz", "execz"]
    dwords: int


class Shape(NamedTuple):
    target: Target
    name: str
    family: str
    form: str
    operands: Mapping[str, OperandShape]
    modifiers: Mapping[str, int]  # all but the immediates, which `Machine.immediate` reads, and the cache policy
    mode: Mode
    ecc: bool = True  # false for a target with sramecc-


class Unsupported(Exception):
    """Raised by a definition for a form that it cannot run. The message says why; the emulator adds the line."""


class Fault(Enum):
    """Why a running instruction stops its kernel."""

    TRAP = auto()
    REGISTER_INDEX = auto()
    MISALIGNED = auto()
    BUFFER_FORMAT = auto()
    PARTIAL_EXEC = auto()
    CONTROL_STACK = auto()
    SCRATCH_ATOMIC = auto()


Update = Callable[[Sequence[U32], Sequence[U32]], Sequence[U32]]  # old dwords and data dwords to new dwords


class Memory(Protocol):
    """An address space. Addresses have 64 lanes, or are uniform with a mask of 0 or 1.

    `size` is bytes for each lane. Data is a list of dwords; a byte or short is in the low bits of one.
    Lanes outside `mask` read as zero. Lanes take effect in rising order.
    """

    def load(self, address: U64 | U32, mask: U64, size: int) -> list[U32]: ...

    def store(self, address: U64 | U32, mask: U64, size: int, data: Sequence[U32]) -> None: ...

    def update(self, address: U64 | U32, mask: U64, size: int, data: Sequence[U32], update: Update) -> list[U32]:
        """An atomic operation, one lane at a time. Gives what each lane found."""


class Machine(Protocol):
    shape: Shape
    # A definition may leave rare cases out while `fast` is true, and call `bail_unless` before its first effect.
    # It is then run again with `fast` false, but only if a kernel ever meets such a case.
    fast: bool

    def bail_unless(self, condition: Bool) -> None: ...

    def read(self, role: str, kind: type[V], dword: int = 0) -> V:
        """A 32- or 64-bit value from `dword` of an operand on: 64 lanes of a vector register, otherwise uniform."""

    def write(self, role: str, value: Value, dword: int = 0, mask: U64 | None = None) -> None:
        """Sets 32 or 64 bits. A vector register changes in the lanes of `mask`, which is EXEC if not given."""

    def address_of(self, role: str) -> U64:
        """Where a vector operand is in host memory: 64 dwords for each register, aligned to 64 bytes."""

    def immediate(self, name: str) -> I32:
        """`simm16` (unsigned), `offset`, `offset0` or `offset1`."""

    def scalar(self, number: int | U32, kind: type[V]) -> V:
        """32 or 64 bits of the scalar file, such as EXEC, VCC, M0 or SCC. A computed number is checked."""

    def set_scalar(self, number: int | U32, value: Value) -> None: ...

    def number_of(self, role: str) -> U32:
        """The register number of a scalar operand."""

    def mode(self) -> U32:
        """All of MODE. `shape.mode` has only the bits that change what instructions do."""

    def set_mode(self, mode: U32) -> None: ...

    def identity(self) -> tuple[U32, U32]:
        """The workgroup's number in launch order, and the wave's number within it."""

    def lds_size(self) -> U32: ...

    def next_address(self) -> U64:
        """The address of the instruction after this one."""

    def branch(self, condition: Bool | None = None) -> None:
        """Goes to the target that `simm16` gives, if the condition holds."""

    def jump(self, address: U64) -> None: ...

    def end(self) -> None: ...

    def barrier(self) -> None: ...

    def sleep(self) -> None:
        """Lets the other waves run."""

    def idle(self, wait_states: U32) -> None:
        """Spends wait states beyond the one that every instruction takes."""

    def wait(self, vmcnt: U32, lgkmcnt: U32) -> None: ...

    def clock(self) -> U64:
        """The number of instructions that the wave has run."""

    def fail_if(self, condition: Bool, fault: Fault) -> None: ...

    @property
    def memory(self) -> Memory:
        """Global memory, with 64-bit addresses."""

    @property
    def lds(self) -> Memory:
        """The workgroup's LDS, with 32-bit addresses."""

    def out_of_range(self, lanes: U64, by_soffset: U64) -> None:
        """Notes the lanes that a descriptor zeroed or dropped, and those of them that only soffset put out."""

"""One matrix instruction as its arithmetic sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from cdna_emu.isa.formats import FORMATS, FloatFormat
from cdna_emu.isa.instruction import Instruction
from cdna_emu.isa.lanes import U32, U64, Bool, counting, load, store
from cdna_emu.isa.matrix.catalog import ElementType, MatrixOp, find_matrix_op
from cdna_emu.isa.semantics.machine import Mode
from cdna_emu.isa.targets import LANES, REGISTER_BYTES, Target

_WIDE_FORMATS = {
    "float32": FloatFormat("float32", 8, 23, 127, "ieee"),
    "xf32": FloatFormat("xf32", 8, 10, 127, "ieee"),
}


class Job(NamedTuple):
    """The operands are host addresses of registers. D may overlap A and B, and is either C or apart from it."""

    op: MatrixOp  # with its formats chosen
    fields: tuple[int, int, int]  # cbsz, abid, blgp
    mode: Mode
    a: U64
    b: U64
    c: U64
    d: U64
    sparse_index: U32 | None
    scales: tuple[U32, U32] | None  # each lane's E8M0 code for A, and for B
    fast: bool  # as in `Machine`
    bail_unless: Callable[[Bool], None]

    @property
    def depth(self) -> int:
        """The number of products in each result."""
        return self.op.k // 2 if self.op.sparse else self.op.k

    @property
    def columns(self) -> int:
        """The columns of B, or rows of A, of all blocks side by side."""
        return self.op.blocks * self.op.n

    @property
    def formats(self) -> tuple[FloatFormat, FloatFormat]:
        return float_format(self.op.a_type), float_format(self.op.b_type)

    @property
    def has_wide_range(self) -> bool:
        """Whether a product can be too large or too small for f32."""
        return self.formats[0].exponent_bits == 8

    def negates(self, source: int) -> bool:
        return self.op.blgp == "neg" and bool(self.fields[2] >> source & 1)


def copy_registers(target: U64, source: U64, size: int) -> None:
    with counting(size, REGISTER_BYTES) as offset:
        store(target + offset, load(U32, source + offset, LANES))


def float_format(kind: ElementType) -> FloatFormat:
    return FORMATS.get(kind.name) or _WIDE_FORMATS[kind.name]


def field_values(modifiers: Mapping[str, int]) -> tuple[int, int, int]:
    return modifiers.get("cbsz", 0), modifiers.get("abid", 0), modifiers.get("blgp", 0)


def op_of(instruction: Instruction, target: str | Target) -> MatrixOp:
    """The shape and types of a matrix instruction, with the formats that its fields choose."""
    cbsz, _, blgp = field_values(instruction.modifiers)
    return find_matrix_op(instruction.name, target).with_formats(cbsz, blgp)


def scale_bit(modifiers: Mapping[str, int], source: int, in_register: bool) -> int:
    """The low bit of A's (0) or B's (1) scale: a chosen byte of a register, or the exponent of an f32 constant."""
    if not in_register:
        return 23
    return 8 * (modifiers.get("op_sel", 0) >> source & 1) + 16 * (modifiers.get("op_sel_hi", 0) >> source & 1)

"""Matrix instructions without a kernel: their layouts, their arithmetic, and registers as matrices."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Constant, Instruction
from cdna_emu.isa.lanes import U32, U64, Bool, load, when
from cdna_emu.isa.matrix import layout as rule
from cdna_emu.isa.matrix.catalog import FORMATS, MatrixOp, find_matrix_op
from cdna_emu.isa.matrix.job import Job, field_values, op_of, scale_bit
from cdna_emu.isa.matrix.packing import Registers, element_dtype, from_registers, to_registers
from cdna_emu.isa.semantics.machine import Mode
from cdna_emu.isa.targets import LANES, REGISTER_BYTES, Target

__all__ = ["ROLES", "compute", "layout", "op_of", "pack", "unpack"]

# The role that each operand has in an `Instruction`.
ROLES = {"A": "src0", "B": "src1", "C": "src2", "index": "src2", "D": "dst", "scale_A": "scale_a", "scale_B": "scale_b"}

# Where `compute` keeps each operand among its registers.
_FIRST_REGISTER = {"A": 0, "B": 8, "index": 16, "scale_A": 17, "scale_B": 18, "C": 19}
_ROUTINE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint64, ctypes.c_uint64)
_DONE, _BAILED = 0, 1


def layout(
    mnemonic: str, operand: str, target: str | Target | None = None, cbsz: int = 0, abid: int = 0, blgp: int = 0
) -> rule.Layout:
    """A [block, row, column] array of the (register, lane, low bit, width) that holds each element.

    `operand` is A, B, C, D, index, scale_A or scale_B. With no target, it is gfx942 or the newest that has the name.
    """
    return rule.layout(find_matrix_op(mnemonic, target), operand, cbsz, abid, blgp).copy()


def compute(
    mnemonic: str,
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike = 0,
    target: str | Target | None = None,
    *,
    cbsz: int | None = None,
    abid: int = 0,
    blgp: int | None = None,
    scale_a: ArrayLike | None = None,
    scale_b: ArrayLike | None = None,
) -> NDArray[Any]:
    """The D that one instruction gives, as a [block, row, column] array.

    Inputs are broadcast to that form and rounded to the instruction's types. A sparse A is given dense, with at most
    two non-zeros in each four; where it has fewer, the first zeros are stored too. An f8f6f4 form takes its formats
    from cbsz and blgp, or else from the arrays' types. Scales are powers of two, one for each 32 k, and default to 1.
    """
    op = find_matrix_op(mnemonic, target)
    fields = (_field(op, cbsz, a), abid, _field(op, blgp, b))
    rule.check_modifiers(op, *fields)
    op = op.with_formats(fields[0], fields[2])
    matrices = {"A": a, "B": b, "C": c}
    for operand, scale in (("scale_A", scale_a), ("scale_B", scale_b)):
        if op.scaled or scale is not None:
            matrices[operand] = 1.0 if scale is None else scale

    registers = np.zeros((_FIRST_REGISTER["C"] + op.d_regs, LANES), np.uint32)
    for operand, matrix in matrices.items():
        for name, packed in to_registers(op, operand, matrix, fields).items():
            registers[_FIRST_REGISTER[name] :][: len(packed)] = packed
    if _run(op, fields, registers, fast=True) == _BAILED:
        _run(op, fields, registers, fast=False)
    return from_registers(op, "D", {"D": registers[_FIRST_REGISTER["C"] :]}, fields)


def _field(op: MatrixOp, given: int | None, matrix: ArrayLike) -> int:
    if given is None and op.cbsz_abid == "format":
        codes = {kind.name: code for code, kind in enumerate(FORMATS)}
        return codes.get(str(getattr(matrix, "dtype", "")), 0)
    return given or 0


def _run(op: MatrixOp, fields: tuple[int, int, int], registers: Registers, fast: bool) -> int:
    from cdna_emu.native.compiler import native_routine

    address = native_routine(("mfma", op, fields, fast), partial(_emit, op, fields, fast))
    return int(_ROUTINE(address)(registers.ctypes.data, 0))


def _emit(op: MatrixOp, fields: tuple[int, int, int], fast: bool, registers: U64, _: U64) -> None:
    from cdna_emu.isa.matrix.arithmetic import arithmetic_of
    from cdna_emu.native.builder import current

    def bail_unless(condition: Bool) -> None:
        with when(~condition, likely=False):
            current().finish(_BAILED)

    at = {operand: registers + first * REGISTER_BYTES for operand, first in _FIRST_REGISTER.items()}
    index = load(U32, at["index"], LANES) if op.sparse else None
    scales = (load(U32, at["scale_A"], LANES), load(U32, at["scale_B"], LANES)) if op.scaled else None
    mode = Mode(Mode.DEFAULT)
    arithmetic_of(op)(Job(op, fields, mode, at["A"], at["B"], at["C"], at["C"], index, scales, fast, bail_unless))
    current().finish(_DONE)


def unpack(
    instruction: Instruction, operand: str, registers: Mapping[str, ArrayLike], target: str | Target
) -> NDArray[Any]:
    """An operand as the instruction sees it: a [block, row, column] array of its own type, after cbsz, abid and blgp.

    `registers` has a [register, lane] array of uint32 for each role that is needed and is not a constant. A sparse A
    comes out dense and needs `src2` too, and a sparse C is `dst`. Scales are `float8_e8m0fnu`. `neg` is not applied.
    """
    op, fields = op_of(instruction, target), field_values(instruction.modifiers)
    shape = rule.layout(op, operand, *fields).shape[:-1]
    given = instruction.operands[role_of(op, operand)]
    if isinstance(given, Constant):
        dtype = element_dtype(op, operand)
        bits = given.bits >> int(_low_bit(instruction, operand)) & (1 << 8 * dtype.itemsize) - 1
        return np.full(shape, bits, f"u{dtype.itemsize}").view(dtype)
    held = {}
    for name in (operand, "index") if op.sparse and operand == "A" else (operand,):
        role = role_of(op, name)
        expected = (instruction.operands[role].dwords, LANES)
        if role not in registers or np.size(registers[role]) != expected[0] * LANES:
            raise Error(f"{operand} of {op.name} needs registers[{role!r}], an array of shape {expected}")
        held[name] = np.asarray(registers[role], np.uint32).reshape(expected) >> _low_bit(instruction, name)
    return from_registers(op, operand, held, fields)


def pack(instruction: Instruction, operand: str, matrix: ArrayLike, target: str | Target) -> dict[str, Registers]:
    """The registers, by role, that hold a matrix. A sparse A gives its index too. Bits that are not read are 0."""
    op = op_of(instruction, target)
    packed = to_registers(op, operand, matrix, field_values(instruction.modifiers))
    return {role_of(op, name): registers << _low_bit(instruction, name) for name, registers in packed.items()}


def role_of(op: MatrixOp, operand: str) -> str:
    return ROLES["D" if op.sparse and operand == "C" else operand]


def _low_bit(instruction: Instruction, operand: str) -> np.uint32:
    if operand not in ("scale_A", "scale_B"):
        return np.uint32(0)
    in_register = not isinstance(instruction.operands[ROLES[operand]], Constant)
    return np.uint32(scale_bit(instruction.modifiers, int(operand == "scale_B"), in_register))

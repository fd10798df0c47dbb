"""Moves NumPy matrices into and out of the registers that their layouts name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix.catalog import E8M0, F32, SPARSE_GROUP, XF32, ElementType, MatrixOp
from cdna_emu.isa.matrix.layout import INDEX_FIELD_BITS, Layout, layout
from cdna_emu.isa.targets import LANES

Registers = NDArray[np.uint32]  # [register, lane]
_Fields = NDArray[np.uint64]

_INDEX = ElementType("uint8", INDEX_FIELD_BITS, "index")


def element_dtype(op: MatrixOp, operand: str) -> np.dtype[Any]:
    import ml_dtypes

    kind = {"A": op.a_type, "B": op.b_type, "C": op.d_type, "D": op.d_type, "index": _INDEX}.get(operand, E8M0)
    name = (F32 if kind == XF32 else kind).name
    return np.dtype(getattr(ml_dtypes, name, name))


def from_registers(op: MatrixOp, operand: str, held: Mapping[str, Registers], fields: Sequence[int]) -> NDArray[Any]:
    """An operand's matrix from its registers. A sparse A comes out dense, and needs its index in `held` too."""
    dtype, codes = element_dtype(op, operand), _read(held[operand], layout(op, operand, *fields))
    if op.sparse and operand == "A":
        index, bits = _read(held["index"], layout(op, "index", *fields)), op.a_type.bits
        position = np.arange(op.k) % SPARSE_GROUP
        codes = np.select([index & 3 == position, index >> 2 == position], [codes & (1 << bits) - 1, codes >> bits])
    return codes.astype(f"u{dtype.itemsize}").view(dtype)


def to_registers(op: MatrixOp, operand: str, matrix: ArrayLike, fields: Sequence[int]) -> dict[str, Registers]:
    """The registers of an operand, and of a sparse A's index. Each block goes to its own lanes."""
    own = fields if op.sparse else (0, 0, 0)
    places = layout(op, operand, *own)
    values = _converted(op, operand, matrix, places.shape[:-1])
    codes = values.view(f"u{values.itemsize}").astype(np.uint64)
    if not (op.sparse and operand == "A"):
        return {operand: _write(codes, places)}
    positions = _stored_positions(op, values)
    stored = np.take_along_axis(codes.reshape(*positions.shape[:-1], SPARSE_GROUP), positions, axis=-1)
    index = (positions[..., 0] | positions[..., 1] << 2).astype(np.uint64)
    return {
        "A": _write(stored[..., 0] | stored[..., 1] << np.uint64(op.a_type.bits), places[:, :, ::SPARSE_GROUP]),
        "index": _write(index, layout(op, "index", *own)[:, :, ::SPARSE_GROUP]),
    }


def _converted(op: MatrixOp, operand: str, matrix: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    dtype, what = element_dtype(op, operand), f"{operand} of {op.name}"
    try:
        given = np.asarray(matrix)
        if given.dtype != dtype:
            given = given.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise Error(f"{what} must be an array of real numbers") from None
    with np.errstate(all="ignore"):
        values = given.astype(dtype)
    is_scale = dtype.name == E8M0.name
    must_fit = given.dtype != dtype and (dtype.kind in "iu" or is_scale)
    if must_fit and not np.array_equal(values.astype(np.float64), given, equal_nan=True):
        wanted = "powers of two from 2^-127 to 2^127" if is_scale else f"whole numbers that fit {dtype}"
        raise Error(f"{what} must hold {wanted}")
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise Error(f"{what} has the shape {shape}, as [block, row, column]; got {values.shape}") from None


def _stored_positions(op: MatrixOp, dense: NDArray[Any]) -> NDArray[np.intp]:
    """For each group of four, two rising positions that cover its non-zeros."""
    zero = dense.astype(np.float32).reshape(*dense.shape[:-1], -1, SPARSE_GROUP) == 0
    for _, row, group in np.argwhere(zero.sum(axis=-1) < SPARSE_GROUP - 2)[:1]:
        first = group * SPARSE_GROUP
        raise Error(f"A of {op.name} has more than two non-zeros in row {row}, columns {first} to {first + 3}")
    return np.sort(np.argsort(zero, axis=-1, kind="stable")[..., :2], axis=-1)


def _read(registers: Registers, places: Layout) -> _Fields:
    register, lane, low_bit, width = np.moveaxis(places, -1, 0)
    padded = np.vstack([registers, np.zeros(LANES, np.uint32)]).astype(np.uint64)
    pair = padded[register, lane] | padded[register + 1, lane] << 32
    fields: _Fields = pair >> low_bit.astype(np.uint64) & (1 << int(width.flat[0])) - 1
    return fields


def _write(fields: _Fields, places: Layout) -> Registers:
    register, lane, low_bit, width = np.moveaxis(places, -1, 0)
    pair = (fields & (1 << int(width.flat[0])) - 1) << low_bit.astype(np.uint64)
    count = int((32 * register + low_bit + width + 31).max()) // 32
    registers = np.zeros((count + 1, LANES), np.uint32)
    np.bitwise_or.at(registers, (register, lane), pair.astype(np.uint32))
    np.bitwise_or.at(registers, (register + 1, lane), (pair >> 32).astype(np.uint32))
    return registers[:count]

"""Which register, lane and bits hold each element of a matrix instruction's operands.

A lane's registers form one little-endian bit string of equal items. Each rule below gives the lane and the item.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix.catalog import E8M0, F64, FORMATS, SCALE_BLOCK, SPARSE_GROUP, MatrixOp, TransposeRead
from cdna_emu.isa.targets import LANES

Layout = NDArray[np.int16]
_Indices = NDArray[np.int64]

OPERANDS = ("A", "B", "C", "D", "index", "scale_A", "scale_B")
REGISTER, LANE, LOW_BIT, WIDTH = range(4)  # the last axis of a layout
INDEX_FIELD_BITS = 4  # two positions of two bits
TRANSPOSE_LANES = 16
_FIELD_LIMITS = {"cbsz": 8, "abid": 16, "blgp": 8}
# By blgp, (rotation, period, start): B's lane l is read from lane (l + rotation) % period + start.
_LANE_PATTERNS = ((0, 64, 0), (0, 32, 0), (0, 32, 32), (16, 64, 0), (0, 16, 0), (0, 16, 16), (0, 16, 32), (0, 16, 48))


def operands(op: MatrixOp) -> tuple[str, ...]:
    """The operands that an instruction has. A sparse one adds to D, so its C is D."""
    if op.sparse:
        return ("A", "index", "B", "D")
    return ("A", "scale_A", "B", "scale_B", "C", "D") if op.scaled else ("A", "B", "C", "D")


def check_modifiers(op: MatrixOp, cbsz: int = 0, abid: int = 0, blgp: int = 0) -> None:
    """Raise an Error for a field that has no defined meaning on this instruction."""
    op.with_formats(cbsz, blgp)
    any_value = op.sparse or op.a_type == F64  # AMD's guide has these ignore what they do not use
    takes = {"cbsz": any_value or op.cbsz_abid, "abid": any_value or op.cbsz_abid == "broadcast", "blgp": op.blgp}
    for field, value in (("cbsz", cbsz), ("abid", abid), ("blgp", blgp)):
        if value and not takes[field]:
            raise Error(f"{op.name} takes no {field} on {op.target}")
        if not 0 <= value < _FIELD_LIMITS[field]:
            raise Error(f"{field}:{value} is outside 0 to {_FIELD_LIMITS[field] - 1}")
    if op.cbsz_abid == "broadcast":
        if 1 << cbsz > op.blocks:
            raise Error(f"cbsz:{cbsz} shares A among {1 << cbsz} blocks, but {op.name} has {op.blocks}")
        if abid >= 1 << cbsz:
            raise Error(f"abid:{abid} must be below {1 << cbsz}, the number of blocks that share A with cbsz:{cbsz}")


@cache
def layout(op: MatrixOp, operand: str, cbsz: int = 0, abid: int = 0, blgp: int = 0) -> Layout:
    """Where each element is read or written: a read-only [block, row, column] of (register, lane, low bit, width).

    A field that passes bit 31 goes on in the next register. In a sparse A and its index, the column is the dense k,
    and the field belongs to k's group of four: its two stored values, or their two positions. Scales have one column
    (A) or row (B) for 32 k, and are given for byte 0. `cbsz` and `blgp` choose an f8f6f4 form's formats; 0 keeps
    those of `op`.
    """
    check_modifiers(op, cbsz, abid, blgp)
    if operand not in (*operands(op), "C"):
        raise Error(f"{op.name} has no operand {operand}; its operands are {', '.join(operands(op))}")
    if op.cbsz_abid == "format":
        op = op.with_formats(cbsz or FORMATS.index(op.a_type), blgp or FORMATS.index(op.b_type))
    lane, item, width = _place(op, operand, cbsz, abid, blgp)
    register, low_bit = np.divmod(item * width, 32)
    table = np.stack(np.broadcast_arrays(register, lane, low_bit, width), axis=-1).astype(np.int16)
    table.flags.writeable = False
    return table


def _place(op: MatrixOp, operand: str, cbsz: int, abid: int, blgp: int) -> tuple[_Indices, _Indices, int]:
    """The lane and item of each element, and an item's width."""
    if operand in ("C", "D"):
        return *_accumulator(op, *np.indices((op.blocks, op.m, op.n))), op.d_type.bits
    if operand == "B":
        block, k, j = np.indices((op.blocks, op.k, op.n))
        lane, item = _factor(op, block, j, k, op.b_type.bits)
        rotation, period, start = _LANE_PATTERNS[blgp if op.blgp == "lanes" else 0]
        return (lane + rotation) % period + start, item, op.b_type.bits
    if operand in ("scale_A", "scale_B"):
        _, row, run = np.indices((1, op.m, op.k // SCALE_BLOCK))
        lane = row + op.m * run
        return lane if operand == "scale_A" else lane.mT, np.zeros(1, np.int64), E8M0.bits
    block, i, k = np.indices((op.blocks, op.m, op.k))
    if op.sparse:
        per_lane = op.m * op.k // LANES
        lane, group = i + op.m * (k // per_lane), k % per_lane // SPARSE_GROUP
        if operand == "A":
            return lane, group, 2 * op.a_type.bits
        chosen = abid % op.index_sets if cbsz % 4 == 0 else 0
        return lane, group + chosen * per_lane // SPARSE_GROUP, INDEX_FIELD_BITS
    if op.cbsz_abid == "broadcast":
        block = (block >> cbsz << cbsz) + abid
    return *_factor(op, block, i, k, op.a_type.bits), op.a_type.bits


def _factor(op: MatrixOp, block: _Indices, outer: _Indices, k: _Indices, bits: int) -> tuple[_Indices, _Indices]:
    """A dense A, or B: runs of consecutive k are dealt to the lane groups in turn. `outer` is A's row or B's column."""
    groups = LANES // (op.m * op.blocks)
    run = op.k // groups if bits < 8 else min(op.k // groups, 128 // bits)
    return outer + op.m * (block + op.blocks * (k // run % groups)), k % run + run * (k // (run * groups))


def _accumulator(op: MatrixOp, block: _Indices, i: _Indices, j: _Indices) -> tuple[_Indices, _Indices]:
    """C or D: strips of four rows (one for f64) are dealt to the lane groups in turn."""
    height = 1 if op.d_type.bits == 64 else 4
    groups = LANES // op.m
    strip = (block * op.m + i) // height if op.m > 4 else block + op.blocks * (i // height)
    return j + op.m * (strip % groups), i % height + height * (strip // groups)


@cache
def transpose_layout(read: TransposeRead) -> Layout:
    """A read-only [lane, element] of (source lane, source element): whose address each result element is loaded from.

    The elements that 16 lanes load, taken in lane order, form rows of 16. Each of those lanes receives one column.
    """
    lane, element = np.indices((LANES, read.elements))
    column = lane % TRANSPOSE_LANES
    source, position = np.divmod(TRANSPOSE_LANES * element + column, read.elements)
    table = np.stack([lane - column + source, position], axis=-1).astype(np.int16)
    table.flags.writeable = False
    return table

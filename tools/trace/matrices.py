"""The operands of a matrix instruction as tables of numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from rich.console import Console

from cdna_emu import mfma
from cdna_emu.engine.state import Array
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.instruction import Instruction, Register
from cdna_emu.isa.matrix.catalog import SCALE_BLOCK, MatrixOp
from cdna_emu.isa.matrix.job import field_values
from cdna_emu.isa.matrix.layout import LANE, Layout, layout
from cdna_emu.isa.targets import Target
from cdna_emu.tools.layout.document import Cell, Section, Table, cells
from cdna_emu.tools.layout.terminal import print_sections
from cdna_emu.tools.trace.values import POISON_BYTES, UNSET, show_float, show_scale

_DIGITS = 4
_SMALLEST_FIXED, _LARGEST_FIXED = 0.01, 1e6
AXES = {"A": ("i", "k"), "B": ("k", "j"), "C": ("i", "j"), "D": ("i", "j")}
AXES |= {"scale_A": ("i", f"k/{SCALE_BLOCK}"), "scale_B": (f"k/{SCALE_BLOCK}", "j")}


def type_of(op: MatrixOp, operand: str) -> str:
    kinds = {"A": op.a_type, "B": op.b_type, "C": op.d_type, "D": op.d_type}
    return kinds[operand].short.replace("xf32", "f32") if operand in kinds else "e8m0"


def register_of(instruction: Instruction, op: MatrixOp, operand: str) -> Register | None:
    """None for a constant."""
    held = instruction.operands[mfma.role_of(op, operand)]
    return held if isinstance(held, Register) else None


def places_of(instruction: Instruction, op: MatrixOp, operand: str) -> Layout:
    return layout(op, operand, *field_values(instruction.modifiers))


def title_of(instruction: Instruction, op: MatrixOp, operand: str) -> str:
    blocks, rows, columns = places_of(instruction, op, operand).shape[:3]
    register = register_of(instruction, op, operand)
    size = f"{blocks} blocks of " * (blocks > 1) + f"{rows} x {columns} {type_of(op, operand)}"
    blgp = field_values(instruction.modifiers)[2]
    negated = op.blgp == "neg" and operand in "ABC" and bool(blgp >> "ABC".index(operand) & 1)
    place = f" in {register_name(register)}" if register else ", a constant"
    return f"{size}{place}{', used negated' * negated}"


def _decimals(matrix: Array) -> int | None:
    """As many as show the largest element with four digits, or all exactly. None if their sizes differ too much."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(matrix.astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not sizes.size or not _SMALLEST_FIXED <= sizes.max() < _LARGEST_FIXED:
        return None
    most = max(_DIGITS - 1 - math.floor(math.log10(sizes.max())), 0)
    exact = next((count for count in range(most) if (sizes.round(count) == sizes).all()), most)
    return exact if np.quantile(sizes, 0.1) >= 10.0**-exact else None


def _show(value: Array, operand: str, decimals: int | None = None) -> str:
    if operand.startswith("scale"):
        return show_scale(value)
    if value.tobytes() == POISON_BYTES:
        return UNSET
    if value.dtype.kind == "i":
        return str(value)
    return show_float(value, _DIGITS) if decimals is None or not float(value) else f"{float(value):.{decimals}f}"


def _table(matrix: Array, lanes: Array, operand: str) -> Table:
    """Blocks stand side by side."""
    blocks, rows, columns = matrix.shape
    places, decimals = list(np.ndindex(blocks, columns)), _decimals(matrix)
    head = [cells("block", *(block if column == 0 else "" for block, column in places))] * (blocks > 1)
    head.append(cells("\\".join(AXES[operand]), *(column for _, column in places)))
    body = [
        [
            Cell(str(row)),
            *(Cell(_show(matrix[at, row, to], operand, decimals), int(lanes[at, row, to])) for at, to in places),
        ]
        for row in range(rows)
    ]
    return Table(head + body, head=len(head), group=columns * (blocks > 1), numeric=True)


def _sections(instruction: Instruction, target: Target, matrices: Mapping[str, Array]) -> Iterator[Section]:
    op = mfma.op_of(instruction, target)
    for operand, matrix in matrices.items():
        title = f"{operand}: {title_of(instruction, op, operand)}"
        raw = matrix.tobytes()
        if raw == raw[: matrix.itemsize] * matrix.size:
            yield Section(f"{title}, all {_show(matrix[0, 0, 0], operand)}")
        else:
            yield Section(title, table=_table(matrix, places_of(instruction, op, operand)[..., LANE], operand))


def print_matrices(
    instruction: Instruction, target: Target, matrices: Mapping[str, Array], console: Console, only: Sequence[str] = ()
) -> None:
    chosen = {name: matrix for name, matrix in matrices.items() if name in only or not only}
    print_sections(list(_sections(instruction, target, chosen)), console)

"""The three whole tables of an operand."""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby, product

import numpy as np

from cdna_emu.isa.targets import LANES
from cdna_emu.tools.layout.document import Cell, Table, cells
from cdna_emu.tools.layout.subject import Operand, Position

LONGEST_UNMERGED = 8


def lane_map(operand: Operand, blocks: range, merge: str = "ik") -> Table:
    """The matrix with a lane in each cell.

    The register and bits depend on one axis only, so they label that axis. If it is long and `merge` names it,
    neighbours in the same lane share a row or column.
    """
    items = operand.items
    varies = [bool(np.diff(items, axis=axis).any()) for axis in range(3)]
    along = int(varies[2] or (not varies[1] and operand.axes[1] == "k"))
    runs = [_runs(operand, axis, axis == along and operand.axes[axis] in list(merge)) for axis in (0, 1)]
    block_axis = 0 if varies[0] else 1

    def strips(axis: int) -> list[tuple[int, list[int]]]:
        return list(product(blocks if axis == block_axis else [0], runs[axis]))

    def labels(axis: int) -> list[list[str]]:
        """A line of labels for each quantity, which starts with that quantity's name."""
        lines = [[operand.axes[axis], *(operand.label(axis, run[0], run[-1]) for _, run in strips(axis))]]
        if axis == block_axis and operand.blocks > 1:
            lines.insert(0, ["block", *(str(block) if run[0] == 0 else "" for block, run in strips(axis))])
        if axis == along:
            line = items[:, 0, :] if axis else items[:, :, 0]
            fields = [operand.field(int(line[block, run[0]]), int(line[block, run[-1]])) for block, run in strips(axis)]
            names, bits = zip(*fields, strict=True)
            lines += [["item" if operand.in_memory else "reg", *names], *([["bits", *bits]] if any(bits) else [])]
        return lines

    side, top, lanes = labels(0), labels(1), operand.lanes.tolist()
    corner, *row_labels = zip(*side, strict=True)
    rows = [cells(*[""] * (len(corner) - 1), *line) for line in top]
    rows.append(cells(*corner, *[""] * len(strips(1))))
    for label, (row_block, row) in zip(row_labels, strips(0), strict=True):
        line = [lanes[row_block + block][row[0]][column[0]] for block, column in strips(1)]
        rows.append(cells(*label) + [Cell(str(lane), lane) for lane in line])
    return Table(rows, len(top) + 1, len(corner), len(runs[1]) if block_axis else 0, numeric=True)


def _runs(operand: Operand, axis: int, merge: bool) -> list[list[int]]:
    lanes = (operand.lanes[0, 0, :] if axis else operand.lanes[0, :, 0]).tolist()
    if not merge or len(lanes) * (operand.blocks if axis else 1) <= LONGEST_UNMERGED:
        return [[index] for index in range(len(lanes))]
    return [list(run) for _, run in groupby(range(len(lanes)), lanes.__getitem__)]


def element_table(operand: Operand, blocks: range) -> Table:
    """The matrix with the register, lane and bits of each element."""
    row_axis, column_axis = operand.axes
    block_column = ["block"] if operand.blocks > 1 else []
    columns = [f"{column_axis}={operand.label(1, column)}" for column in range(operand.places.shape[2])]
    rows = [cells(*block_column, operand.name, *columns)]
    lanes, items = operand.lanes.tolist(), operand.items.tolist()
    for block, row in product(blocks, range(operand.places.shape[1])):
        places = zip(lanes[block][row], items[block][row], strict=True)
        labels = cells(*[block for _ in block_column], f"{row_axis}={operand.label(0, row)}")
        rows.append(labels + [Cell(operand.location(lane, item), lane) for lane, item in places])
    return Table(rows, keys=len(block_column) + 1)


def lane_table(operand: Operand, blocks: range) -> Table:
    """Each lane's registers with the elements that are read from them: none or several, under some modifiers."""
    held: defaultdict[tuple[int, int], list[Position]] = defaultdict(list)
    lanes, items = operand.lanes.tolist(), operand.items.tolist()
    for block, row, column in product(blocks, *map(range, operand.places.shape[1:3])):
        held[lanes[block][row][column], items[block][row][column]].append((block, row, column))
    used = sorted({item for _, item in held})
    fields = [f"{name}.[{bits}]" if bits else name for name, bits in map(operand.field, used)]
    rows = [cells("lane", *fields)]
    rows += [cells(lane) + [_elements(operand, held[lane, item], lane) for item in used] for lane in range(LANES)]
    return Table(rows)


def _elements(operand: Operand, positions: list[Position], lane: int) -> Cell:
    blocks: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for block, row, column in positions:
        blocks[row, column].append(block)
    names = [operand.element(sharers, *position) for position, sharers in blocks.items()]
    return Cell(" ".join(names), lane) if names else Cell("-")

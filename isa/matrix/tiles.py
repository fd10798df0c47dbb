"""Walks over D in tiles that fit the host's registers. A tile's results are one value, row after row."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from cdna_emu.isa.lanes import (
    F32,
    F64,
    U32,
    U64,
    Bool,
    Float,
    Value,
    Variable,
    concatenate,
    counting,
    join,
    load,
    select,
    split,
    store,
)
from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.lanes.values import V
from cdna_emu.isa.matrix.job import Job
from cdna_emu.isa.matrix.layout import LANE, REGISTER, layout
from cdna_emu.isa.matrix.planes import Plane, look_up, partners
from cdna_emu.isa.targets import REGISTER_BYTES

MIN_ROWS = 4
_NAN = {32: 0xFFC00000, 64: 0xFFF8000000000000}
_LARGEST = float(np.finfo(np.float32).max)


class Tile:
    """Consecutive rows by consecutive columns. In the 4x4 forms, the columns are those of several blocks."""

    def __init__(self, job: Job, rows: int, width: int, number: U64, sparse: Plane[U32] | None) -> None:
        self.job, self.rows, self.width, self._partners = job, rows, width, sparse
        places = layout(job.op, "D").transpose(1, 0, 2, 3).reshape(job.op.m, job.columns, -1).astype(int)
        offsets = places[..., REGISTER] * REGISTER_BYTES + places[..., LANE] * 4
        row, column = np.mgrid[0 : job.op.m : rows, 0 : job.columns : width].reshape(2, -1)
        self._row = look_up(column - column % job.op.n + row, number)
        self._column = look_up(column, number)
        self._offset = look_up(offsets[row, column], number)
        self._row_offsets: list[int] = offsets[:rows, 0].tolist()

    @property
    def count(self) -> int:
        return self.rows * self.width

    def a(self, plane: Plane[V], k: U64 | int) -> V:
        """For each result, its row's element of line `k`."""
        return self._by_row(plane.kind, plane.at(self._row) + k * plane.line_bytes, self.rows)

    def packed_a(self, plane: Plane[V], k: U64 | int) -> V:
        """The same for narrow elements, with as many rows in each dword as fit."""
        start = plane.at(self._row) + k * plane.line_bytes
        return self._by_row(U32, start, self.rows * plane.kind.bits // 32).view(plane.kind)

    def _by_row(self, kind: type[V], start: U64, rows: int) -> V:
        block_width = self.job.op.n
        if self.width <= block_width:
            return concatenate([load(kind, start + row * kind.bits // 8).spread(self.width) for row in range(rows)])
        blocks = load(kind, start, self.width // block_width * rows)
        return blocks.take(column // block_width * rows + row for row in range(rows) for column in range(self.width))

    def b(self, plane: Plane[V], k: U64 | int, rows: int | None = None) -> V:
        """For each result, the element of B that meets line `k` of A."""
        if self._partners is None:
            return self.by_column(plane, k, rows)
        size, start = plane.kind.bits // 8, plane.at(self._column)
        listed = self._partners.at(self._row) + k * self._partners.line_bytes
        lines = [load(U32, listed + 4 * row).to(U64) for row in range(self.rows)]
        return concatenate([load(plane.kind, start + line * size, self.width) for line in lines])

    def by_column(self, plane: Plane[V], k: U64 | int, rows: int | None = None) -> V:
        line = load(plane.kind, plane.at(self._column) + k * plane.line_bytes, self.width)
        return concatenate([line] * (rows or self.rows))

    def c(self, kind: type[V]) -> V:
        dwords = [
            concatenate([load(U32, address, self.width) for address in self._rows_in(self.job.c, register)])
            for register in range(kind.bits // 32)
        ]
        return join(*dwords).view(kind) if kind.bits == 64 else dwords[0].view(kind)

    def write(self, result: Value) -> None:
        dwords = split(result.view(U64)) if result.bits == 64 else [result.view(U32)]
        for register, dword in enumerate(dwords):
            for row, address in enumerate(self._rows_in(self.job.d, register)):
                store(address, dword.take(range(row * self.width, (row + 1) * self.width)))

    def finish(self, result: Float, a: Plane[V], b: Plane[V]) -> None:
        """Writes float results, with the one NaN that gfx942 gives, and clamps overflow where MODE asks for it."""
        job = self.job
        if isinstance(result, F32) and clamps(job):
            result = select(self._has_finite_inputs(a, b) & ~result.is_nan(), result.clip(-_LARGEST, _LARGEST), result)
        bits = result.view(U64) if isinstance(result, F64) else result.view(U32)
        self.write(select(result.is_nan(), _NAN[result.bits], bits))

    def _has_finite_inputs(self, a: Plane[V], b: Plane[V]) -> Bool:
        zeros = Variable(self.c(F32) * 0.0)
        with counting(self.job.depth) as k:
            zeros.set(zeros.get() + self.a(a, k).to(F32) * 0.0 * self.b(b, k).to(F32))
        return ~zeros.get().is_nan()

    def _rows_in(self, registers: U64, register: int) -> list[U64]:
        start = registers + self._offset
        return [start + (offset + register * REGISTER_BYTES) for offset in self._row_offsets]


def clamps(job: Job) -> bool:
    return job.mode.fp16_overflow and job.op.target.generation >= 3


@contextmanager
def each_tile(job: Job, vectors: int, bits: int = 32) -> Iterator[Tile]:
    """A loop over tiles that fill about `vectors` host registers, if each result takes `bits` bits."""
    op = job.op
    results = vectors * emitter().vector_bits // bits
    side_by_side = op.n if op.n > MIN_ROWS else job.columns  # columns whose results are neighbours in a register
    width = max(min(results // MIN_ROWS, side_by_side), MIN_ROWS)
    rows = min(max(results // width, MIN_ROWS), op.m)
    sparse = partners(job)
    with counting(op.m // rows * (job.columns // width)) as number:
        yield Tile(job, rows, width, number, sparse)


def accumulators() -> int:
    """How many host registers a loop of multiply-adds can give to its sums."""
    return 16 if emitter().vector_bits == 512 else 8


def steps(depth: int, length: int) -> AbstractContextManager[U64 | int]:
    """A loop over the first k of each step. A single step needs none, and its addresses are then constants."""
    return counting(depth, length) if depth > length else nullcontext(0)

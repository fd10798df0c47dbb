"""Decodes A and B from their registers into plain tables, so that the arithmetic need not know the layouts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import lcm
from typing import Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cdna_emu.isa.lanes import F32, F64, I32, U16, U32, U64, Variable, counting, join, load, reserve, store, table
from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.lanes.values import V, Value
from cdna_emu.isa.matrix import catalog
from cdna_emu.isa.matrix.catalog import SPARSE_GROUP, ElementType
from cdna_emu.isa.matrix.job import Job, float_format
from cdna_emu.isa.matrix.layout import LANE, LOW_BIT, REGISTER, WIDTH, Layout, layout
from cdna_emu.isa.targets import LANES, REGISTER_BYTES

W = TypeVar("W", bound=Value)

_INFINITY = 0x7F800000
_XF32_KEPT = 0xFFFFE000
_POSITION_BITS = 2


class Plane(Generic[V]):
    """Working memory with one line for each k. A line has an element for each row of A, or column of B."""

    def __init__(self, kind: type[V], lines: int, columns: int) -> None:
        self.kind, self.lines, self.columns = kind, lines, columns
        self.line_bytes = columns * kind.bits // 8
        self.address = reserve(lines * self.line_bytes)

    def at(self, element: U64 | int) -> U64:
        return self.address + element * (self.kind.bits // 8)

    def map(self, kind: type[W], convert: Callable[[V], W]) -> Plane[W]:
        converted = Plane(kind, self.lines, self.columns)
        with counting(self.lines * self.columns, _batch()) as element:
            store(converted.at(element), convert(load(self.kind, self.at(element), _batch())))
        return converted

    def magnitudes(self) -> tuple[F32, F32]:
        return magnitudes(self.address, self.lines * self.columns)


def _batch() -> int:
    """The elements that one turn of a simple loop takes: two host registers of them."""
    return emitter().vector_bits // 16


def look_up(numbers: ArrayLike, position: U64) -> U64:
    """An entry of a constant table of small numbers."""
    return load(U16, table(np.asarray(numbers, "<u2").tobytes()) + position * 2).to(U64)


def magnitudes(address: U64, count: int) -> tuple[F32, F32]:
    """Of f32 numbers in memory, the least magnitude other than zero, and the greatest, which is NaN if any is."""
    least, greatest = Variable(U32.of(_INFINITY - 1, _batch())), Variable(U32.of(0, _batch()))
    with counting(count, _batch()) as element:
        bits = load(U32, address + element * 4, _batch()) & 0x7FFFFFFF
        least.set(least.get().min(bits - 1))
        greatest.set(greatest.get().max(bits))
    return (least.get().reduce("min") + 1).view(F32), greatest.get().reduce("max").view(F32)


def factors(job: Job, kind: type[V]) -> tuple[Plane[V], Plane[V]]:
    """A, as it is stored if it is sparse, and B. `kind` is F64 for f64 and otherwise F32, which holds any input."""
    return _decoded(job, "A", kind), _decoded(job, "B", kind)


def _places(job: Job, operand: Literal["A", "B"], fields: Sequence[int]) -> Layout:
    """An operand's layout in the order of a plane."""
    places = layout(job.op, operand, *fields)
    places = places.transpose(2, 0, 1, 3) if operand == "A" else places.transpose(1, 0, 2, 3)
    if operand == "A" and job.op.sparse:
        places = places[:: SPARSE_GROUP // 2].copy()
        places[..., WIDTH] //= 2
        places[1::2, ..., LOW_BIT] += places[1::2, ..., WIDTH]
    return places.reshape(len(places), job.columns, -1)


def _decoded(job: Job, operand: Literal["A", "B"], kind: type[V]) -> Plane[V]:
    element, registers = (job.op.a_type, job.a) if operand == "A" else (job.op.b_type, job.b)
    plain, modified = _places(job, operand, (0, 0, 0)), _places(job, operand, job.fields)
    if not np.array_equal(plain, modified):
        registers = _with_lanes_moved(registers, plain, modified)

    # A unit is the fewest registers that hold whole items. A lane's items in one unit have consecutive k.
    unit_bits = lcm(32, element.bits)
    lanes = min(_batch(), job.columns)
    register, lane, low_bit, _ = plain.reshape(-1, plain.shape[-1])[::lanes].T
    starts = np.flatnonzero((32 * register + low_bit) % unit_bits == 0)
    plane = Plane(kind, len(plain), job.columns)
    with counting(len(starts)) as number:
        source = registers + look_up((register * REGISTER_BYTES + lane * 4)[starts], number)
        dwords = [load(U32, source + n * REGISTER_BYTES, lanes) for n in range(unit_bits // 32)]
        first = plane.at(look_up(starts * lanes, number))
        for item in range(unit_bits // element.bits):
            store(first + item * plane.line_bytes, _item(dwords, item, element).view(kind))
    return plane


def _with_lanes_moved(registers: U64, plain: Layout, modified: Layout) -> U64:
    """A copy of an operand's registers in which cbsz and abid, or blgp, have had their effect."""
    sources = np.arange(LANES)
    sources[plain[..., LANE]] = modified[..., LANE]
    size = (int(plain[..., REGISTER].max()) + 1) * REGISTER_BYTES
    moved = reserve(size)
    for offset in range(0, size, REGISTER_BYTES):
        store(moved + offset, load(U32, registers + offset, LANES).take(sources.tolist()))
    return moved


def _item(dwords: Sequence[U32], item: int, element: ElementType) -> F32 | F64:
    if element == catalog.F64:
        return join(*dwords).view(F64)
    dword, low = divmod(item * element.bits, 32)
    if element == catalog.I8:
        return dwords[dword].view(I32).field(low, 8).to(F32)
    code = dwords[dword] >> low
    if element.bits == 32:
        return (code & _XF32_KEPT if element == catalog.XF32 else code).view(F32)
    if low + element.bits > 32:
        code |= dwords[dword + 1] << 32 - low
    decode = float_format(element).decode
    if element.bits < 8 and emitter().vector_bits == 512:  # such a host looks up a small table in one step
        return decode(U32.each(range(1 << element.bits))).lookup(code)
    return decode(code)


def partners(job: Job) -> Plane[U32] | None:
    """For each stored value of a sparse A, the element at which the line of B that it multiplies starts."""
    if job.sparse_index is None:
        return None
    groups = layout(job.op, "index", *job.fields)[0, 0, ::SPARSE_GROUP]
    first_groups = np.flatnonzero(groups[:, LOW_BIT] == groups[0, LOW_BIT])  # of each lane group
    first_k = U32.each(np.repeat(first_groups * SPARSE_GROUP, job.columns).tolist())
    plane = Plane(U32, job.depth, job.columns)
    with counting(job.depth // len(first_groups)) as item:
        position = job.sparse_index >> item * _POSITION_BITS + int(groups[0, LOW_BIT]) & SPARSE_GROUP - 1
        k = first_k + (item >> 1).to(U32) * SPARSE_GROUP + position
        for group, line in enumerate((2 * first_groups).tolist()):
            part = (k * job.columns).take(range(group * job.columns, (group + 1) * job.columns))
            store(plane.address + (item + line) * plane.line_bytes, part)
    return plane

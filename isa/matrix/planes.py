"""Decodes A and B from their registers into plain tables, so that the arithmetic need not know the layouts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import lcm
from typing import Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cdna_emu.isa.lanes import F32, F64, I32, U16, U32, U64, Variable, counting, join, load, reserve, store, table
from cdna_emu.isa.lanes.values import V, Value
from cdna_emu.isa.matrix import catalog
from cdna_emu.isa.matrix.catalog import SPARSE_GROUP, ElementType
from cdna_emu.isa.matrix.job import REGISTER_BYTES, Job, float_format
from cdna_emu.isa.matrix.layout import LANE, LOW_BIT, WIDTH, Layout, layout
from cdna_emu.isa.targets import LANES

W = TypeVar("W", bound=Value)

_INFINITY = 0x7F800000
_XF32_KEPT = 0xFFFFE000
_POSITION_BITS = 2


class Plane(Generic[V]):
    """Working memory with one line for each k. A line has an element for each row of A, or column of B."""

    def __init__(self, kind: type[V], lines: int, columns: int) -> None:
        self.kind, self.lines, self.columns = kind, lines, columns
        self.address = reserve(lines * columns * kind.bits // 8)

    def at(self, element: U64 | int) -> U64:
        return self.address + element * (self.kind.bits // 8)

    def map(self, kind: type[W], convert: Callable[[V], W]) -> Plane[W]:
        converted = Plane(kind, self.lines, self.columns)
        with counting(self.lines * self.columns, LANES) as element:
            store(converted.at(element), convert(load(self.kind, self.at(element), LANES)))
        return converted

    def magnitudes(self) -> tuple[F32, F32]:
        return magnitudes(self.address, self.lines * self.columns)


def look_up(numbers: ArrayLike, position: U64) -> U64:
    """An entry of a constant table of small numbers."""
    return load(U16, table(np.asarray(numbers, "<u2").tobytes()) + position * 2).to(U64)


def magnitudes(address: U64, count: int) -> tuple[F32, F32]:
    """Of f32 numbers in memory, the least magnitude other than zero, and the greatest, which is NaN if any is."""
    least, greatest = Variable(U32.of(_INFINITY - 1, LANES)), Variable(U32.of(0, LANES))
    with counting(count, LANES) as element:
        bits = load(U32, address + element * 4, LANES) & 0x7FFFFFFF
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
    plain = _places(job, operand, (0, 0, 0))
    source_lanes = np.arange(LANES)
    source_lanes[plain[..., LANE]] = _places(job, operand, job.fields)[..., LANE]

    # A unit is the fewest registers that hold whole items. A lane's items in one unit have consecutive k.
    unit_bits = lcm(32, element.bits)
    register, lane, low_bit, _ = plain[:, 0].T
    unit_of, place_in_unit = np.divmod(32 * register + low_bit, unit_bits)
    first_k = np.flatnonzero(place_in_unit == 0)
    first_k = first_k[np.lexsort((lane[first_k], unit_of[first_k]))].reshape(-1, LANES // job.columns)

    plane = Plane(kind, len(plain), job.columns)
    with counting(len(first_k)) as unit:
        start = registers + unit * (unit_bits // 32 * REGISTER_BYTES)
        dwords = [load(U32, start + n * REGISTER_BYTES, LANES) for n in range(unit_bits // 32)]
        if (source_lanes != np.arange(LANES)).any():
            dwords = [dword.take(source_lanes.tolist()) for dword in dwords]
        first = look_up(first_k[:, 0] * job.columns, unit)
        for item in range(unit_bits // element.bits):
            _deal(plane, first, (first_k[0] + item).tolist(), _item(dwords, item, element).view(kind))
    return plane


def _deal(plane: Plane[V], first: U64, lines: Sequence[int], value: V) -> None:
    """Stores each lane group of a value as one line, counting from element `first`."""
    start = plane.at(first)
    for group, line in enumerate(lines):
        part = value.take(range(group * plane.columns, (group + 1) * plane.columns))
        store(start + line * plane.columns * plane.kind.bits // 8, part)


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
    return float_format(element).decode(code)


def partners(job: Job) -> Plane[U32] | None:
    """For each stored value of a sparse A, the element at which the line of B that it multiplies starts."""
    if job.index is None:
        return None
    groups = layout(job.op, "index", *job.fields)[0, 0, ::SPARSE_GROUP]
    first_groups = np.flatnonzero(groups[:, LOW_BIT] == groups[0, LOW_BIT])  # of each lane group
    first_k = U32.each(np.repeat(first_groups * SPARSE_GROUP, job.columns).tolist())
    plane = Plane(U32, job.depth, job.columns)
    with counting(job.depth // len(first_groups)) as item:
        position = job.index >> item * _POSITION_BITS + int(groups[0, LOW_BIT]) & SPARSE_GROUP - 1
        k = first_k + (item >> 1).to(U32) * SPARSE_GROUP + position
        _deal(plane, item * job.columns, (2 * first_groups).tolist(), k * job.columns)
    return plane

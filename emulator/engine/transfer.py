"""Moves each lane's bytes between registers and host memory, at addresses that are already checked.

Registers hold one dword of all lanes together, and memory holds all dwords of one lane together. *Rows* are the
second order, with no gaps.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cdna_emu.isa.lanes import (
    U8,
    U16,
    U32,
    U64,
    Bool,
    Integer,
    Spilled,
    Variable,
    counting,
    deinterleave,
    each_lane,
    interleave,
    load,
    reserve,
    store,
    when,
)
from cdna_emu.isa.semantics.machine import Update
from cdna_emu.isa.targets import LANES

_UNROLLED = 4
_NARROW: dict[int, type[Integer]] = {1: U8, 2: U16}


def _copy(destination: U64, source: U64, size: int) -> None:
    if size in _NARROW:
        store(destination, load(_NARROW[size], source))
    else:
        store(destination, load(U32, source, size // 4))


def _separated(rows: U32, ways: int) -> list[U32]:
    if ways == 4:  # two steps take fewer shuffles than one
        even, odd = (deinterleave(half, 2) for half in deinterleave(rows, 2))
        return [even[0], odd[0], even[1], odd[1]]
    return deinterleave(rows, ways) if ways > 1 else [rows]


def _merged(dwords: Sequence[U32]) -> U32:
    if len(dwords) == 4:
        return interleave([interleave(dwords[0::2]), interleave(dwords[1::2])])
    return interleave(dwords) if len(dwords) > 1 else dwords[0]


def read_rows(rows: U64, size: int) -> list[U32]:
    if size in _NARROW:
        return [load(_NARROW[size], rows, LANES).to(U32)]
    return _separated(load(U32, rows, LANES * size // 4), size // 4)


def write_rows(rows: U64, size: int, data: Sequence[U32]) -> None:
    dwords = [dword.spread(LANES) for dword in data]
    store(rows, dwords[0].to(_NARROW[size]) if size in _NARROW else _merged(dwords))


def read_dwords(address: U64, size: int) -> list[U32]:
    return [load(U32, address + start) for start in range(0, size, 4)]


def write_dwords(address: U64, dwords: Sequence[U32]) -> None:
    for index, dword in enumerate(dwords):
        store(address + 4 * index, dword)


class Places(NamedTuple):
    """Where each lane's `size` bytes are. A lane that takes no part has a harmless place too."""

    base: U64
    offsets: U64  # the address of 64 offsets from `base`
    kind: type[Integer]  # of an offset
    size: int
    are_rows: Bool  # whether they follow each other with no gaps

    def of(self, lane: U64) -> U64:
        return self.base + load(self.kind, self.offsets + lane * (self.kind.bits // 8)).to(U64)

    def gather_to(self, rows: U64) -> None:
        with counting(LANES, _UNROLLED) as first:
            for lane in (first + step for step in range(_UNROLLED)):
                _copy(rows + lane * self.size, self.of(lane), self.size)

    def load(self) -> list[U32]:
        source = Variable(self.of(U64.of(0)))
        with when(~self.are_rows):
            rows = reserve(LANES * self.size)
            self.gather_to(rows)
            source.set(rows)
        return read_rows(source.get(), self.size)

    def store(self, rows: U64) -> None:
        with when(self.are_rows):
            start = self.of(U64.of(0))
            with counting(LANES * self.size, LANES) as offset:
                _copy(start + offset, rows + offset, LANES)
        with when(~self.are_rows), counting(LANES, _UNROLLED) as first:
            for lane in (first + step for step in range(_UNROLLED)):
                _copy(self.of(lane), rows + lane * self.size, self.size)

    def update(self, mask: U64, data: Sequence[U32], change: Update) -> list[U32]:
        operands = [Spilled(dword.spread(LANES)) for dword in data]
        found = [Spilled(U32.of(0, LANES)) for _ in range(self.size // 4)]
        with each_lane(mask) as lane:
            place = self.of(lane)
            old = read_dwords(place, self.size)
            write_dwords(place, change(old, [operand[lane] for operand in operands]))
            for result, dword in zip(found, old, strict=True):
                result[lane] = dword
        return [result.whole() for result in found]

"""Global memory and LDS as handlers reach them. Every guest address is checked here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cdna_emu.engine.handler import completed
from cdna_emu.engine.state import LDS_ENTRY, REGION, WIDEST_ACCESS, Access, Fields, Note, Status
from cdna_emu.engine.transfer import Places, read_dwords, write_dwords, write_rows
from cdna_emu.isa.lanes import (
    U8,
    U32,
    U64,
    Bool,
    Spilled,
    Variable,
    counting,
    each_lane,
    lane_ids,
    load,
    reserve,
    select,
    store,
    when,
)
from cdna_emu.isa.semantics.flow import QUEUES, Queue
from cdna_emu.isa.semantics.machine import Update
from cdna_emu.isa.targets import ALL_LANES, LANES

if TYPE_CHECKING:
    from cdna_emu.engine.machine import WaveMachine

REGION_SHIFT = 36  # the bits above pick a region
# Lanes that take no part read zeros from just past the LDS, and write a little further on.
LDS_PADDING = 128


class _Space(ABC):
    in_lds: bool

    def __init__(self, machine: WaveMachine) -> None:
        self.machine, self.handler = machine, machine.handler

    @abstractmethod
    def _locate(self, address: U64 | U32, mask: U64, size: int, access: Access) -> tuple[Places, U64]:
        """The host's places, and room for the rows of a write."""

    @contextmanager
    def _access(self, address: U64 | U32, mask: U64, size: int, access: Access) -> Iterator[tuple[Places, U64]]:
        places, rows = self._locate(address, mask, size, access)
        entry = self.machine.journal(access, mask, address.to(U64), in_lds=self.in_lds, size=size)
        changes = entry if access is not Access.READ else None
        if changes:
            places.gather_to(changes.at("before"))
        yield places, rows
        if changes:
            places.gather_to(changes.at("after"))

    def load(self, address: U64 | U32, mask: U64, size: int) -> list[U32]:
        with self._access(address, mask, size, Access.READ) as (places, _):
            return places.load()

    def store(self, address: U64 | U32, mask: U64, size: int, data: Sequence[U32]) -> None:
        with self._access(address, mask, size, Access.WRITE) as (places, rows):
            write_rows(rows, size, data)
            places.store(rows)

    def update(self, address: U64 | U32, mask: U64, size: int, data: Sequence[U32], update: Update) -> list[U32]:
        with self._access(address, mask, size, Access.ATOMIC) as (places, _):
            return places.update(self._taking_part(address, mask, size), data, update)

    def _taking_part(self, address: U64 | U32, mask: U64, size: int) -> U64:
        return mask


class Lds(_Space):
    in_lds = True

    def _taking_part(self, address: U64 | U32, mask: U64, size: int) -> U64:
        room = (self.handler.wave["lds_size"] + 1).to(U32).sub_saturating(size)
        return (address.to(U32) < room).mask() & mask

    def _locate(self, address: U64 | U32, mask: U64, size: int, access: Access) -> tuple[Places, U64]:
        wave, inside, wanted = self.handler.wave, self._taking_part(address, mask, size), address.to(U32)
        with when(inside != mask, likely=False):
            outside = mask & ~inside
            self.handler.tally(Note.LDS_BOUNDS, outside, address=wanted.lookup(outside.trailing_zeros()).to(U64))
        nowhere = wave["lds_size"].to(U32) + (0 if access is Access.READ else LDS_PADDING // 2)
        offsets = select(inside.lanes(), wanted, nowhere).spread(LANES)
        stored = (
            self._log(size, access) if self.machine.instruments.lds_log else reserve(LDS_ENTRY.itemsize + LANES * size)
        )
        store(stored, offsets)
        are_rows = (offsets == lane_ids() * size + offsets[0]).all()
        return Places(wave["lds"], stored, U32, size, are_rows), stored + LDS_ENTRY.itemsize

    def _log(self, size: int, access: Access) -> U64:
        """Adds an entry for the race check, which also serves as this access's working memory."""
        wave, worker, shape = self.handler.wave, self.handler.worker, self.machine.shape
        queue = QUEUES[shape.family][-1]
        entry = Fields(LDS_ENTRY, worker["lds_cursor"])
        entry.set(site=self.handler.record["site"], wave=wave["number"], access=access, size=size, queue=queue)
        entry.set(ticket=load(U64, wave.at("issued", queue)) + 1, carried=0)
        entry.set(vector_issued=load(U64, wave.at("issued", Queue.VECTOR)), landed=completed(wave, Queue.VECTOR))
        worker["lds_cursor"] = entry.address + (LDS_ENTRY.itemsize + LANES * size * (access is Access.WRITE))
        return entry.address


class GlobalMemory(_Space):
    in_lds = False

    def _region(self, address: U64) -> Fields:
        wave = self.handler.wave
        return Fields(REGION, wave["regions"]).neighbour((address >> REGION_SHIFT).min(wave["last_region"]))

    @staticmethod
    def _holds(region: Fields, address: U64, size: int, access: Access) -> Bool:
        start, end = (region[f"{'write_' * (access is not Access.READ)}{edge}"] for edge in ("start", "end"))
        return address - start < (end + 1 - start).sub_saturating(size)

    def _fail_unless(self, holds: Bool, address: U64, lane: U64 | int, size: int, access: Access) -> None:
        status = Status.BAD_READ if access is Access.READ else Status.BAD_WRITE
        self.handler.suspend_if(~holds, status, fault_address=address, fault_lane=lane, fault_size=size)

    def _locate(self, address: U64 | U32, mask: U64, size: int, access: Access) -> tuple[Places, U64]:
        addresses, nowhere = address.to(U64).spread(LANES), reserve(WIDEST_ACCESS)
        store(nowhere, U32.of(0, WIDEST_ACCESS // 4))
        if access is Access.ATOMIC:
            self.machine.await_turn()
        if self.machine.fast:  # all lanes are in one region
            first = Spilled(addresses)[mask.trailing_zeros() & LANES - 1]
            region = self._region(first)
            self.machine.bail_unless(mask & ~self._holds(region, addresses, size, access).mask() == 0)
            pointers = Spilled(select(mask.lanes(), addresses + region["delta"], nowhere))
            are_rows = (addresses == lane_ids().to(U64) * size + first).mask() & mask == ALL_LANES
        else:
            wanted, pointers, are_rows = Spilled(addresses), Spilled(nowhere.spread(LANES)), Bool.of(False)
            with each_lane(mask) as lane:
                region = self._region(wanted[lane])
                self._fail_unless(self._holds(region, wanted[lane], size, access), wanted[lane], lane, size, access)
                pointers[lane] = wanted[lane] + region["delta"]
        return Places(U64.of(0), pointers.address, U64, size, are_rows), reserve(LANES * size)


class ScalarMemory(GlobalMemory):
    """Global memory for one uniform address. The rare writes go the vector way, as lane 0."""

    def load(self, address: U64 | U32, mask: U64, size: int) -> list[U32]:
        wanted = address.to(U64)
        region = self._region(wanted)
        source = wanted + region["delta"]
        if self.machine.fast:
            self.machine.bail_unless(self._holds(region, wanted, size, Access.READ) & (mask != 0))
        else:
            source = self._padded(region, wanted, mask, size)
        self.machine.journal(Access.READ, mask, wanted, in_lds=False, size=size)
        return read_dwords(source, size)

    def _padded(self, region: Fields, address: U64, mask: U64, size: int) -> U64:
        """Compilers fetch a buffer's last byte or short as a whole dword, so the rest of that reads as zero."""
        copy, present = reserve(size), Variable(U64.of(0))
        write_dwords(copy, [U32.of(0)] * (size // 4))
        with when(mask != 0):
            self._fail_unless(self._holds(region, address, size - 3, Access.READ), address, 0, size, Access.READ)
            present.set((region["end"] - address).min(size))
        with counting(present.get()) as byte:
            store(copy + byte, load(U8, address + region["delta"] + byte))
        return copy

    def update(self, address: U64 | U32, mask: U64, size: int, data: Sequence[U32], update: Update) -> list[U32]:
        return [dword[0] for dword in super().update(address, mask, size, data, update)]

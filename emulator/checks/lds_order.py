"""Finds LDS races, and uses of bytes whose load to LDS is still pending.

Handlers log each LDS access. At a barrier the log is played against a shadow of every byte, and the accesses that
no wait has covered yet are kept for the next stretch, since the barrier has not ordered them. Most kernels repeat a
few patterns of addresses, so a pattern that was found clean is remembered by its hash and not played again. One
that was clean only because waves wrote equal values is remembered with those values.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import numpy as np

from cdna_emu.engine.handler import tally
from cdna_emu.engine.spaces import LDS_PADDING
from cdna_emu.engine.state import ALIGNMENT, LDS_ENTRY, WAVE, WIDEST_ACCESS, WORKER, Access, Array, Fields, Note
from cdna_emu.isa.effects import effects, overlap
from cdna_emu.isa.instruction import Register
from cdna_emu.isa.lanes import U8, U32, U64, Bool, Variable, counting, each_lane, load, loop, select, store, when
from cdna_emu.isa.semantics.flow import MOST_PENDING, Queue
from cdna_emu.isa.targets import LANES
from cdna_emu.listing import Listing
from cdna_emu.native.builder import current
from cdna_emu.native.compiler import native_routine

MEMO_ENTRIES = 4096
LARGEST_ENTRY = LDS_ENTRY.itemsize + LANES * WIDEST_ACCESS
MOST_CARRIED = 2 * (MOST_PENDING[Queue.VECTOR] + MOST_PENDING[Queue.LDS])  # entries of one wave
_LONGEST_POLL = 16  # instructions
_MULTIPLIER = 0x9E3779B97F4A7C15
_STEP = 4  # bytes of a lane that are looked at together
# Each plane has a dword for each byte of LDS. A reader or writer is a tag: (site + 1) << 4 | wave.
_PLANES = ("epoch", "reader", "other_reader", "writer", "written", "ticket")
# `written` has a bit for each wave that wrote, then the value, then these.
_ATOMIC, _EXCHANGE = 1 << 24, 1 << 25


class Role(IntEnum):
    """Spin locks and flags touch a byte from two waves on purpose."""

    PLAIN = 0
    POLL = 1
    EXCHANGE = 2


class _Carried(IntEnum):
    NO = 0
    OVER_BARRIER = 1  # goes into the shadow again, but is not blamed again
    IN_SHADOW = 2


def shadow_bytes(lds_bytes: int) -> int:
    return len(_PLANES) * 4 * (lds_bytes + LDS_PADDING)


def roles(listing: Listing) -> Array:
    found = np.zeros(len(listing), np.uint8)
    for site, instruction in enumerate(listing.instructions):
        if instruction.name.startswith(("ds_cmpst", "ds_wrxchg", "flat_atomic_cmpswap", "flat_atomic_swap")):
            found[site] = Role.EXCHANGE
    for span in listing.loops:
        if len(span) <= _LONGEST_POLL:
            found[_polls(listing, span)] = Role.POLL
    return found


def _polls(listing: Listing, span: range) -> list[int]:
    """The reads of a loop that does nothing with memory but read the same addresses again."""
    body = {site: listing.instructions[site] for site in span}
    reads = {site: each for site, each in body.items() if each.name.startswith(("ds_read", "flat_load"))}
    if any(each.name == "s_barrier" or each.family == "MAI" or "data0" in each.operands for each in body.values()):
        return []
    target = listing.program.target
    changed = [
        register
        for each in body.values()
        if not (each.name == "v_mov_b32" and getattr(each.operands["src0"], "file", "s") == "s")
        for register in effects(each, target).writes
    ]
    return [
        site
        for site, each in reads.items()
        if isinstance(address := each.operands.get("addr"), Register)
        and not any(overlap(address, register) for register in changed)
    ]


def _length(entry: Fields) -> U64:
    return select(entry["access"] == Access.WRITE, entry["size"] * LANES, 0) + LDS_ENTRY.itemsize


@contextmanager
def _each_entry(worker: Fields) -> Iterator[tuple[Fields, Fields]]:
    cursor, end = Variable(worker["lds_log"]), worker["lds_cursor"]
    with loop() as leave_if:
        entry = Fields(LDS_ENTRY, cursor.get())
        leave_if(entry.address == end)
        cursor.set(entry.address + _length(entry))
        yield entry, Fields(WAVE, worker["waves"] + entry["wave"] * worker["wave_bytes"])


def _mixed(state: U64, news: U64) -> U64:
    product = (state ^ news) * _MULTIPLIER
    return product ^ product >> 32


def _folded(hashes: U64) -> U64:
    return (hashes * U64.each(_MULTIPLIER * (2 * lane + 1) for lane in range(hashes.count))).reduce("add")


def _pattern(worker: Fields) -> tuple[U64, Bool]:
    """A hash of all that decides the verdict except the data, and whether the accesses could conflict at all."""
    offsets, headers, kinds = Variable(U64.of(1, LANES // 2)), Variable(U64.of(1)), Variable(U64.of(0))
    with _each_entry(worker) as (entry, wave):
        issued = load(U64, wave.at("issued", Queue.VECTOR))
        own_age = select(entry["queue"] == Queue.VECTOR, issued - entry["ticket"], 0)
        header = entry["site"] | entry["wave"] << 26 | entry["carried"] << 30 | issued - entry["landed"] << 32
        headers.set(_mixed(headers.get(), header ^ own_age << 48))
        offsets.set(_mixed(offsets.get(), load(U64, entry.at("offsets"), LANES // 2)))
        kinds.set(kinds.get() | U64.of(1) << entry["access"])
    harmless = (kinds.get() == 1 << Access.READ) | (kinds.get() == 1 << Access.ATOMIC)
    return _mixed(headers.get(), _folded(offsets.get())), ~harmless


def _written_values(worker: Fields) -> U64:
    """A hash of the data of all writes."""
    values = Variable(U64.of(1, LANES // 8))
    with _each_entry(worker) as (entry, _), counting(_length(entry) - LDS_ENTRY.itemsize, LANES) as offset:
        values.set(_mixed(values.get(), load(U64, entry.address + LDS_ENTRY.itemsize + offset, LANES // 8)))
    return _folded(values.get())


class _Verdict(IntEnum):
    CLEAN = 0
    CLEAN_FOR_THESE_VALUES = 1
    FAULTY = 2


class _Replay:
    """Plays one entry against the shadow."""

    def __init__(self, worker: Fields, entry: Fields, role: U8, verdict: Variable[U32]) -> None:
        self._worker, self._entry, self._verdict = worker, entry, verdict
        self._wave, self._exchanges = entry["wave"].to(U32), role == Role.EXCHANGE
        self._tag = entry["site"].to(U32) + 1 << 4 | self._wave
        self._culprits = {
            note: (Variable(U32.of(0)), Variable(U64.of(0)), Variable(U32.of(0)))
            for note in (Note.LDS_RACE, Note.LDS_WAIT)
        }

    def run(self) -> None:
        worker, entry = self._worker, self._entry
        taking_part = (load(U32, entry.at("offsets"), LANES) < worker["lds_bytes"].to(U32)).mask()
        with each_lane(taking_part) as lane, counting(entry["size"], _STEP) as start:
            data = entry.address + LDS_ENTRY.itemsize + lane * entry["size"] + start
            inside = U32.each(range(_STEP)) < (entry["size"] - start).to(U32)
            self._step(load(U32, entry.at("offsets", lane)).to(U64) + start, inside, data)
        for note, (culprit, address, ticket) in self._culprits.items():
            with when((culprit.get() != 0) & (entry["carried"] == _Carried.NO)):
                tag = culprit.get().to(U64)
                details = {"address": address.get(), "other_site": (tag >> 4) - 1, "other_wave": tag & 15}
                later = (entry["vector_issued"].to(U32) - ticket.get()).to(U64)
                tally(worker, note, entry["site"], taking_part, wave=entry["wave"], later=later, **details)

    def _blame(self, note: Note, conflicts: Bool, tags: U32, address: U64, tickets: U32) -> None:
        culprit, where, ticket = self._culprits[note]
        with when(conflicts.any() & (culprit.get() == 0), likely=False):
            byte = select(conflicts, U32.each(range(_STEP)), _STEP).reduce("min")
            culprit.set(tags.lookup(byte))
            ticket.set(tickets.lookup(byte))
            where.set(address + byte.to(U64))
            self._verdict.set(_Verdict.FAULTY)

    def _step(self, address: U64, inside: Bool, data: U64) -> None:
        worker, entry, wave = self._worker, self._entry, self._wave
        plane_bytes = (worker["lds_bytes"] + LDS_PADDING) * 4
        places = {name: worker["lds_shadow"] + address * 4 + plane_bytes * index for index, name in enumerate(_PLANES)}
        epoch = worker["lds_epoch"].to(U32).spread(_STEP)
        is_current = load(U32, places["epoch"], _STEP) == epoch
        old = {name: select(is_current, load(U32, places[name], _STEP), 0) for name in _PLANES[1:]}
        reads, is_atomic = entry["access"] == Access.READ, entry["access"] == Access.ATOMIC
        loads_to_lds = (entry["queue"] == Queue.VECTOR) & ~reads
        own, writers, was_atomic = U32.of(1) << wave, old["written"] & 0xFFFF, old["written"] & _ATOMIC != 0

        value = load(U8, data, _STEP).to(U32) << 16
        repeats = ~reads & ~is_atomic & (writers != 0) & (old["written"] & ~0xFFFF == value) & inside
        excused_read = (old["written"] & _EXCHANGE != 0) | (~was_atomic & (writers & own != 0))
        against_write = (writers & ~own != 0) & ~select(reads, excused_read, repeats | (was_atomic & is_atomic))
        foreign_reader = select(old["reader"] & 15 != wave, old["reader"], old["other_reader"])
        against_read = (foreign_reader != 0) & ~reads & ~repeats & ~self._exchanges
        with when(((against_write | against_read) & inside).any(), likely=False):
            foreign_writer = old["writer"] & ~15 | (writers & ~own).trailing_zeros() & 15
            tags = select(against_write, foreign_writer, foreign_reader)
            self._blame(Note.LDS_RACE, (against_write | against_read) & inside, tags, address, old["ticket"])
        too_soon = (old["writer"] & 15 == wave) & (old["ticket"] > entry["landed"].to(U32)) & ~loads_to_lds
        self._blame(Note.LDS_WAIT, too_soon & inside, old["writer"], address, old["ticket"])
        excused_by_data = repeats & ((writers & ~own != 0) | (foreign_reader != 0))
        with when(excused_by_data.any()):
            self._verdict.set(self._verdict.get().max(_Verdict.CLEAN_FOR_THESE_VALUES))

        read = inside & reads
        # An atomic leaves the wave's plain write on record, as other waves' atomics conflict with that.
        wrote = inside & ~reads & ~(is_atomic & (writers != 0) & ~was_atomic)
        kind = select(is_atomic, select(self._exchanges, U32.of(_ATOMIC | _EXCHANGE), _ATOMIC), value)
        joins = repeats | (was_atomic & is_atomic)
        first_reader = select(read & (old["reader"] == 0), self._tag, old["reader"])
        new = {
            "epoch": epoch,
            "reader": first_reader,
            "other_reader": select(read & (first_reader & 15 != wave), self._tag, old["other_reader"]),
            "writer": select(wrote, self._tag, old["writer"]),
            "written": select(wrote, select(joins, writers, 0) | own | kind, old["written"]),
            "ticket": select(wrote, select(loads_to_lds, entry["ticket"].to(U32), 0), old["ticket"]),
        }
        for name, place in places.items():
            store(place, new[name])


def _keep_pending(worker: Fields, at_barrier: Bool) -> None:
    kept = Variable(worker["lds_log"])
    with _each_entry(worker) as (entry, wave):
        issued, done = (load(U64, wave.at(name, entry["queue"])) for name in ("issued", "done"))
        most = select(entry["queue"] == Queue.VECTOR, U64.of(MOST_PENDING[Queue.VECTOR]), MOST_PENDING[Queue.LDS])
        with when((entry["ticket"] > done.max(issued.sub_saturating(most))) & worker["live"].bit(entry["wave"])):
            entry["carried"] = select(at_barrier, U64.of(_Carried.OVER_BARRIER), _Carried.IN_SHADOW)
            length = _length(entry)
            with counting(length, ALIGNMENT) as offset:
                store(kept.get() + offset, load(U32, entry.address + offset, ALIGNMENT // 4))
            kept.set(kept.get() + length)
    worker["lds_cursor"] = kept.get()


def _replay_all(worker: Fields) -> U32:
    verdict = Variable(U32.of(_Verdict.CLEAN))
    with _each_entry(worker) as (entry, _):
        role = load(U8, worker["lds_roles"] + entry["site"])
        with when((role != Role.POLL) & (entry["carried"] != _Carried.IN_SHADOW)):
            _Replay(worker, entry, role, verdict).run()
    return verdict.get()


def _emit(address: U64, closes: U64) -> None:
    worker, at_barrier = Fields(WORKER, address), closes != 0

    def memo(key: U64) -> U64:
        return worker["lds_memo"] + (key & MEMO_ENTRIES - 1) * 8

    pattern, could_conflict = _pattern(worker)
    is_whole = at_barrier & (worker["lds_flushed"] == 0)
    with when(~is_whole | (could_conflict & (load(U64, memo(pattern)) != pattern))):
        with_values = _mixed(pattern, _written_values(worker))
        with when(~is_whole | (load(U64, memo(with_values)) != with_values)):
            verdict = _replay_all(worker)
            with when(is_whole & (verdict != _Verdict.FAULTY)):
                key = select(verdict == _Verdict.CLEAN, pattern, with_values)
                store(memo(key), key)
    worker.set(lds_flushed=(~at_barrier).to(U64), lds_epoch=worker["lds_epoch"] + closes)
    _keep_pending(worker, at_barrier)
    current().finish(0)


def checker() -> int:
    """The address of a routine that takes a worker, and 1 at a barrier or 0 for a full log."""
    return native_routine(_emit, _emit)

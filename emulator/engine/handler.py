"""What every handler can do: reach its wave, go on to another record, stop, and tally."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from cdna_emu.engine.state import RECORD, TALLY, WAVE, WORKER, Fields, Note, Status
from cdna_emu.isa.lanes import I32, I64, U32, U64, Bool, load, when
from cdna_emu.isa.semantics.flow import MOST_PENDING, Queue
from cdna_emu.native.builder import current
from cdna_emu.native.compiler import native_routine


class Handler:
    def __init__(self, wave: U64, record: U64) -> None:
        self.wave, self.record = Fields(WAVE, wave), Fields(RECORD, record)

    @property
    def worker(self) -> Fields:
        return Fields(WORKER, self.wave["worker"])

    def in_wave(self, slot: int) -> U64:
        """The address that a slot points to."""
        return self.wave.address + self.record.slot(slot).to(U64)

    def clock(self) -> U64:
        return self.wave["counted"] + self.record["site"]

    def run(self, record: Fields, handler: str = "handler") -> None:
        current().hand_over(record[handler], self.wave.address, record.address)

    def go_on(self) -> None:
        self.run(self.record.neighbour(1))

    def go_to(self, distance: I32) -> None:
        """Jumps by some records. Only here does the count change, so only here can the wave's turn run out."""
        target = self.record.neighbour(distance.to(U64))
        counted = self.wave["counted"] + (self.record["site"] + 1 - target["site"])
        self.wave["counted"] = counted
        with when(counted.view(I64) > self.wave["limit"].view(I64), likely=False):
            self.suspend(Status.YIELDED, target)
        self.run(target)

    def suspend(self, status: Status, resume_at: Fields | None = None) -> None:
        self.wave["pc"] = (resume_at or self.record).address
        current().finish(status)

    def suspend_if(self, condition: Bool, status: Status, **details: U64 | int) -> None:
        with when(condition, likely=False):
            self.wave.set(**details)
            self.suspend(status)

    def tally(self, note: Note, mask: U64, **details: U64 | int) -> None:
        tally(self.worker, note, self.record["site"], mask, wave=self.wave["number"], **details)

    def scalar_address(self, number: U32 | int) -> U64:
        return self.wave.at("scalars", number if isinstance(number, int) else number.to(U64))


def tally(worker: Fields, note: Note, site: U64, mask: U64, **details: U64 | int) -> None:
    entry = Fields(TALLY, worker["tallies"]).neighbour(site * len(Note) + note)
    with when(entry["times"] == 0, likely=False):
        entry.set(group=worker["group"], mask=mask, **details)
        worker["tallied"] = 1
    entry["times"] += 1
    entry["lanes"] += mask.count_ones()


def completed(wave: Fields, queue: Queue) -> U64:
    """How many instructions of a queue are certainly done."""
    done = load(U64, wave.at("done", queue))
    if queue not in MOST_PENDING:
        return done
    return done.max(load(U64, wave.at("issued", queue)).sub_saturating(MOST_PENDING[queue]))


def handler_routine(emit: Callable[..., None], *arguments: Hashable) -> int:
    """The address of the handler that `emit(handler, *arguments)` writes."""
    return native_routine((emit, arguments), lambda wave, record: emit(Handler(wave, record), *arguments))

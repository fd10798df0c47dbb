"""The native loop that starts workgroups and gives their waves turns."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache

from cdna_emu.engine.state import ALIGNMENT, NEVER, RECORD, WAVE, WORKER, Fields, Status
from cdna_emu.isa.lanes import I64, U32, U64, Bool, Variable, counting, load, loop, select, store, when
from cdna_emu.native.builder import current
from cdna_emu.native.compiler import native_routine

QUANTUM = 4096  # about how many instructions a wave runs in one turn
_TURN_COST = 64  # charged to the budget, so that sleeping waves spend it too
_PATIENCE = 50_000  # looks at the other workers before an atomic's wait is left to Python
_LINE_DWORDS = ALIGNMENT // 4


def _wave(worker: Fields, number: U64) -> Fields:
    return Fields(WAVE, worker["waves"] + number * worker["wave_bytes"])


def _start_waves(worker: Fields, group: U64) -> None:
    waves, templates = worker["waves"], worker["templates"]
    with counting(worker["wave_count"] * worker["wave_bytes"], ALIGNMENT) as offset:
        store(waves + offset, load(U32, templates + offset, _LINE_DWORDS))
    row = group // worker["grid_x"]
    ids = group - row * worker["grid_x"], row % worker["grid_y"], row // worker["grid_y"]
    with counting(worker["wave_count"]) as number:
        wave = _wave(worker, number)
        wave.set(worker=worker.address, lds=worker["lds"], regions=worker["regions"] + number * worker["region_bytes"])
        for axis, value in enumerate(ids):
            store(wave.address + load(U64, worker.at("id_offsets", axis)), value.to(U32))


def _next_group(worker: Fields) -> U64:
    group = Variable(worker["group"] + 1)
    with when(group.get() >= worker["batch_end"]):
        group.set(current().fetch_add(worker["queue"], worker["batch"]))
        worker["batch_end"] = group.get() + worker["batch"]
    return group.get()


def _start_group(worker: Fields) -> None:
    group = _next_group(worker)
    is_past = group >= worker["groups"]
    # Adding, not storing, also makes the last workgroup's writes visible to those that wait for it.
    current().fetch_add(worker["seat"], select(is_past, NEVER, group) - load(U64, worker["seat"]))
    with when(is_past):
        current().finish(Status.NO_MORE_GROUPS)
    _start_waves(worker, group)
    poison = worker["lds_poison"].to(U32).spread(_LINE_DWORDS)
    for memory in ("lds", "scratch"):
        start = worker[memory]
        with counting(worker[f"{memory}_bytes"], ALIGNMENT) as offset:
            store(start + offset, poison)
    everyone = (U64.of(1) << worker["wave_count"]) - 1
    worker.set(group=group, live=everyone, ready=everyone, turn=0, in_turn=0, started_at=worker["executed"])
    with when(group >= worker["pause_at"]):
        current().finish(Status.GROUP_STARTED)


def _await_earlier_groups(worker: Fields) -> None:
    looks = Variable(U64.of(0))
    with loop() as leave_if:
        earliest = Variable(U64.of(NEVER))
        with counting(worker["seats"]) as seat:
            earliest.set(earliest.get().min(current().load_latest(worker["queue"] + (seat + 1) * ALIGNMENT)))
        leave_if(earliest.get() >= worker["group"])
        looks.set(looks.get() + 1)
        with when(looks.get() == _PATIENCE):
            current().finish(Status.OUT_OF_TURN)
    worker["in_turn"] = 1


def _check_lds(worker: Fields, at_barrier: Bool) -> None:
    with when(worker["lds_cursor"] != worker["lds_log"]):
        current().invoke(worker["check_lds"], worker.address, at_barrier.to(U64))


def _end_turn(worker: Fields, wave: Fields, status: U32) -> None:
    turn = worker["turn"]
    wave["limit"] = wave["counted"] + QUANTUM
    leaves = select(status == Status.YIELDED, U64.of(0), U64.of(1) << turn)
    live, ready = worker["live"] & ~select(status == Status.ENDED, leaves, 0), worker["ready"] & ~leaves
    worker.set(live=live, ready=select(ready == 0, live, ready), finished=worker["finished"] + (live == 0).to(U64))
    with when(ready == 0):
        _check_lds(worker, Bool.of(True))
    later = ready & U64.of(-2) << turn
    worker["turn"] = select(later != 0, later, worker["ready"]).trailing_zeros()
    worker["budget"] -= _TURN_COST
    with when(worker["budget"].view(I64) <= 0):
        current().finish(Status.BUDGET_SPENT)


def _emit(address: U64, _: U64) -> None:
    worker = Fields(WORKER, address)
    with loop():
        with when(worker["live"] == 0):
            _start_group(worker)
        wave = _wave(worker, worker["turn"])
        record = Fields(RECORD, wave["pc"])
        before = wave["counted"] + record["site"]
        status = current().invoke(record["handler"], wave.address, record.address)
        executed = wave["counted"] + Fields(RECORD, wave["pc"])["site"] - before
        worker.set(executed=worker["executed"] + executed, budget=worker["budget"] - executed)
        with when(status > Status.OUT_OF_TURN):
            current().finish(status)
        with when(status == Status.OUT_OF_TURN):
            _await_earlier_groups(worker)
        with when(status == Status.LDS_LOG_FULL):
            _check_lds(worker, Bool.of(False))
        with when(status <= Status.ENDED):
            _end_turn(worker, wave, status)


@cache
def scheduler() -> Callable[[int, int], int]:
    """Takes a worker's address and any number, and gives a `Status`. It releases the GIL."""
    return ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint64, ctypes.c_uint64)(native_routine(_emit, _emit))

"""Records that watch an instruction from just before it, and those that keep the others in order."""

from __future__ import annotations

from typing import TypeVar

from cdna_emu.engine.handler import Handler, completed
from cdna_emu.engine.state import RECORD, SIGHTING, Fields, Note, Status
from cdna_emu.isa.instruction import EXEC
from cdna_emu.isa.lanes import I32, U32, U64, counting, load, select, store, when
from cdna_emu.isa.semantics.flow import Queue
from cdna_emu.isa.targets import LANES, REGISTER_BYTES

MODE_VARIANTS = 1 << 13
Number = TypeVar("Number", int, U64)


def mode_variant(mode: Number) -> Number:
    """The bits of `Mode.BEHAVIOUR`, gathered into an index."""
    return mode & 0x3FF | mode >> 13 & 0x400 | mode >> 16 & 0x1800


def stop(handler: Handler, status: Status) -> None:
    handler.suspend(status)


def step(handler: Handler) -> None:
    handler.suspend(Status.STEPPED, handler.record.neighbour(1))


def go_to(handler: Handler) -> None:
    handler.go_to(handler.record.slot(0).view(I32))


def follow_mode(handler: Handler) -> None:
    """Handlers are built for one mode, so each mode has a copy of the records. Slot 0 is the next one's index."""
    records = load(U64, handler.wave["variants"] + mode_variant(handler.wave["mode"]) * 8)
    handler.suspend_if(records == 0, Status.NEW_MODE)
    handler.run(Fields(RECORD, records).neighbour(handler.record.slot(0).to(U64)))


def count(handler: Handler) -> None:
    handler.tally(Note.EXECUTED, load(U64, handler.scalar_address(EXEC)))
    handler.go_on()


def _progress(handler: Handler, queue: Queue | None) -> U64:
    """How many instructions the wave has put in a queue, or how many wait states it has spent."""
    return handler.clock() + handler.wave["idle"] if queue is None else load(U64, handler.wave.at("issued", queue))


def stamp(handler: Handler, queue: Queue | None) -> None:
    """Notes when the first instruction of a suspect ran. Slot 0 points to the stamp."""
    store(handler.in_wave(0), _progress(handler, queue) + 1)
    handler.go_on()


def examine(handler: Handler, queue: Queue | None) -> None:
    """Sees if the second instruction of a suspect comes too soon. Slots: stamp, suspect, wait states."""
    stamped = load(U64, handler.in_wave(0))
    distance = _progress(handler, queue) - stamped
    if queue is None:
        too_soon = (stamped != 0) & (distance < handler.record.slot(2).to(U64))
    else:
        too_soon = stamped > completed(handler.wave, queue)
    with when(too_soon, likely=False):
        sighting = Fields(SIGHTING, handler.worker["sightings"]).neighbour(handler.record.slot(1).to(U64))
        sighting["distance"] = select(sighting["times"] == 0, distance, distance.min(sighting["distance"]))
        sighting["times"] += 1
    handler.go_on()


def zero_scales(handler: Handler, scale_is_vector: bool) -> None:
    """Looks for an operand with data whose scales are all 0. Slots: scale, its shift, operand, its size, which one."""
    scales = load(U32, handler.in_wave(0), LANES if scale_is_vector else 1) >> handler.record.slot(1) & 0xFF
    all_zero = (scales == 0).all()
    with when(all_zero, likely=False), counting(handler.record.slot(3).to(U64)) as register:
        data = load(U32, handler.in_wave(2) + register * REGISTER_BYTES, LANES) != 0
        with when(data.any()):
            handler.tally(Note.ZERO_SCALE, data.mask(), address=handler.record.slot(4).to(U64))
            handler.go_on()
    handler.go_on()

"""The data that Python and native code share, each described once as a NumPy structured type."""

from __future__ import annotations

from enum import IntEnum, auto
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cdna_emu.isa.lanes import U32, U64, load, store
from cdna_emu.isa.semantics.flow import Queue
from cdna_emu.isa.targets import LANES

Array = NDArray[Any]

ALIGNMENT = 64
WIDEST_ACCESS = 16  # bytes for each lane
POISON = 0x7FF0BAD0  # a NaN as f32 and f64, and in its high half as f16 and bf16
NEVER = (1 << 64) - 1  # as a workgroup number
SLOTS = 6


class Status(IntEnum):
    """Why native code returned. Unless noted, the wave goes on with the record that returned it."""

    # The scheduler deals with these.
    YIELDED = auto()
    AT_BARRIER = auto()
    ENDED = auto()
    LDS_LOG_FULL = auto()
    OUT_OF_TURN = auto()  # a global atomic must wait for earlier workgroups
    # These reach Python.
    UNTRANSLATED = auto()
    NEEDS_GENERAL = auto()
    NEW_MODE = auto()
    JOURNAL_FULL = auto()
    STEPPED = auto()  # goes on with the next record
    GROUP_STARTED = auto()
    BUDGET_SPENT = auto()
    NO_MORE_GROUPS = auto()
    BAD_READ = auto()
    BAD_WRITE = auto()
    BAD_JUMP = auto()
    FAULTED = auto()


class Note(IntEnum):
    """What is tallied for each site."""

    LDS_BOUNDS = 0
    BUFFER_RANGE = auto()
    SOFFSET_RANGE = auto()
    ZERO_SCALE = auto()
    LDS_RACE = auto()
    LDS_WAIT = auto()
    EXECUTED = auto()


class Access(IntEnum):
    READ = 0
    WRITE = auto()
    ATOMIC = auto()
    BRANCH = auto()  # in the journal only, with a mask of 1 if it was taken


class Instruments(NamedTuple):
    """What handlers do besides their instruction."""

    lds_log: bool = False
    range_notes: bool = False
    journal: bool = False


def structure(words: str, **others: tuple[str, int | tuple[int, ...]]) -> np.dtype[np.void]:
    """Arrays, then 64-bit words, padded to whole cache lines."""
    packed = np.dtype([(name, *kind) for name, kind in others.items()] + [(name, "u8") for name in words.split()])
    return np.dtype([*packed.descr, ("padding", "u1", -packed.itemsize % ALIGNMENT)])


# `general` is the handler for the cases that the first one leaves out. Slots hold offsets into the wave, or numbers.
RECORD = np.dtype([("handler", "u8"), ("slots", "u4", SLOTS), ("general", "u8"), ("site", "u8")])
# The vector registers, constants and stamps follow. The wave has run `counted` plus its record's site instructions.
WAVE = structure(
    "pc counted limit idle mode number worker regions last_region lds lds_size vgpr_end agpr_end jumps variants "
    "fault fault_address fault_lane fault_size unused",
    scalars=("u4", 256),
    issued=("u8", len(Queue)),
    done=("u8", len(Queue)),
)
# One resident workgroup. `live` and `ready` have a bit for each wave.
WORKER = structure(
    "group live ready turn budget executed started_at finished in_turn pause_at "
    "groups batch batch_end grid_x grid_y queue seat seats waves templates wave_bytes wave_count regions region_bytes "
    "lds lds_bytes scratch scratch_bytes lds_poison tallies tallied sightings "
    "check_lds lds_log lds_cursor lds_log_end lds_flushed lds_epoch lds_roles lds_shadow lds_memo "
    "journal_cursor journal_end",
    id_offsets=("u8", 3),
)
# Guest addresses from `start` to `end`, which are `delta` below their host addresses.
REGION = structure("start end write_start write_end delta")
# `times` and `lanes` add up. The rest describes the first time.
TALLY = structure("times lanes group wave mask address other_site other_wave later")
SIGHTING = np.dtype([("times", "u8"), ("distance", "u8")])
# An LDS access. `ticket` is its number in its queue. Of the `vector_issued` vector memory instructions before it,
# `landed` were done. What it writes follows, lane after lane.
LDS_ENTRY = np.dtype(
    [("offsets", "u4", LANES)]
    + [(name, "u8") for name in ("ticket", "landed", "vector_issued", "site", "wave", "size")]
    + [(name, "u4") for name in ("access", "queue", "carried", "padding")]
)
# Any access or branch. `before` and `after` hold each lane's `size` bytes in turn, and are set for changes only.
JOURNAL_ENTRY = structure(
    "site wave access in_lds size mask is_first",  # the last is set in the first entry of each instruction
    addresses=("u8", LANES),
    before=("u1", LANES * WIDEST_ACCESS),
    after=("u1", LANES * WIDEST_ACCESS),
)


def offset_of(dtype: np.dtype[np.void], name: str) -> int:
    assert dtype.fields is not None
    return dtype.fields[name][1]


def host_address(array: Array) -> int:
    return array.ctypes.data


def aligned_zeros(dtype: DTypeLike, *shape: int) -> Array:
    size = np.dtype(dtype).itemsize * prod(shape)
    raw = np.zeros(size + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, raw, -host_address(raw) % ALIGNMENT)


class Fields:
    """A structure as native code reaches it."""

    def __init__(self, dtype: np.dtype[np.void], address: U64) -> None:
        self._dtype, self.address = dtype, address

    def at(self, name: str, index: U64 | int = 0) -> U64:
        return self.address + (offset_of(self._dtype, name) + index * self._dtype[name].base.itemsize)

    def __getitem__(self, name: str) -> U64:
        return load(self._kind(name), self.at(name)).to(U64)

    def __setitem__(self, name: str, value: U64 | int) -> None:
        store(self.at(name), U64.of(value).to(self._kind(name)))

    def _kind(self, name: str) -> type[U32 | U64]:
        return U32 if self._dtype[name].itemsize == 4 else U64

    def set(self, **values: U64 | int) -> None:
        for name, value in values.items():
            self[name] = value

    def slot(self, index: int) -> U32:
        return load(U32, self.at("slots", index))

    def neighbour(self, distance: U64 | int) -> Fields:
        """Another structure of the same array."""
        return Fields(self._dtype, self.address + distance * self._dtype.itemsize)

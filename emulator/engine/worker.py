"""The memory in which workgroups run, one after another."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cdna_emu.abi import Start
from cdna_emu.checks import lds_order
from cdna_emu.engine.address_space import SCRATCH, region_address
from cdna_emu.engine.code import Code
from cdna_emu.engine.scheduler import QUANTUM, scheduler
from cdna_emu.engine.spaces import LDS_PADDING
from cdna_emu.engine.state import (
    JOURNAL_ENTRY,
    NEVER,
    POISON,
    RECORD,
    SIGHTING,
    TALLY,
    WAVE,
    WORKER,
    Array,
    Note,
    Status,
    aligned_zeros,
    host_address,
    offset_of,
)
from cdna_emu.isa.targets import LANES

if TYPE_CHECKING:
    from cdna_emu.engine.execution import Execution

_LDS_LOG_BYTES = 1 << 20
_JOURNAL_ENTRIES = 1024
_ENTRIES_PER_INSTRUCTION = 32  # at most: a flat access to misaligned scratch goes byte by byte


class Poison(NamedTuple):
    """What a wave finds where nothing was written: `POISON`, but its opposite in the registers listed."""

    scalars: Sequence[int] = ()
    vectors: Sequence[int] = ()
    memory: int = POISON  # in LDS and scratch


def wave_templates(code: Code, start: Start, entry_site: int, lds_bytes: int, regions: int, poison: Poison) -> Array:
    """A workgroup's waves as they start, but for what depends on the workgroup or on the worker."""
    waves = aligned_zeros(code.layout.dtype, len(start.scalars))
    state = waves["state"]
    state["scalars"] = waves["vectors"] = POISON
    for registers, flipped in ((state["scalars"], poison.scalars), (waves["vectors"], poison.vectors)):
        if flipped:
            registers[:, flipped] = POISON ^ 0xFFFFFFFF
    waves["constants"] = code.layout.constants
    waves["vectors"][:, : start.work_item_ids.shape[1]] = start.work_item_ids
    state["scalars"][:, list(start.scalars[0])] = [list(values.values()) for values in start.scalars]
    state["number"] = range(len(waves))
    for name, value in {
        "pc": code.entry(start.mode),
        "counted": -entry_site % (1 << 64),
        "limit": QUANTUM,
        "mode": start.mode,
        "last_region": regions - 1,
        "lds_size": lds_bytes,
        "vgpr_end": code.layout.vgpr_end,
        "agpr_end": code.layout.agpr_end,
        "jumps": host_address(code.jumps),
        "variants": host_address(code.variants),
    }.items():
        state[name] = value
    return waves


class Worker:
    """`state` is the structure that native code works on. Everything that it points to is kept alive here."""

    def __init__(self, execution: Execution, seat: int) -> None:
        launch, templates = execution.launch, execution.templates
        self._structure = aligned_zeros(WORKER, 1)
        self._address = host_address(self._structure)
        self.state = self._structure[0]
        self.waves = aligned_zeros(templates.dtype, len(templates))
        self.lds = aligned_zeros(np.uint8, launch.lds_bytes + LDS_PADDING)
        self.scratch = aligned_zeros(np.uint8, len(templates), launch.scratch_bytes * LANES)
        self.tallies = np.zeros((len(launch.kernel.listing), len(Note)), TALLY)
        self.sightings = np.zeros(len(execution.plan.suspects), SIGHTING)
        self._regions = self._regions_with_scratch(execution.regions)
        self.is_done = False
        self._point_to(waves=self.waves, templates=templates, lds=self.lds, scratch=self.scratch, regions=self._regions)
        self._point_to(tallies=self.tallies, sightings=self.sightings, queue=execution.queue)
        self._point_to(seat=execution.queue[seat + 1])
        geometry = launch.geometry
        self._set(groups=execution.groups.stop, grid_x=geometry.grid[0], grid_y=geometry.grid[1], pause_at=NEVER)
        self._set(seats=execution.ordered_seats, wave_bytes=templates.itemsize, wave_count=len(templates))
        self._set(region_bytes=execution.regions.nbytes, lds_poison=execution.poison.memory)
        self._set(lds_bytes=launch.lds_bytes, scratch_bytes=self.scratch.nbytes)
        self.state["id_offsets"] = [
            offset_of(WAVE, "unused") if register is None else 4 * register for register in launch.start.id_registers
        ]
        if execution.plan.instruments.lds_log:
            self._add_lds_log(execution)
        if execution.plan.instruments.journal or execution.stepping_code:
            self._journal = aligned_zeros(JOURNAL_ENTRY, _JOURNAL_ENTRIES + _ENTRIES_PER_INSTRUCTION)
            self._journal_start = host_address(self._journal)
            self._point_to(journal_cursor=self._journal, journal_end=self._journal[_JOURNAL_ENTRIES:])

    def _set(self, **values: int) -> None:
        for name, value in values.items():
            self.state[name] = value

    def _point_to(self, **arrays: Array) -> None:
        for name, array in arrays.items():
            self.state[name] = host_address(array)

    def _regions_with_scratch(self, shared: Array) -> Array:
        regions = np.empty((len(self.waves), len(shared)), shared.dtype)
        regions[:] = shared
        if self.scratch.size:
            start, end = region_address(SCRATCH), region_address(SCRATCH) + self.scratch.shape[1]
            for table, own in zip(regions, self.scratch, strict=True):
                table[SCRATCH] = start, end, start, end, (host_address(own) - start) % (1 << 64), 0
        return regions

    def _add_lds_log(self, execution: Execution) -> None:
        room = _LDS_LOG_BYTES + len(self.waves) * lds_order.MOST_CARRIED * lds_order.LARGEST_ENTRY
        self._log = untouched_zeros(room + 2 * lds_order.LARGEST_ENTRY)
        self._shadow = untouched_zeros(lds_order.shadow_bytes(execution.launch.lds_bytes))
        kernel = execution.launch.kernel
        self._point_to(lds_log=self._log, lds_cursor=self._log, lds_log_end=self._log[room:], lds_shadow=self._shadow)
        self._point_to(lds_roles=kernel.lds_roles, lds_memo=kernel.clean_lds_patterns)
        self._set(check_lds=lds_order.checker(), lds_epoch=1)

    def resume(self) -> Status:
        return Status(scheduler()(self._address, 0))

    @property
    def group(self) -> int:
        return int(self.state["group"])

    @property
    def wave(self) -> np.void:
        """The state of the wave whose turn it is."""
        wave: np.void = self.waves["state"][self.state["turn"]]
        return wave

    def site_of(self, wave: np.void) -> int:
        return ctypes.c_uint64.from_address(int(wave["pc"]) + offset_of(RECORD, "site")).value

    def take_journal(self) -> Array:
        """The entries since the last call. They are valid until the worker resumes."""
        count = (int(self.state["journal_cursor"]) - self._journal_start) // JOURNAL_ENTRY.itemsize
        self.state["journal_cursor"] = self._journal_start
        return self._journal[:count]


def untouched_zeros(size: int) -> Array:
    """Costs neither time nor memory until it is used, which `np.zeros` does not promise."""
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)

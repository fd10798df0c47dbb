"""A kernel with its grid and arguments, ready to run, and what running it gives."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cdna_emu import abi
from cdna_emu.arguments import Packed, Packer
from cdna_emu.checks import hazards, waits
from cdna_emu.checks.lost_descriptor import check_starts_as_bare_file
from cdna_emu.checks.notes import dtype_findings, tallied_findings
from cdna_emu.checks.selection import Checks, select_checks
from cdna_emu.checks.suspects import Sighting, Suspect
from cdna_emu.engine.address_space import DISPATCH, KERNARG, AddressSpace
from cdna_emu.engine.code import Plan
from cdna_emu.engine.execution import Execution, Progress
from cdna_emu.engine.state import Instruments
from cdna_emu.findings import Finding, KernelError
from cdna_emu.geometry import Extent, Geometry
from cdna_emu.isa.errors import Error

if TYPE_CHECKING:
    from cdna_emu.module import Kernel
    from cdna_emu.profile import Profile
    from cdna_emu.trace import Trace

MAX_INSTRUCTIONS = 1_000_000_000  # of one workgroup
_MOST_THREADS = 256
_ORDER = ("error", "warning", "note")


@dataclass(frozen=True)
class Result:
    instructions: int  # wave-instructions executed
    findings: list[Finding]

    def _repr_html_(self) -> str:
        from cdna_emu.tools.notebook import result_html

        return result_html(self)


def whole_number(value: object, name: str, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise Error(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


class Launch:
    """Everything is checked when this is made, and nothing runs until it is asked to."""

    def __init__(
        self,
        kernel: Kernel,
        grid: Extent,
        block: Extent,
        args: Sequence[object] | Packed = (),
        lds_bytes: int = 0,
        checks: Checks = None,
        threads: int | None = None,
        max_instructions: int = MAX_INSTRUCTIONS,
    ) -> None:
        info, target = kernel.info, kernel.module.target
        self.kernel, self.geometry, self.checks = kernel, Geometry.checked(grid, block, info), select_checks(checks)
        self.threads = min(_usable_cores() if threads is None else whole_number(threads, "threads", 1), _MOST_THREADS)
        self.max_instructions = whole_number(max_instructions, "max_instructions", 1)
        if info.has_lost_descriptor:
            check_starts_as_bare_file(kernel.listing)
        self.space = AddressSpace(kernel.module.image)
        packer = Packer(info, self.space, whole_number(lds_bytes, "lds_bytes", 0))
        explicit = packer.pack(args)
        self.element_types = packer.element_types
        self.lds_bytes = abi.allocated_lds(info, target, packer.lds_bytes)
        self.scratch_bytes = abi.scratch_bytes(info)
        segment = abi.kernarg_segment(info, explicit, self.geometry, int(lds_bytes))
        packet = abi.dispatch_packet(info, self.geometry, packer.lds_bytes)
        self.space.place(KERNARG, "the kernel's arguments", np.frombuffer(segment, np.uint8))
        self.space.place(DISPATCH, "the dispatch packet", np.frombuffer(packet, np.uint8))
        self.start = abi.wave_start(info, target, self.geometry, segment)

    def on_copies(self) -> Launch:
        """The same launch on private copies of its buffers, as they are now."""
        twin = copy(self)
        twin.space = self.space.copy()
        return twin

    def plan(self, journal: bool = False, counts: bool = False) -> Plan:
        """What the engine must watch for this launch's checks, and for an observer."""
        kernel, checks = self.kernel, self.checks
        may_race = "lds-race" in checks and self.geometry.waves > 1 and kernel.may_use_lds and self.lds_bytes > 0
        instruments = Instruments(
            lds_log=may_race or ("wait" in checks and kernel.loads_to_lds),
            range_notes="buffer-range" in checks or counts,
            journal=journal,
        )
        return Plan(instruments, kernel.suspects(checks & {"wait", "hazard"}), "scale" in checks, counts)

    def run(self, progress: Progress | None = None) -> Result:
        """Raises `KernelError` if any finding is an error."""
        unset = self.uninitialized()
        execution = Execution(self, self.plan())
        execution.run(progress)
        return self.result(execution, unset)

    def profile(self, progress: Progress | None = None) -> Profile:
        """Like `run`, on one thread, and counts what each instruction does."""
        from cdna_emu.profile import measure

        profile = measure(self, progress)
        if any(finding.severity == "error" for finding in profile.findings):
            raise KernelError(profile.findings)
        return profile

    def trace(self, **filters: Any) -> Trace:
        """An iterator that runs the kernel and gives an event for each instruction. `Trace` lists the filters."""
        from cdna_emu.trace import Trace

        return Trace(self, **filters)

    def uninitialized(self) -> list[Finding]:
        """Must be called before the kernel has changed its buffers."""
        if "uninitialized" not in self.checks:
            return []
        from cdna_emu.checks.uninitialized import findings

        return findings(self)

    def findings(self, execution: Execution, others: Sequence[Finding] = ()) -> list[Finding]:
        """Errors first, each severity in the order of the code, and a fault after whatever may have caused it."""
        found = [
            *others,
            *self._confirmed(execution),
            *tallied_findings(self, execution.workers),
            *dtype_findings(self),
        ]
        found = [finding for finding in found if finding.kind in self.checks]
        found.sort(key=lambda finding: (_ORDER.index(finding.severity), finding.place.address))
        if execution.fault:
            found.insert(sum(finding.severity == "error" for finding in found), execution.fault[1])
        return found

    def result(self, execution: Execution, others: Sequence[Finding] = ()) -> Result:
        found = self.findings(execution, others)
        if found and found[0].severity == "error":
            raise KernelError(found)
        return Result(execution.instructions, found)

    def _confirmed(self, execution: Execution) -> Iterator[Finding]:
        seen: dict[Suspect, Sighting] = {}
        for worker in execution.workers:
            for index in np.flatnonzero(worker.sightings["times"]):
                suspect, (times, distance) = execution.plan.suspects[index], worker.sightings[index].item()
                earlier = seen.get(suspect, Sighting(0, distance))
                seen[suspect] = Sighting(earlier.times + times, min(earlier.distance, distance))
        for check in (waits, hazards):
            yield from check.findings(self.kernel.listing, seen)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

"""Tells a kernel that will never end from one that is only slow."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from hashlib import sha1
from typing import TYPE_CHECKING

import numpy as np

from cdna_emu.engine.state import Array
from cdna_emu.findings import Finding, Place

if TYPE_CHECKING:
    from cdna_emu.engine.execution import Execution
    from cdna_emu.engine.worker import Worker

_SHARE_OF_TIME = 0.02  # that looking may take


def _digest(arrays: Iterable[Array], previous: bytes) -> bytes:
    state = sha1(previous, usedforsecurity=False)
    for array in arrays:
        state.update(np.ascontiguousarray(array).data)
    return state.digest()


class HangWatch:
    """Waves that come back to a state that they were in, with all memory the same, will do so for ever."""

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._groups: list[int] = []
        self._seen: set[bytes] = set()
        self._next_look = 0.0

    def look(self, workers: Sequence[Worker]) -> Finding | None:
        groups = [worker.group for worker in workers]
        if groups != self._groups or not all(worker.state["live"] for worker in workers):
            self._groups, self._seen = groups, set()
            return None
        oldest, limit = min(workers, key=lambda worker: worker.group), self._execution.launch.max_instructions
        if oldest.state["executed"] - oldest.state["started_at"] > limit:
            repair = "if the kernel is only slow, raise the limit with max_instructions or --max-instructions"
            return self._finding(oldest, f"is still running after its workgroup's {limit:,} instructions", repair)
        if time.perf_counter() >= self._next_look and self._repeats(workers):
            repair = "see what the loop's exit depends on: nothing that is running ever changes it"
            return self._finding(oldest, "loops for ever: its registers and all memory are as they were before", repair)
        return None

    def _repeats(self, workers: Sequence[Worker]) -> bool:
        """Looks at more and more of the state, and stops at the first part that is new."""
        parts = (
            (worker.waves["state"][name] for worker in workers for name in ("pc", "mode", "scalars")),
            (array for worker in workers for array in (worker.waves["vectors"], worker.lds, worker.scratch)),
            (buffer.data for buffer in self._execution.space.buffers.values() if buffer.writable),
        )
        digest, started = b"", time.perf_counter()
        for part in parts:
            digest = _digest(part, digest)
            if digest not in self._seen:
                self._seen.add(digest)
                self._next_look = started + (time.perf_counter() - started) / _SHARE_OF_TIME
                return False
        return True

    def _finding(self, worker: Worker, what: str, repair: str) -> Finding:
        launch, live, ready = self._execution.launch, int(worker.state["live"]), int(worker.state["ready"])
        listing, waves = launch.kernel.listing, worker.waves["state"]
        number = (ready & -ready).bit_length() - 1
        site = worker.site_of(waves[number])
        loop = min((span for span in listing.loops if site in span), key=len, default=range(site, site + 1))
        related = [Place.of(listing, loop.start, "the loop starts here")] * (len(loop) > 1)
        if waiting := live & ~ready:
            other = (waiting & -waiting).bit_length() - 1
            related.append(Place.of(listing, worker.site_of(waves[other]) - 1, f"wave {other} waits here"))
        message = f"{launch.geometry.describe(worker.group, number)} {what}"
        return Finding("hang", message, Place.of(listing, loop[-1]), tuple(related), repair)

"""Pairs of instructions that are too close on some path, and what a run showed of them.

A static pass names the suspects. Only those get probes, so correct code runs unobserved, and a suspect becomes
a finding only if a wave really takes such a path.
"""

from __future__ import annotations

from typing import NamedTuple

from cdna_emu.isa.semantics.flow import Queue


class Suspect(NamedTuple):
    """`second` may come too soon after the latest run of `first`. Both are sites.

    With a queue, too soon means that no wait has covered `first` in that queue. Without one, it means fewer than
    `wait_states` between the two.
    """

    first: int
    second: int
    queue: Queue | None = None
    wait_states: int = 0


class Sighting(NamedTuple):
    times: int
    # The least seen between the two: wait states, or later instructions in the same queue.
    distance: int

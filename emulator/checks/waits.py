"""Registers that are used or overwritten before an s_waitcnt covers their load."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from cdna_emu.checks.paths import MOST_PARTNERS, Paths, Scanned, paths_of
from cdna_emu.checks.suspects import Sighting, Suspect
from cdna_emu.findings import Finding, Place
from cdna_emu.isa.effects import names
from cdna_emu.isa.encoding.fields import extract
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.encoding.symbolic import COUNTERS
from cdna_emu.isa.hazards.access import first_range
from cdna_emu.isa.instruction import Instruction
from cdna_emu.isa.semantics.flow import MOST_PENDING, QUEUES, Queue
from cdna_emu.listing import Listing

_COUNTER = {
    Queue.VECTOR: "vmcnt",
    Queue.FLAT_VECTOR: "vmcnt",
    Queue.LDS: "lgkmcnt",
    Queue.SCALAR: "lgkmcnt",
    Queue.FLAT_LDS: "lgkmcnt",
}
_NO_WAIT = {"vmcnt": MOST_PENDING[Queue.VECTOR], "lgkmcnt": MOST_PENDING[Queue.LDS]}
# A load in this queue lands after one in that, so it may take over the register.
_LANDS_AFTER = {Queue.VECTOR: Queue.VECTOR, Queue.FLAT_VECTOR: Queue.VECTOR, Queue.LDS: Queue.LDS}
_SCALAR_LOADS = names("s_{,buffer_}load_dword{,x2,x4,x8,x16}")
_MOST_RELATED = 3
_JOINS = -1  # the event of an instruction that joins a queue. That of a wait is its count


def _count(instruction: Instruction, counter: str) -> int | None:
    """What an instruction waits for in a counter."""
    if instruction.name != "s_waitcnt":
        return None
    count = extract(COUNTERS[counter], instruction.modifiers["simm16"])
    return count if count < _NO_WAIT[counter] else None


class _Reach(NamedTuple):
    """Where a load's paths end, each site with the least number of later instructions in its queue."""

    uses: dict[int, int]
    waits: dict[int, int]


class _Tracker:
    """Follows the loads of one queue until they are covered or used."""

    def __init__(self, paths: Paths, queue: Queue) -> None:
        self._paths, self._queue = paths, queue
        counter = _COUNTER[queue]
        in_order = {family for family, queues in QUEUES.items() if queue in queues and queue in MOST_PENDING}
        self.events = [
            _JOINS if each.family in in_order else _count(each, counter) if each.family == "SOPP" else None
            for each in paths.listing.instructions
        ]

    def _takes_over(self, load: int, site: int, registers: int) -> bool:
        """Whether a later load may fill the same registers: it lands second, or it fetches the same scalars."""
        accesses = self._paths.accesses
        earlier, later = accesses[load], accesses[site]
        if later.reads & registers:
            return False
        if self._queue == Queue.SCALAR and later.instruction == earlier.instruction:
            in_line = load in self._paths.line_before(site) and later.instruction.name in _SCALAR_LOADS
            return in_line and not any(each.writes & earlier.reads for each in accesses[load:site])
        return _LANDS_AFTER.get(self._queue) in QUEUES.get(later.instruction.family, ())

    def follow(self, load: int, scanned: Scanned) -> _Reach:
        """A path ends at its first use: a run that gets further has either waited or been reported there."""
        accesses, touches, events = self._paths.accesses, self._paths.touches, self.events
        most = MOST_PENDING.get(self._queue, 1)
        uses: dict[int, int] = {}
        waits: dict[int, int] = {}

        def scan(sites: range, later: int, registers: int) -> tuple[int, int] | None:
            if len(uses) >= MOST_PARTNERS:
                return None
            for site in sites:
                event = events[site]
                if event is not None and 0 <= event <= later:
                    waits[site] = min(later, waits.get(site, later))
                    return None
                if touches[site] & registers:
                    if not self._takes_over(load, site, registers):
                        uses[site] = min(later, uses.get(site, later))
                        return None
                    registers &= ~accesses[site].writes
                    if not registers:
                        return None
                if event == _JOINS:
                    later += 1
                    if later == most:
                        return None
            return later, registers

        self._paths.search(load, accesses[load].writes, scan, scanned)
        return _Reach(uses, waits)


def suspects(listing: Listing) -> list[Suspect]:
    paths = paths_of(listing)
    loads: dict[Queue, list[int]] = {}
    for site, each in enumerate(paths.accesses):
        if each.writes:
            for queue in QUEUES.get(each.instruction.family, ()):
                loads.setdefault(queue, []).append(site)
    found = []
    for queue, sites in loads.items():
        tracker = _Tracker(paths, queue)
        harmless: dict[int, Scanned] = {}  # where earlier loads to the same registers met no use
        for load in sites:
            registers = paths.accesses[load].writes
            if uses := tracker.follow(load, harmless.setdefault(registers, {})).uses:
                found += [Suspect(load, use, queue) for use in uses]
                del harmless[registers]
    return found


@dataclass
class _MissingWait:
    """A use that comes too soon, and the later ones that a wait before it can cover too."""

    use: int
    loads: dict[tuple[int, Queue], Sighting]
    later_uses: list[int] = field(default_factory=list)
    later_needs: list[tuple[Queue, int]] = field(default_factory=list)

    @property
    def needs(self) -> list[tuple[Queue, int]]:
        """Each load's queue, and how many instructions may stay pending in it."""
        return [(queue, sighting.distance) for (_, queue), sighting in self.loads.items()]


def _counts(needs: list[tuple[Queue, int]]) -> str:
    """The operands of the weakest s_waitcnt that meets them all."""
    counts: dict[str, int] = {}
    for queue, later in needs:
        count = later if queue in MOST_PENDING else 0
        counts[_COUNTER[queue]] = min(count, counts.get(_COUNTER[queue], count))
    return " ".join(f"{counter}({counts[counter]})" for counter in _NO_WAIT if counter in counts)


def _weak_wait(paths: Paths, load: int, queue: Queue, use: int) -> int | None:
    """The last wait on the right counter in the straight line between a load and its use."""
    for site in paths.line_before(use):
        if site == load:
            break
        if _count(paths.listing.instructions[site], _COUNTER[queue]) is not None:
            return site
    return None


def _group(paths: Paths, seen: Mapping[Suspect, Sighting]) -> list[_MissingWait]:
    """Supposes a wait at each use that is reported, and leaves to it the later uses that it would cover."""
    pairs = sorted((each.second, each.first, each.queue, seen[each]) for each in seen if each.queue is not None)
    trackers = {queue: _Tracker(paths, queue) for queue in {pair[2] for pair in pairs}}
    missing: dict[int, _MissingWait] = {}

    def earlier_covers(loads: Iterable[tuple[int, Queue]], use: int) -> list[tuple[int, Queue, int]]:
        """For each load, the supposed wait that covers it and the count for that. Empty if one is left over."""
        covers = []
        for load, queue in loads:
            reach = trackers[queue].follow(load, {})
            site = max((site for site in reach.waits if site in missing), default=None)
            if site is None or use in reach.uses or (_weak_wait(paths, load, queue, use) or 0) > site:
                return []
            covers.append((site, queue, reach.waits[site]))
        return covers

    for use, group in groupby(pairs, key=lambda pair: pair[0]):
        loads = {(load, queue): sighting for _, load, queue, sighting in group}
        if covers := earlier_covers(loads, use):
            missing[max(covers)[0]].later_uses.append(use)
            for site, queue, later in covers:
                missing[site].later_needs.append((queue, later))
            continue
        missing[use] = _MissingWait(use, loads)
        for queue, tracker in trackers.items():
            if any(_COUNTER[queue] == _COUNTER[pending] for _, pending in loads):
                tracker.events[use] = 0
    return list(missing.values())


def _why_too_weak(paths: Paths, wait: int, queue: Queue, later: int, use: int) -> str:
    if queue == Queue.SCALAR:
        return "scalar loads finish in any order, so only a count of 0 covers one"
    if queue not in MOST_PENDING:
        return "flat instructions finish in any order, so only a count of 0 covers one"
    later -= sum(queue in QUEUES.get(each.family, ()) for each in paths.listing.instructions[wait:use])
    return f"too high: only {_counts([(queue, later)])} or less covers the load"


def _finding(paths: Paths, missing: _MissingWait) -> Finding:
    listing, use = paths.listing, paths.accesses[missing.use]
    # The load that needs the lowest count comes first.
    ranked = sorted(missing.loads, key=lambda key: (key[1] in MOST_PENDING, missing.loads[key].distance, -key[0]))
    load, queue = ranked[0]
    loaded = paths.accesses[load].writes
    is_read = bool(use.reads & loaded)
    register = register_name(first_range(loaded & (use.reads if is_read else use.writes)))
    verb = "read" if is_read else "overwritten"
    message = f"{register} is {verb} before an s_waitcnt covers its load at {listing.place(load)}"

    loads = list(dict.fromkeys(site for site, _ in ranked))[:_MOST_RELATED]
    related = [Place.of(listing, site, "may still be pending") for site in loads]
    if (wait := _weak_wait(paths, load, queue, missing.use)) is not None:
        reason = _why_too_weak(paths, wait, queue, missing.loads[load, queue].distance, missing.use)
        related.append(Place.of(listing, wait, reason))

    counts = _counts(missing.needs)
    repair = f"put `s_waitcnt {counts}` before {listing.place(missing.use)}"
    if later := missing.later_uses:
        wider = _counts(missing.needs + missing.later_needs)
        uses = f"the use at {listing.place(later[0])}"
        if len(later) > 1:
            uses = f"{len(later)} more uses, up to {listing.place(later[-1])}"
        repair += f"; {'it' if wider == counts else f'`s_waitcnt {wider}` there'} also covers {uses}"
    times = max(sighting.times for sighting in missing.loads.values())
    return Finding("wait", message, Place.of(listing, missing.use, f"{verb} here"), tuple(related), repair, times)


def findings(listing: Listing, seen: Mapping[Suspect, Sighting]) -> list[Finding]:
    """One finding for each missing wait. Suspects without a queue are passed over."""
    if all(suspect.queue is None for suspect in seen):
        return []
    paths = paths_of(listing)
    return [_finding(paths, missing) for missing in _group(paths, seen)]

"""Finds values that were never written and yet matter.

Compilers read unset registers harmlessly all the time, so following reads would raise false alarms. Instead the
kernel runs twice on copies of its buffers, with opposite bits in all that is unset, and the runs are compared.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cdna_emu.engine.address_space import SCRATCH
from cdna_emu.engine.code import Plan
from cdna_emu.engine.execution import Execution
from cdna_emu.engine.spaces import REGION_SHIFT
from cdna_emu.engine.state import JOURNAL_ENTRY, POISON, Access, Array, Instruments, Status
from cdna_emu.engine.worker import Poison
from cdna_emu.findings import Finding, Place
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.instruction import EXEC, Register
from cdna_emu.isa.targets import LANES

if TYPE_CHECKING:
    from cdna_emu.launch import Launch

_PLAN = Plan(Instruments(journal=True))
_OPPOSITE = POISON ^ 0xFFFFFFFF
_MEMORY = None  # among the things that start unset: all of LDS and scratch
Unset = Register | None


class _Difference(NamedTuple):
    site: int
    effect: str


def _journal(launch: Launch, flipped: Sequence[Unset]) -> Iterator[Array]:
    """A run's accesses and branches. A fault is a last entry."""
    layout = launch.kernel.code(_PLAN).layout
    registers = [each for each in flipped if each is not _MEMORY]
    poison = Poison(
        scalars=[each.first for each in registers if each.file == "s"],
        vectors=[layout.vector_index(each) for each in registers if each.file != "s"],
        memory=_OPPOSITE if _MEMORY in flipped else POISON,
    )
    execution = Execution(launch, _PLAN, launch.space.copy(), poison)
    for status, worker in execution.pauses():
        if status is Status.JOURNAL_FULL:
            yield worker.take_journal()
    for worker in execution.workers:
        yield worker.take_journal()
    if execution.fault and execution.fault[1].kind == "memory":
        worker, last = execution.fault[0], np.zeros(1, JOURNAL_ENTRY)
        last["site"], last["addresses"] = worker.site_of(worker.wave), worker.wave["fault_address"]
        yield last


def _stores_differ(one: Array, other: Array) -> Array:
    """Spills and LDS may hold anything; what counts is what reaches a buffer."""
    differs = np.zeros(len(one), bool)
    in_scratch = (one["addresses"] >> REGION_SHIFT == SCRATCH).any(axis=1)
    stores = np.isin(one["access"], (Access.WRITE, Access.ATOMIC)) & (one["in_lds"] == 0) & ~in_scratch
    for size in np.unique(one["size"][stores]).tolist():
        rows = np.flatnonzero(stores & (one["size"] == size))
        changed = (one["after"][rows] != other["after"][rows])[:, : LANES * size].reshape(-1, LANES, size).any(axis=2)
        differs[rows] = (changed & (one["addresses"][rows] != 0)).any(axis=1)
    return differs


def _differences(launch: Launch, flipped: Sequence[Unset]) -> Iterator[_Difference]:
    """Ends where the two runs part ways, since nothing can be compared after that."""
    nothing = np.zeros(0, JOURNAL_ENTRY)
    for one, other in zip_longest(_journal(launch, []), _journal(launch, flipped), fillvalue=nothing):
        common = min(len(one), len(other))
        parted = (one["addresses"][:common] != other["addresses"][:common]).any(axis=1)
        for field in ("site", "wave", "mask"):
            parted |= one[field][:common] != other[field][:common]
        agreed = int(parted.argmax()) if parted.any() else common
        for site in one["site"][:agreed][_stores_differ(one[:agreed], other[:agreed])].tolist():
            yield _Difference(site, "reaches memory")
        if agreed < max(len(one), len(other)):
            entry = max(one, other, key=len)[agreed]
            is_branch = entry["access"] == Access.BRANCH
            same_lanes = agreed == common or one["mask"][agreed] == other["mask"][agreed]
            effect = "this branch" if is_branch else "this address" if same_lanes else "which lanes take part"
            yield _Difference(int(entry["site"]), f"decides {effect}")
            return


def _origin(launch: Launch, suspects: list[Unset], first: _Difference) -> str:
    def explains(flipped: list[Unset]) -> bool:
        return next(_differences(launch, flipped), None) == first

    while len(suspects) > 1:
        half = len(suspects) // 2
        suspects = suspects[:half] if explains(suspects[:half]) else suspects[half:]
    if not explains(suspects):
        return ""
    return "LDS or scratch memory" if suspects[0] is _MEMORY else register_name(suspects[0])


def findings(launch: Launch) -> list[Finding]:
    counts = launch.kernel.code(_PLAN).layout.counts
    unset: list[Unset] = [Register("s", number) for number in range(EXEC)]
    unset += [Register(file, number) for file in ("v", "a") for number in range(counts[file])]
    unset.append(_MEMORY)
    found: list[Finding] = []
    for difference, times in Counter(_differences(launch, unset)).items():
        origin = "" if found else _origin(launch, unset, difference)
        message = f"a value that was never written {difference.effect}" + f"; it comes from {origin}" * bool(origin)
        repair = f"set {origin} before its first use: hardware leaves there whatever ran before" * bool(origin)
        place = Place.of(launch.kernel.listing, difference.site)
        found.append(Finding("uninitialized", message, place, repair=repair, count=times))
    return found

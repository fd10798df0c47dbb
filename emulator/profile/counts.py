"""What a profile holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cdna_emu.findings import Finding
from cdna_emu.isa.program import SourceLine
from cdna_emu.profile.occupancy import Occupancy, Resources


class Counts(NamedTuple):
    """Of one instruction or of several, over all waves."""

    executions: int = 0
    masked_executions: int = 0  # those that EXEC applies to
    active_lanes: int = 0  # summed over those
    branches_taken: int = 0  # conditional ones
    bytes_read: int = 0  # these two are of global and scratch memory; an atomic counts as both
    bytes_written: int = 0
    cache_lines: int = 0  # the different ones that each execution touches, summed
    lanes_out_of_range: int = 0  # of a buffer descriptor or of the LDS
    lds_bytes: int = 0
    lds_cycles: int = 0
    bank_conflicts: int = 0  # the cycles beyond one for each phase
    conflict_ways: int = 0  # the most cycles that one phase took
    unconfirmed_lds_cycles: int = 0  # counted by a rule for which no source is known
    mfma_passes: int = 0
    mfma_flops: int = 0

    @classmethod
    def sum(cls, several: Iterable[Counts]) -> Counts:
        columns = zip(cls._fields, zip(cls(), *several, strict=True), strict=True)
        return cls(*(max(values) if name == "conflict_ways" else sum(values) for name, values in columns))

    @property
    def mean_lanes(self) -> float | None:
        return self.active_lanes / self.masked_executions if self.masked_executions else None


class Site(NamedTuple):
    """An instruction, and what it did."""

    address: int
    source: SourceLine
    mnemonic: str
    unit: str
    counts: Counts


@dataclass(frozen=True)
class Profile:
    sites: list[Site] = field(repr=False)  # in address order; one that was never reached has counts of 0
    cache_line_bytes: int  # of vector memory
    resources: Resources
    occupancy: Occupancy
    instructions: int
    findings: list[Finding]

    @cached_property
    def total(self) -> Counts:
        return Counts.sum(site.counts for site in self.sites)

    @cached_property
    def mix(self) -> dict[str, int]:
        """The executions of each unit, most first."""
        executions = Counter[str]()
        for site in self.sites:
            executions[site.unit] += site.counts.executions
        return dict((+executions).most_common())

    def of(self, *prefixes: str) -> Counts:
        """The counts of the instructions whose mnemonics start with one of these."""
        return Counts.sum(site.counts for site in self.sites if site.mnemonic.startswith(prefixes))

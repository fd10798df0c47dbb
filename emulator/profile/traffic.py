"""Adds up the engine's journal of memory accesses and branches, a batch at a time."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from cdna_emu.engine.state import Access, Array
from cdna_emu.isa.banks import BANK_BYTES, BankRule, bank_rule, is_confirmed
from cdna_emu.isa.targets import LANES, Target
from cdna_emu.listing import Listing

SCALAR_LINE_BYTES = 64
_ADDRESS_BITS = 48
_MOST_PATTERNS = 1 << 15  # remembered at once
# All that decides an LDS access's cost.
_PATTERN = np.dtype([("size", "u4"), ("access", "u4"), ("mask", "u8"), ("addresses", "u4", LANES)])
_COST = np.dtype([(name, "i8") for name in ("bytes", "cycles", "conflicts", "ways", "misaligned")])


def vector_line_bytes(target: Target) -> int:
    """Of the vector L1 cache."""
    return 128 if target.generation >= 3 else 64


def _lanes(masks: Array) -> Array:
    bits = np.unpackbits(masks.astype("<u8").view(np.uint8), bitorder="little")
    return bits.view(np.bool_).reshape(-1, LANES)


class Traffic:
    """`counts` has an array over the sites for each field of `Counts` that the journal settles."""

    def __init__(self, listing: Listing, lds_bytes: int) -> None:
        self._lds_bytes = lds_bytes
        self._target = target = listing.program.target
        self.counts: dict[str, Array] = defaultdict(lambda: np.zeros(len(listing), np.int64))
        self.lds_reached = 0
        instructions, vector_line = listing.instructions, vector_line_bytes(target)
        line_bytes = [SCALAR_LINE_BYTES if each.family == "SMEM" else vector_line for each in instructions]
        self._line_shifts = np.log2(line_bytes).astype(np.uint64)
        self._is_confirmed = np.array([is_confirmed(each.name, target) for each in instructions])
        self._costs: dict[bytes, bytes] = {}  # by pattern; the same few recur in every workgroup

    def add(self, journal: Array) -> None:
        is_effective, in_lds = journal["mask"] != 0, journal["in_lds"] != 0
        is_branch = journal["access"] == Access.BRANCH
        self._count("branches_taken", journal["site"][is_branch & is_effective], 1)
        for add, chosen in ((self._add_lds, in_lds), (self._add_memory, ~in_lds & ~is_branch)):
            if len(rows := np.flatnonzero(chosen & is_effective)):
                add(journal, rows)

    def _count(self, name: str, sites: Array, amounts: Array | int) -> None:
        np.add.at(self.counts[name], sites, amounts)

    def _add_memory(self, journal: Array, rows: Array) -> None:
        sites, access, masks, sizes = (journal[name][rows] for name in ("site", "access", "mask", "size"))
        moved = (np.bitwise_count(masks) * sizes).astype(np.int64)
        self._count("bytes_read", sites, moved * (access != Access.WRITE))
        self._count("bytes_written", sites, moved * (access != Access.READ))

        # A key is a line and, above it, the row at which its execution starts: one may have several pieces.
        starts = np.maximum.accumulate(np.where(journal["is_first"], np.arange(len(journal)), 0))[rows]
        owners, shifts = starts.astype(np.uint64)[:, None] << _ADDRESS_BITS, self._line_shifts[sites, None]
        addresses, active = journal["addresses"][rows], _lanes(masks)
        first, last = addresses >> shifts | owners, (addresses + (sizes[:, None] - 1)) >> shifts | owners
        keys = np.sort(_without_repeats(np.concatenate([first[active], last[active & (last != first)]])))
        self._count("cache_lines", journal["site"][_without_repeats(keys) >> _ADDRESS_BITS], 1)

    def _add_lds(self, journal: Array, rows: Array) -> None:
        patterns, sites = np.empty(len(rows), _PATTERN), journal["site"][rows]
        for name in _PATTERN.names or ():
            patterns[name] = journal[name][rows]
        costs = self._costs_of(patterns)
        is_unconfirmed = ~self._is_confirmed[sites] | (costs["misaligned"] != 0)
        self._count("lds_bytes", sites, costs["bytes"])
        self._count("lds_cycles", sites, costs["cycles"])
        self._count("bank_conflicts", sites, costs["conflicts"])
        self._count("unconfirmed_lds_cycles", sites, costs["cycles"] * is_unconfirmed)
        np.maximum.at(self.counts["conflict_ways"], sites, costs["ways"])

    def _costs_of(self, patterns: Array) -> Array:
        if len(self._costs) > _MOST_PATTERNS:
            self._costs.clear()
        keys = _as_bytes(patterns)
        if unseen := set(keys).difference(self._costs):
            new = np.frombuffer(b"".join(unseen), _PATTERN)
            for size, access in set(new[["size", "access"]].tolist()):
                alike = new[(new["size"] == size) & (new["access"] == access)]
                rule = bank_rule(self._target, size, access != Access.READ, access == Access.ATOMIC)
                costs = _bank_costs(rule, alike, self._lds_bytes)
                self._costs.update(zip(_as_bytes(alike), _as_bytes(costs), strict=True))
                self.lds_reached = max(self.lds_reached, int(alike["addresses"].max()) + size)
        return np.frombuffer(b"".join(map(self._costs.__getitem__, keys)), _COST)


def _bank_costs(rule: BankRule, patterns: Array, lds_bytes: int) -> Array:
    served = _lanes(patterns["mask"]) & (patterns["addresses"] < lds_bytes)
    cycles, costs = rule.cycles(patterns["addresses"], served), np.empty(len(patterns), _COST)
    costs["bytes"] = served.sum(axis=1) * rule.size
    costs["cycles"], costs["ways"] = cycles.sum(axis=1), cycles.max(axis=1)
    costs["conflicts"] = costs["cycles"] - np.count_nonzero(cycles, axis=1)
    alignment = 4 * BANK_BYTES if rule.size == 3 * BANK_BYTES else rule.size
    costs["misaligned"] = (patterns["addresses"] % alignment).any(axis=1)
    return costs


def _as_bytes(records: Array) -> list[bytes]:
    each: list[bytes] = records.view(f"V{records.itemsize}").tolist()
    return each


def _without_repeats(values: Array) -> Array:
    """Drops each value that equals the one before it."""
    kept: Array = values[np.concatenate([[True], values[1:] != values[:-1]])]
    return kept

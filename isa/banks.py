"""How LDS serves a wave: in phases, each a fixed group of lanes, and one dword of each bank in a cycle."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdna_emu.isa.targets import GFX942, GFX950, LANES, Target

BANK_BYTES = 4
Phases = tuple[tuple[int, ...], ...]


def _adjacent(lanes: int) -> Phases:
    return tuple(tuple(range(first, first + lanes)) for first in range(0, LANES, lanes))


def _of_quads(*phases: tuple[int, ...]) -> Phases:
    """From the first lane of each run of four, in the lower half of the wave. The upper half is alike."""
    return tuple(tuple(half + quad + n for quad in quads for n in range(4)) for half in (0, 32) for quads in phases)


_EIGHT_MIXED = _of_quads((0, 20), (4, 16), (8, 28), (12, 24))
_FOUR_MIXED = _of_quads((0, 12, 20, 24), (4, 8, 16, 28))

# The phases and the banks, by the dwords that a lane moves.
_READS = {1: (_adjacent(32), 32), 2: (_adjacent(16), 32), 3: (_EIGHT_MIXED, 32), 4: (_EIGHT_MIXED, 32)}
_GFX950_READS = {1: (_adjacent(64), 64), 2: (_adjacent(32), 64), 3: (_EIGHT_MIXED, 32), 4: (_FOUR_MIXED, 64)}
_WRITES = {1: (_adjacent(32), 32), 2: (_adjacent(16), 32), 3: (_adjacent(8), 32), 4: (_adjacent(8), 32)}
# A published source gives these. Any other instruction is taken to be like the plain one of its width.
_CONFIRMED = {
    GFX942: ("ds_read_b32", "ds_read_b64", "ds_read2_b64", "ds_read_b128", "ds_write_b32", "ds_write_b128"),
    GFX950: ("ds_read_b32", "ds_read_b64", "ds_read_b96", "ds_read_b128", "ds_write_b64"),
}


class BankRule(NamedTuple):
    phases: Phases
    banks: int
    size: int  # bytes for each lane
    shares: bool  # whether lanes that want one dword are served together

    def cycles(self, addresses: NDArray[Any], active: NDArray[np.bool_]) -> NDArray[np.int64]:
        """From [access, lane] arrays, the cycles of each [access, phase]: the most dwords wanted of one bank."""
        starts, active = addresses.astype(np.int64)[:, self.phases, None], active[:, self.phases, None]
        reached = [*range(0, self.size, BANK_BYTES), self.size - 1]  # a misaligned lane reaches one dword more
        dwords = (starts + reached) // BANK_BYTES
        wanted = active & (np.diff(dwords, prepend=-1) != 0)
        dwords = np.sort(np.where(wanted, dwords, -1).reshape(len(addresses) * len(self.phases), -1))
        phase, place = np.nonzero(np.diff(dwords, prepend=-1) if self.shares else dwords >= 0)
        demand = np.bincount(phase * self.banks + dwords[phase, place] % self.banks, minlength=len(dwords) * self.banks)
        cycles: NDArray[np.int64] = demand.reshape(len(addresses), len(self.phases), self.banks).max(axis=2)
        return cycles


def bank_rule(target: Target, size: int, writes: bool, is_atomic: bool = False) -> BankRule:
    rules = _WRITES if writes else _GFX950_READS if target == GFX950 else _READS
    return BankRule(*rules[-(-size // BANK_BYTES)], size, shares=not is_atomic)


def is_confirmed(mnemonic: str, target: Target) -> bool:
    return mnemonic in _CONFIRMED.get(target, ())

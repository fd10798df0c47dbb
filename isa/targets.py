"""The four CDNA generations."""

from __future__ import annotations

from typing import NamedTuple

from cdna_emu.isa.errors import Error

LANES = 64
ALL_LANES = (1 << LANES) - 1
REGISTER_BYTES = 4 * LANES  # of a VGPR or an AGPR


class Target(NamedTuple):
    name: str
    generation: int
    product: str
    lds_bytes: int
    lds_granule: int

    def __str__(self) -> str:
        return self.name


GFX908 = Target("gfx908", 1, "MI100", 64 << 10, 512)
GFX90A = Target("gfx90a", 2, "MI200", 64 << 10, 512)
GFX942 = Target("gfx942", 3, "MI300", 64 << 10, 512)
GFX950 = Target("gfx950", 4, "MI350", 160 << 10, 1280)
TARGETS = {target.name: target for target in (GFX908, GFX90A, GFX942, GFX950)}
DEFAULT_TARGET = GFX942


def find_target(name: str | Target) -> Target:
    """The target of a name such as `gfx942` or `gfx90a:xnack-`."""
    target = TARGETS.get(str(name).partition(":")[0].lower())
    if target is None:
        raise Error(f"{name} is not a CDNA target; the targets are {', '.join(TARGETS)}")
    return target

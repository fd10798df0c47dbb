"""The grid and the workgroup of a launch."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from operator import index
from typing import NamedTuple, SupportsIndex

from cdna_emu.isa.errors import Error
from cdna_emu.isa.program import KernelInfo
from cdna_emu.isa.targets import LANES

Extent = SupportsIndex | Sequence[SupportsIndex]
Triple = tuple[int, int, int]

LARGEST_BLOCK = 1024
LARGEST_GRID = (1 << 32) - 1  # work-items along one axis, and workgroups in all


def _triple(extent: Extent, name: str, least: int) -> Triple:
    try:
        sizes = [index(size) for size in (extent if hasattr(extent, "__len__") else [extent])]  # type: ignore[union-attr]
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3 or min(sizes) < least:
        raise Error(f"{name} must be one to three whole numbers of at least {least}, not {extent!r}")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


class Geometry(NamedTuple):
    grid: Triple  # in workgroups
    block: Triple

    @classmethod
    def checked(cls, grid: Extent, block: Extent, kernel: KernelInfo) -> Geometry:
        geometry = cls(_triple(grid, "grid", 0), _triple(block, "block", 1))
        items, declared = prod(geometry.block), kernel.metadata.get(".max_flat_workgroup_size")
        if items > LARGEST_BLOCK:
            raise Error(f"a workgroup can have at most {LARGEST_BLOCK} work-items, but block {block} has {items}")
        if isinstance(declared, int) and items > declared > 0:
            raise Error(f"{kernel.name} was compiled for at most {declared} work-items, but block {block} has {items}")
        required = kernel.metadata.get(".reqd_workgroup_size")
        if isinstance(required, list) and required != list(geometry.block) and any(required):
            raise Error(f"{kernel.name} was compiled for block {tuple(required)}, not {geometry.block}")
        if max(geometry.groups, *geometry.work_items) > LARGEST_GRID:
            raise Error(
                f"grid {grid} is too large: it can have at most {LARGEST_GRID:,} workgroups, "
                "and as many work-items along each axis"
            )
        return geometry

    @property
    def groups(self) -> int:
        return prod(self.grid)

    @property
    def waves(self) -> int:
        """In one workgroup."""
        return -(-prod(self.block) // LANES)

    @property
    def work_items(self) -> list[int]:
        return [groups * items for groups, items in zip(self.grid, self.block, strict=True)]

    @property
    def dimensions(self) -> int:
        return max((axis + 1 for axis, items in enumerate(self.work_items) if items > 1), default=1)

    def workgroup(self, number: int) -> Triple:
        """The id of a workgroup, from its number in launch order."""
        row, x = divmod(number, self.grid[0])
        z, y = divmod(row, self.grid[1])
        return x, y, z

    def number_of(self, workgroup: Triple) -> int:
        x, y, z = workgroup
        return x + self.grid[0] * (y + self.grid[1] * z)

    def describe(self, group: int, wave: int) -> str:
        if self.groups == 1:
            return f"wave {wave}"
        used = max(axis for axis, groups in enumerate(self.grid) if groups > 1) + 1
        return f"wave {wave} of workgroup {','.join(map(str, self.workgroup(group)[:used]))}"

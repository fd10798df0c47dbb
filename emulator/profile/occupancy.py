"""What a workgroup takes of a compute unit, and so how many fit in one."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from cdna_emu.isa.descriptor import reserved_sgprs, total_vgprs
from cdna_emu.isa.instruction import FLAT_SCRATCH, Register
from cdna_emu.isa.targets import GFX908, Target

if TYPE_CHECKING:
    from cdna_emu.launch import Launch

SIMDS = 4  # in a compute unit
_BARRIERS = 16  # in a compute unit; a workgroup of one wave needs none
_SGPRS, _SGPR_GRANULE = 800, 16


class _Simd(NamedTuple):
    waves: int
    vgprs: int  # gfx908 has as many AGPRs besides; later targets share these between the two
    granule: int


def _simd(target: Target) -> _Simd:
    return _Simd(10, 256, 4) if target == GFX908 else _Simd(8, 512, 8)


def _round_up(count: int, granule: int) -> int:
    return count + -count % granule


class Resources(NamedTuple):
    vgprs: int  # these three go up to the highest that the code names
    agprs: int
    sgprs: int
    allocated_vgprs: int  # AGPRs included
    allocated_sgprs: int
    lds_bytes: int  # allocated to a workgroup
    scratch_bytes: int  # for each lane
    waves: int  # in a workgroup

    @classmethod
    def of(cls, launch: Launch, lds_reached: int) -> Resources:
        """A bare file has no descriptor, so it is taken to allocate what it uses."""
        kernel, named = launch.kernel, {"v": 0, "a": 0, "s": 0}
        for instruction in kernel.listing.distinct:
            for operand in instruction.operands.values():
                if isinstance(operand, Register) and (operand.file != "s" or operand.first < FLAT_SCRATCH):
                    named[operand.file] = max(named[operand.file], operand.first + operand.dwords)
        target, lds_bytes = kernel.module.target, launch.lds_bytes
        if descriptor := kernel.info.descriptor:
            vgprs, sgprs = descriptor["next_free_vgpr"], descriptor["next_free_sgpr"]
        else:
            vgprs = max(total_vgprs(target, named["a"], named["v"]), 1)
            sgprs = named["s"] + reserved_sgprs(target, vcc=1, flat_scratch=0, xnack_mask=0)
            if lds_bytes == target.lds_bytes:
                lds_bytes = min(_round_up(lds_reached, target.lds_granule), lds_bytes)
        allocated = _round_up(vgprs, _simd(target).granule), _round_up(sgprs, _SGPR_GRANULE)
        return cls(
            named["v"], named["a"], named["s"], *allocated, lds_bytes, launch.scratch_bytes, launch.geometry.waves
        )


class Occupancy(NamedTuple):
    workgroups_per_cu: int
    waves_per_simd: int  # in the fullest SIMD
    most_waves_per_simd: int  # that the target can hold
    limits: dict[str, int]  # the workgroups that each resource alone would allow

    @classmethod
    def of(cls, resources: Resources, target: Target) -> Occupancy:
        simd = _simd(target)
        waves = {
            "wave slots": simd.waves,
            "VGPRs": simd.vgprs // resources.allocated_vgprs,
            "SGPRs": _SGPRS // resources.allocated_sgprs,
        }
        limits = {name: count * SIMDS // resources.waves for name, count in waves.items()}
        if resources.lds_bytes:
            limits["LDS"] = target.lds_bytes // resources.lds_bytes
        if resources.waves > 1:
            limits["barriers"] = _BARRIERS
        groups = min(limits.values())
        return cls(groups, -(-groups * resources.waves // SIMDS), simd.waves, limits)

    @property
    def limited_by(self) -> list[str]:
        """The resources that keep it below what the wave slots allow."""
        lowest = self.workgroups_per_cu
        return [name for name, groups in self.limits.items() if groups == lowest < self.limits["wave slots"]]

"""Instructions that move data between lanes or registers, or do nothing."""

from __future__ import annotations

from cdna_emu.isa.instruction import EXEC
from cdna_emu.isa.lanes import U32, U64, load
from cdna_emu.isa.semantics.machine import Machine, Unsupported
from cdna_emu.isa.semantics.registry import instruction
from cdna_emu.isa.semantics.vector.dpp import Route, lanes_where, route
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.targets import ALL_LANES, LANES

_INACTIVE = "unconfirmed: inactive lanes are treated as in DPP"


@instruction("v_nop", "v_clrexcp")
def nothing(m: Machine) -> None:
    """Float exceptions are not recorded, so there are none to clear."""


@instruction("v_mfma_ld_scale_b32", accuracy="unconfirmed: it runs only as the first half of a scaled MFMA")
def load_scale(m: Machine) -> None:
    raise Unsupported("it has a meaning only as the first half of v_mfma_scale_*; write that instruction instead")


def _copy_lane(m: Machine, lane: U64) -> None:
    m.write("dst", load(U32, m.address_of("src0") + (lane & LANES - 1) * 4))


@instruction("v_readlane_b32")
def read_lane(m: Machine) -> None:
    _copy_lane(m, m.read("src1", U32).to(U64))


@instruction("v_readfirstlane_b32")
def read_first_lane(m: Machine) -> None:
    """Lane 0 if none is active."""
    _copy_lane(m, m.scalar(EXEC, U64).trailing_zeros())


@instruction("v_writelane_b32")
def write_lane(m: Machine) -> None:
    m.write("dst", m.read("src0", U32), mask=U64.of(1) << m.read("src1", U32))


@instruction("v_swap_b32")
def swap(m: Machine) -> None:
    first, second = m.read("dst", U32), m.read("src0", U32)
    m.write("dst", second)
    m.write("src0", first)


def _swap_blocks(m: Machine, size: int) -> None:
    """Odd blocks of the first register change places with even blocks of the second."""
    partners = [lane ^ size for lane in range(LANES)]
    odd = lanes_where(lambda lane: lane & size)
    first, second = m.read("dst", U32), m.read("src0", U32)
    bound_control, fetches_inactive = (bool(m.shape.modifiers.get(name)) for name in ("bound_ctrl", "fi"))
    if fetches_inactive:
        way = Route(partners, None, m.scalar(EXEC, U64))
    else:
        way = route(m, m.fast, partners, ALL_LANES, bound_control)
    m.write("dst", way.carry(second), mask=way.written & odd)
    m.write("src0", way.carry(first), mask=way.written & ~odd)


@instruction("v_permlane16_swap_b32", accuracy=_INACTIVE)
def swap_rows(m: Machine) -> None:
    _swap_blocks(m, 16)


@instruction("v_permlane32_swap_b32", accuracy=_INACTIVE)
def swap_halves(m: Machine) -> None:
    _swap_blocks(m, 32)


def _count_below(mask: U32, first_lane: int) -> U32:
    return (mask & U32.each((1 << lane) - 1 >> first_lane for lane in range(LANES))).count_ones()


@valu("v_mbcnt_lo_u32_b32")
def count_lanes_below_in_low_half(mask: U32, start: U32) -> U32:
    return _count_below(mask, 0) + start


@valu("v_mbcnt_hi_u32_b32")
def count_lanes_below_in_high_half(mask: U32, start: U32) -> U32:
    return _count_below(mask, 32) + start

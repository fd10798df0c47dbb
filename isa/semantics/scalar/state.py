"""Hardware registers, and register indexing."""

from __future__ import annotations

from cdna_emu.isa.instruction import EXEC, M0, SCC, VCC
from cdna_emu.isa.lanes import U32, U64, select
from cdna_emu.isa.semantics.machine import Machine, Mode, Unsupported
from cdna_emu.isa.semantics.registry import instruction

_MODE, _STATUS, _HW_ID, _LDS_ALLOC, _IB_STS, _SH_MEM_BASES, _XCC_ID = 1, 2, 4, 6, 7, 15, 20
_XCCS = 8
_PARTLY_KNOWN = "unconfirmed: HW_ID and XCC_ID give a plausible placement, and STATUS has only its condition flags"


def _named_field(m: Machine) -> tuple[int, int, int]:
    """The register, the low bit and the width that `hwreg()` gives."""
    code = m.shape.modifiers["simm16"]
    low = code >> 6 & 31
    return code & 63, low, min((code >> 11) + 1, 32 - low)


def _replace(word: U32, low: int, width: int, value: U32 | int) -> U32:
    mask = (1 << width) - 1 << low
    return word & ~mask | U32.of(value) << low & mask


def _hardware_register(m: Machine, number: int) -> U32:
    group, wave = m.identity()
    if number == _MODE:
        return m.mode()
    if number == _STATUS:
        exec_is_zero, vcc_is_zero = ((m.scalar(mask, U64) == 0).to(U32) for mask in (EXEC, VCC))
        return m.scalar(SCC, U32) | exec_is_zero << 9 | vcc_is_zero << 10 | 1 << 16
    if number == _HW_ID:  # waves take the four SIMDs in turn, and workgroups take the CUs and shader engines
        unit = group // _XCCS
        return wave >> 2 | (wave & 3) << 4 | (unit & 7) << 8 | unit.field(3, 2) << 13 | unit.field(5, 4) << 16
    if number == _LDS_ALLOC:
        return m.lds_size() >> 8 << 12
    if number == _IB_STS:  # no memory instruction is ever in flight
        return U32.of(0)
    if number == _SH_MEM_BASES:  # bits 63:48 of the LDS and the scratch aperture
        return U32.of(1 << 16 | 2)
    if number == _XCC_ID and m.shape.target.generation >= 3:
        return group % _XCCS
    raise Unsupported(f"hardware register {number} is not emulated")


@instruction("s_getreg_b32", static=("simm16",), accuracy=_PARTLY_KNOWN)
def get_register(m: Machine) -> None:
    number, low, width = _named_field(m)
    m.write("dst", _hardware_register(m, number).field(low, width))


@instruction("s_setreg_b32", "s_setreg_imm32_b32", static=("simm16",))
def set_register(m: Machine) -> None:
    number, low, width = _named_field(m)
    if number != _MODE:
        raise Unsupported(f"only MODE can be written, not hardware register {number}")
    m.set_mode(_replace(m.mode(), low, width, m.read("src0", U32)))


@instruction("s_setvskip")
def set_vector_skip(m: Machine) -> None:
    skips = m.read("src0", U32).bit(m.read("src1", U32))
    m.set_mode(select(skips, m.mode() | Mode.VSKIP, m.mode() & ~Mode.VSKIP))


@instruction("s_set_gpr_idx_idx")
def set_index(m: Machine) -> None:
    m.set_scalar(M0, _replace(m.scalar(M0, U32), 0, 8, m.read("src0", U32)))


@instruction("s_set_gpr_idx_mode")
def set_indexed_operands(m: Machine) -> None:
    m.set_scalar(M0, _replace(m.scalar(M0, U32), 12, 4, m.immediate("simm16").view(U32)))


@instruction("s_set_gpr_idx_on")
def start_indexing(m: Machine) -> None:
    set_index(m)
    set_indexed_operands(m)
    m.set_mode(m.mode() | Mode.GPR_INDEXING)


@instruction("s_set_gpr_idx_off")
def stop_indexing(m: Machine) -> None:
    m.set_mode(m.mode() & ~Mode.GPR_INDEXING)


def _width(m: Machine) -> type[U32 | U64]:
    return U64 if m.shape.operands["dst"].dwords == 2 else U32


@instruction("s_movrels_b32", "s_movrels_b64")
def move_from_relative(m: Machine) -> None:
    m.write("dst", m.scalar(m.number_of("src0") + m.scalar(M0, U32), _width(m)))


@instruction("s_movreld_b32", "s_movreld_b64")
def move_to_relative(m: Machine) -> None:
    m.set_scalar(m.number_of("dst") + m.scalar(M0, U32), m.read("src0", _width(m)))

"""Scalar arithmetic, logic and comparisons."""

from __future__ import annotations

import operator
from collections.abc import Callable

from cdna_emu.isa.instruction import EXEC, SCC
from cdna_emu.isa.lanes import I32, I64, U32, U64, Bool, select
from cdna_emu.isa.semantics.machine import Machine
from cdna_emu.isa.semantics.registry import EXACT, instruction
from cdna_emu.isa.semantics.scalar.operands import T, salu
from cdna_emu.isa.targets import GFX942, Target


def _nonzero(result: T) -> tuple[T, Bool]:
    return result, result != result.of(0)


def _carry(wide: U64) -> tuple[U32, Bool]:
    return wide.to(U32), wide >> 32 != 0


def _overflow(wide: I64) -> tuple[I32, Bool]:
    return wide.to(I32), wide != wide.field(0, 32)


@salu(s_mov_b32=U32, s_mov_b64=U64, s_movk_i32=I32)
def move(a: T) -> T:
    return a


@salu(s_cmov_b32=U32, s_cmov_b64=U64, s_cmovk_i32=I32)
def conditional_move(a: T, old: T, scc: Bool) -> T:
    return select(scc, a, old)


@salu(s_cselect_b32=U32, s_cselect_b64=U64)
def conditional_select(a: T, b: T, scc: Bool) -> T:
    return select(scc, a, b)


@salu("s_add_u32")
def add_unsigned(a: U32, b: U32) -> tuple[U32, Bool]:
    return _carry(a.to(U64) + b.to(U64))


@salu("s_addc_u32")
def add_with_carry(a: U32, b: U32, scc: Bool) -> tuple[U32, Bool]:
    return _carry(a.to(U64) + b.to(U64) + scc.to(U64))


@salu("s_sub_u32")
def subtract_unsigned(a: U32, b: U32) -> tuple[U32, Bool]:
    return a - b, a < b


@salu("s_subb_u32")
def subtract_with_borrow(a: U32, b: U32, scc: Bool) -> tuple[U32, Bool]:
    return _carry(a.to(U64) - b.to(U64) - scc.to(U64))


@salu("s_add_i32")
def add_signed(a: I32, b: I32) -> tuple[I32, Bool]:
    return _overflow(a.to(I64) + b.to(I64))


@salu("s_addk_i32")
def add_immediate(old: I32, a: I32) -> tuple[I32, Bool]:
    return add_signed(old, a)


@salu("s_sub_i32")
def subtract_signed(a: I32, b: I32) -> tuple[I32, Bool]:
    return _overflow(a.to(I64) - b.to(I64))


def _define_shifted_add(shift: int) -> None:
    @salu(f"s_lshl{shift}_add_u32")
    def shifted_add(a: U32, b: U32) -> tuple[U32, Bool]:
        return _carry((a.to(U64) << shift) + b.to(U64))


for _shift in range(1, 5):
    _define_shifted_add(_shift)


@salu("s_mul_i32")
def multiply(a: I32, b: I32) -> I32:
    return a * b


@salu("s_mulk_i32")
def multiply_immediate(old: I32, a: I32) -> I32:
    return old * a


@salu(s_mul_hi_u32=U32, s_mul_hi_i32=I32)
def multiply_high(a: T, b: T) -> U32:
    return (a.to(U64) * b.to(U64) >> 32).to(U32)


@salu(s_min_u32=U32, s_min_i32=I32)
def minimum(a: T, b: T) -> tuple[T, Bool]:
    return a.min(b), a < b


@salu(
    s_max_u32=U32, s_max_i32=I32, accuracy="unconfirmed: a tie sets SCC from gfx942 on, as each target's guide has it"
)
def maximum(a: T, b: T, target: Target) -> tuple[T, Bool]:
    return a.max(b), a >= b if target.generation >= GFX942.generation else a > b


@salu("s_abs_i32")
def absolute(a: I32) -> tuple[I32, Bool]:
    return _nonzero(abs(a))


@salu("s_absdiff_i32")
def absolute_difference(a: I32, b: I32) -> tuple[I32, Bool]:
    return _nonzero(abs(a - b))


@salu(s_not_b32=U32, s_not_b64=U64)
def invert(a: T) -> tuple[T, Bool]:
    return _nonzero(~a)


_LOGIC: dict[str, Callable[[U64, U64], U64]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
_EXEC_LOGIC = _LOGIC | {"andn1": lambda a, b: ~a & b, "orn1": lambda a, b: ~a | b}


def _define_logic(name: str) -> None:
    @salu(**{f"s_{name}_b32": U32, f"s_{name}_b64": U64}, accuracy=EXACT)
    def logic(a: T, b: T) -> tuple[T, Bool]:
        return _nonzero(_LOGIC[name](a.to(U64), b.to(U64)).to(type(a)))


def _define_exec_logic(name: str, saves_old: bool) -> None:
    @instruction(f"s_{name}_{'saveexec' if saves_old else 'wrexec'}_b64")
    def exec_logic(m: Machine) -> None:
        old = m.scalar(EXEC, U64)
        new = _EXEC_LOGIC[name](m.read("src0", U64), old)
        m.write("dst", old if saves_old else new)
        m.set_scalar(EXEC, new)
        m.set_scalar(SCC, (new != 0).to(U32))


for _name in _LOGIC:
    _define_logic(_name)
for _name in _EXEC_LOGIC:
    _define_exec_logic(_name, saves_old=True)
for _name in ("andn1", "andn2"):
    _define_exec_logic(_name, saves_old=False)


@salu(s_lshl_b32=U32, s_lshl_b64=U64)
def shift_left(a: T, amount: U32) -> tuple[T, Bool]:
    return _nonzero(a << amount)


@salu(s_lshr_b32=U32, s_lshr_b64=U64, s_ashr_i32=I32, s_ashr_i64=I64)
def shift_right(a: T, amount: U32) -> tuple[T, Bool]:
    return _nonzero(a >> amount)


@salu("s_bfm_b32")
def bit_mask(width: U32, low: U32) -> U32:
    return (U32.of(1) << width) - 1 << low


@salu("s_bfm_b64")
def wide_bit_mask(width: U32, low: U32) -> U64:
    return (U64.of(1) << width) - 1 << low


@salu(s_bfe_u32=U32, s_bfe_i32=I32, s_bfe_u64=U64, s_bfe_i64=I64)
def bit_field(a: T, place: U32) -> tuple[T, Bool]:
    width = place.field(16, 7)
    above = U32.of(a.bits).sub_saturating(width)
    return _nonzero(select(width == 0, 0, a >> place << above >> above))


@salu(s_brev_b32=U32, s_brev_b64=U64)
def reverse_bits(a: T) -> T:
    return a.reverse_bits()


@salu(s_bcnt1_i32_b32=U32, s_bcnt1_i32_b64=U64)
def count_ones(a: T) -> tuple[U32, Bool]:
    return _nonzero(a.count_ones().to(U32))


@salu(s_bcnt0_i32_b32=U32, s_bcnt0_i32_b64=U64)
def count_zeros(a: T) -> tuple[U32, Bool]:
    return count_ones(~a)


@salu(s_ff1_i32_b32=U32, s_ff1_i32_b64=U64)
def first_one(a: T) -> I32:
    return select(a == a.of(0), -1, a.trailing_zeros().to(I32))


@salu(s_ff0_i32_b32=U32, s_ff0_i32_b64=U64)
def first_zero(a: T) -> I32:
    return first_one(~a)


@salu(s_flbit_i32_b32=U32, s_flbit_i32_b64=U64)
def leading_zeros(a: T) -> I32:
    return select(a == a.of(0), -1, a.leading_zeros().to(I32))


@salu(s_flbit_i32=I32, s_flbit_i32_i64=I64)
def leading_sign_bits(a: T) -> I32:
    return leading_zeros(select(a < 0, ~a, a))


@salu("s_sext_i32_i8")
def extend_byte(a: I32) -> I32:
    return a.field(0, 8)


@salu("s_sext_i32_i16")
def extend_short(a: I32) -> I32:
    return a.field(0, 16)


@salu(s_bitset0_b32=U32, s_bitset0_b64=U64)
def clear_bit(position: U32, old: T) -> T:
    return old & ~(old.of(1) << position)


@salu(s_bitset1_b32=U32, s_bitset1_b64=U64)
def set_bit(position: U32, old: T) -> T:
    return old | old.of(1) << position


def _busy_quads(a: T) -> T:
    """The lowest bit of each group of four that has any bit set."""
    return (a | a >> 1 | a >> 2 | a >> 3) & 0x1111_1111_1111_1111


@salu(s_wqm_b32=U32, s_wqm_b64=U64)
def whole_quads(a: T) -> tuple[T, Bool]:
    return _nonzero(_busy_quads(a) * 15)


@salu(s_quadmask_b32=U32, s_quadmask_b64=U64)
def quad_mask(a: T) -> tuple[T, Bool]:
    busy = _busy_quads(a)
    return _nonzero(sum((busy.field(4 * quad, 1) << quad for quad in range(a.bits // 4)), a.of(0)))


@salu("s_bitreplicate_b64_b32")
def double_each_bit(a: U32) -> U64:
    return a.view(Bool).take(bit // 2 for bit in range(64)).mask()


@salu("s_pack_ll_b32_b16")
def pack_low_low(a: U32, b: U32) -> U32:
    return a & 0xFFFF | b << 16


@salu("s_pack_lh_b32_b16")
def pack_low_high(a: U32, b: U32) -> U32:
    return a & 0xFFFF | b & 0xFFFF0000


@salu("s_pack_hh_b32_b16")
def pack_high_high(a: U32, b: U32) -> U32:
    return a >> 16 | b & 0xFFFF0000


@salu(s_bitcmp0_b32=U32, s_bitcmp0_b64=U64)
def bit_is_clear(a: T, position: U32) -> Bool:
    return ~a.bit(position)


@salu(s_bitcmp1_b32=U32, s_bitcmp1_b64=U64)
def bit_is_set(a: T, position: U32) -> Bool:
    return a.bit(position)


def _define_comparison(name: str, holds: Callable[[object, object], Bool]) -> None:
    narrow = {f"s_{form}_{name}_{kind.__name__.lower()}": kind for form in ("cmp", "cmpk") for kind in (I32, U32)}
    wide = {f"s_cmp_{name}_u64": U64} if name in ("eq", "lg") else {}

    @salu(**narrow, **wide, accuracy=EXACT)
    def compare(a: T, b: T) -> Bool:
        return holds(a, b)


for _name in ("eq", "lg", "gt", "ge", "lt", "le"):
    _define_comparison(_name, getattr(operator, "ne" if _name == "lg" else _name))

"""Moves, logic, shifts and bit fields."""

from __future__ import annotations

from collections.abc import Sequence

from cdna_emu.isa.lanes import I16, I32, I64, U16, U32, U64, Bool, Variable, counting, select
from cdna_emu.isa.semantics.vector.alu import Alu
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import F16Code, F16Codes, Half, U32x2, Z, packed
from cdna_emu.isa.semantics.vector.results import HIGH_HALF_CLEARED, next_random
from cdna_emu.isa.targets import LANES

_EACH_BYTE = 0x01010101


@valu("v_mov_b32", "v_accvgpr_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32")
@valu(v_mov_b64=(U32x2, U32x2))
def move(a: U32) -> U32:
    return a


@valu("v_pk_mov_b32")
def move_pair(a: U32x2, b: U32x2) -> U32x2:
    """op_sel picks the dword of each source."""
    return [a[0], b[0]]


@valu("v_pack_b32_f16", accuracy="unconfirmed: whether signalling NaNs are quieted")
def pack(low: F16Code, high: F16Code) -> F16Codes:
    return [low, high]


@valu("v_cndmask_b32")
def choose(if_clear: U32, if_set: U32, mask: Bool) -> U32:
    return select(mask, if_set, if_clear)


@valu("v_not_b32")
def invert(a: U32) -> U32:
    return ~a


@valu("v_and_b32")
def and_(a: U32, b: U32) -> U32:
    return a & b


@valu("v_or_b32")
def or_(a: U32, b: U32) -> U32:
    return a | b


@valu("v_xor_b32")
def xor(a: U32, b: U32) -> U32:
    return a ^ b


@valu("v_xnor_b32")
def xnor(a: U32, b: U32) -> U32:
    return ~(a ^ b)


@valu("v_or3_b32")
def or3(a: U32, b: U32, c: U32) -> U32:
    return a | b | c


@valu("v_and_or_b32")
def and_or(a: U32, b: U32, c: U32) -> U32:
    return a & b | c


@valu("v_lshl_or_b32")
def shift_or(a: U32, amount: U32, c: U32) -> U32:
    return a << amount | c


@valu("v_bfi_b32")
def blend(mask: U32, if_set: U32, if_clear: U32) -> U32:
    return mask & if_set | ~mask & if_clear


@valu(v_bitop3_b16=U16, accuracy=HIGH_HALF_CLEARED)
@valu(v_bitop3_b32=U32)
def truth_table(alu: Alu, a: Z, b: Z, c: Z) -> Z:
    return _look_up(alu.field("bitop3"), [a, b, c])


def _look_up(table: int, inputs: Sequence[Z]) -> Z:
    """The first input is the index's highest bit."""
    first, *others = inputs
    entries = 1 << len(others)
    low, high = table & (1 << entries) - 1, table >> entries
    if not others:
        return first & -high | ~first & -low
    return _look_up(low, others) ^ first & _look_up(low ^ high, others)


@valu(v_lshlrev_b16=U16, v_lshlrev_b32=U32, v_lshlrev_b64=(U32, U64, U64), v_pk_lshlrev_b16=packed(U16))
def shift_left(amount: Z, value: Z) -> Z:
    return value << amount


@valu(v_lshrrev_b16=U16, v_lshrrev_b32=U32, v_lshrrev_b64=(U32, U64, U64), v_pk_lshrrev_b16=packed(U16))
@valu(v_ashrrev_i16=I16, v_ashrrev_i32=I32, v_ashrrev_i64=(U32, I64, I64), v_pk_ashrrev_i16=packed(I16))
def shift_right(amount: Z, value: Z) -> Z:
    return value >> amount


@valu("v_alignbit_b32")
def align_bits(high: U32, low: U32, amount: Half) -> U32:
    return high << 1 << ~amount | low >> amount


@valu("v_alignbyte_b32")
def align_bytes(high: U32, low: U32, amount: Half) -> U32:
    return align_bits(high, low, amount << 3)


@valu("v_bfm_b32")
def field_mask(width: U32, offset: U32) -> U32:
    return (U32.of(1) << width) - 1 << offset


@valu("v_bfe_u32")
def extract_unsigned(value: U32, offset: U32, width: U32) -> U32:
    return value >> offset & (U32.of(1) << width) - 1


@valu("v_bfe_i32")
def extract_signed(value: I32, offset: U32, width: U32) -> I32:
    size = U32.of(1) << width
    sign = (size >> 1).view(I32)
    return (value >> offset & (size - 1).view(I32) ^ sign) - sign


@valu("v_bfrev_b32")
def reverse(a: U32) -> U32:
    return a.reverse_bits()


@valu("v_bcnt_u32_b32")
def count_ones(a: U32, start: U32) -> U32:
    return a.count_ones() + start


@valu("v_ffbh_u32")
def first_one_from_top(a: U32) -> U32:
    return select(a == 0, -1, a.leading_zeros())


@valu("v_ffbh_i32")
def first_change_from_top(a: I32) -> U32:
    return first_one_from_top((a ^ a >> 31).view(U32))


@valu("v_ffbl_b32")
def first_one_from_bottom(a: U32) -> U32:
    return select(a == 0, -1, a.trailing_zeros())


@valu("v_prng_b32")
def random_step(seed: U32) -> U32:
    return next_random(seed)


@valu("v_perm_b32")
def permute_bytes(alu: Alu, high: U32, low: U32, selectors: U32) -> U32:
    """Selectors 0 to 7 name a byte, 8 to 11 the sign of a 16-bit half, 12 zeros, and any higher one ones."""
    from_8 = _bytes_with_bit(selectors, 3)
    picked = _pick_bytes(high, low, selectors, ~from_8)
    if alu.rules_out(selectors & (from_8 | 0xF0F0F0F0) != from_8 & 0x0C0C0C0C):
        return picked
    signs = _bytes_with_bit(_pick_bytes(high, low, selectors << 1 | _EACH_BYTE, from_8), 7)
    from_13 = _bytes_with_bit((selectors & 0x7F7F7F7F) + (128 - 13) * _EACH_BYTE | selectors, 7)
    return picked | signs & ~_bytes_with_bit(selectors, 2) | from_13


def _bytes_with_bit(word: U32, bit: int) -> U32:
    """Ones in each byte that has the bit, and zeros in the others."""
    flags = word >> bit & _EACH_BYTE
    return (flags << 8) - flags


def _pick_bytes(high: U32, low: U32, indices: U32, wanted: U32) -> U32:
    """Each wanted byte is the one of eight that the low three bits of its index name."""
    result = Variable(U32.of(0, LANES))
    with counting(32, step=8) as bit:  # unrolled, it runs no faster and takes three times as long to compile
        index = indices >> bit
        byte = select(index.bit(2), high, low) >> (index << 3)
        result.set(result.get() | byte << bit & (wanted & U32.of(0xFF) << bit))
    return result.get()

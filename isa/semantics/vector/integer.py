"""Integer arithmetic."""

from __future__ import annotations

from cdna_emu.isa.lanes import I16, I32, I64, U16, U32, U64, Bool, select
from cdna_emu.isa.semantics.vector.alu import Rule
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import I24, U24, U32x2, Z, packed
from cdna_emu.isa.semantics.vector.results import HIGH_HALF_CLEARED

_SATURATES = Rule.SATURATES


@valu(v_add_i16=I16, rules=_SATURATES, accuracy=HIGH_HALF_CLEARED)
@valu(v_add_u16=U16, v_add_u32=U32, v_add_i32=I32, rules=_SATURATES)
@valu(v_pk_add_u16=packed(U16), v_pk_add_i16=packed(I16), rules=_SATURATES)
def add(a: Z, b: Z) -> Z:
    return a + b


@valu(v_sub_i16=I16, rules=_SATURATES, accuracy=HIGH_HALF_CLEARED)
@valu(v_sub_u16=U16, v_sub_u32=U32, v_sub_i32=I32, rules=_SATURATES)
@valu(v_pk_sub_u16=packed(U16), v_pk_sub_i16=packed(I16), rules=_SATURATES)
def subtract(a: Z, b: Z) -> Z:
    return a - b


@valu(v_subrev_u16=U16, v_subrev_u32=U32, rules=_SATURATES)
def subtract_reversed(a: Z, b: Z) -> Z:
    return b - a


@valu("v_add_co_u32", rules=_SATURATES)
def add_carry_out(a: U32, b: U32) -> tuple[U32, Bool]:
    total = a + b
    return total, total < a


@valu("v_sub_co_u32", rules=_SATURATES)
def subtract_borrow_out(a: U32, b: U32) -> tuple[U32, Bool]:
    return a - b, a < b


@valu("v_subrev_co_u32", rules=_SATURATES)
def subtract_reversed_borrow_out(a: U32, b: U32) -> tuple[U32, Bool]:
    return b - a, b < a


@valu("v_addc_co_u32", rules=_SATURATES)
def add_with_carry(a: U32, b: U32, carry: Bool) -> tuple[U32, Bool]:
    partial = a + b
    total = select(carry, partial + 1, partial)
    return total, (partial < a) | (total < partial)


@valu("v_subb_co_u32", rules=_SATURATES)
def subtract_with_borrow(a: U32, b: U32, borrow: Bool) -> tuple[U32, Bool]:
    partial = a - b
    total = select(borrow, partial - 1, partial)
    return total, (a < b) | (total > partial)


@valu("v_subbrev_co_u32", rules=_SATURATES)
def subtract_reversed_with_borrow(a: U32, b: U32, borrow: Bool) -> tuple[U32, Bool]:
    return subtract_with_borrow(b, a, borrow)


@valu("v_add3_u32")
def add3(a: U32, b: U32, c: U32) -> U32:
    return a + b + c


@valu("v_xad_u32")
def xor_add(a: U32, b: U32, c: U32) -> U32:
    return (a ^ b) + c


@valu("v_add_lshl_u32")
def add_shift(a: U32, b: U32, amount: U32) -> U32:
    return a + b << amount


@valu("v_lshl_add_u32")
def shift_add(a: U32, amount: U32, c: U32) -> U32:
    return (a << amount) + c


@valu("v_lshl_add_u64")
def shift_add_64(a: U32x2, amount: U32, c: U32x2) -> U32x2:
    """An amount above 4 counts as 0. It works on halves, as the registers hold them."""
    amount = select(amount & 7 > 4, 0, amount & 7)
    low = (a[0] << amount) + c[0]
    high = (a[1] << amount | a[0] >> 1 >> 31 - amount) + c[1]
    return [low, select(low < c[0], high + 1, high)]


@valu(v_mul_lo_u32=U32)
@valu(v_mul_lo_u16=U16, v_pk_mul_lo_u16=packed(U16), rules=_SATURATES)
@valu(v_mul_u32_u24=(U24, U24, U32), v_mul_i32_i24=(I24, I24, I32), rules=_SATURATES)
def multiply(a: Z, b: Z) -> Z:
    return a * b


@valu(v_mul_hi_u32=U32, v_mul_hi_i32=I32, v_mul_hi_u32_u24=(U24, U24, U32), v_mul_hi_i32_i24=(I24, I24, I32))
def multiply_high(a: Z, b: Z) -> Z:
    return (a.to(U64) * b.to(U64) >> 32).to(type(a))


@valu(v_mad_u16=U16, v_mad_i16=I16, rules=_SATURATES | Rule.KEEPS_REST)
@valu(v_mad_legacy_u16=U16, v_mad_legacy_i16=I16, v_pk_mad_u16=packed(U16), v_pk_mad_i16=packed(I16), rules=_SATURATES)
@valu(v_mad_u32_u24=(U24, U24, U32, U32), v_mad_i32_i24=(I24, I24, I32, I32), rules=_SATURATES)
@valu(v_mad_u32_u16=(U16, U16, U32, U32), v_mad_i32_i16=(I16, I16, I32, I32), rules=_SATURATES)
def multiply_add(a: Z, b: Z, c: Z) -> Z:
    return a.to(type(c)) * b.to(type(c)) + c


@valu("v_mad_u64_u32", rules=_SATURATES)
def multiply_add_unsigned_64(a: U32, b: U32, c: U64) -> tuple[U64, Bool]:
    total = a.to(U64) * b.to(U64) + c
    return total, total < c


@valu("v_mad_i64_i32", rules=_SATURATES)
def multiply_add_signed_64(a: I32, b: I32, c: I64) -> tuple[I64, Bool]:
    """The mask gets bit 64 of the exact sum, which is its sign."""
    product = a.to(I64) * b.to(I64)
    return product + c, product.add_saturating(c) < 0

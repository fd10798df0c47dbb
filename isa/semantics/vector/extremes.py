"""Minimum, maximum and median."""

from __future__ import annotations

from collections.abc import Callable

from cdna_emu.isa.lanes import F32, F64, I16, I32, U16, U32, select
from cdna_emu.isa.lanes.ieee import bits_of, is_signalling, quieted
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import F16, F, Z, packed
from cdna_emu.isa.semantics.vector.results import HIGH_HALF_CLEARED

_FLOAT = Rule.OWN_NANS | Rule.SEES_SIGNALS


@valu(v_min_u16=U16, v_min_i16=I16, v_min_u32=U32, v_min_i32=I32)
@valu(v_pk_min_u16=packed(U16), v_pk_min_i16=packed(I16))
def integer_min(a: Z, b: Z) -> Z:
    return a.min(b)


@valu(v_max_u16=U16, v_max_i16=I16, v_max_u32=U32, v_max_i32=I32)
@valu(v_pk_max_u16=packed(U16), v_pk_max_i16=packed(I16))
def integer_max(a: Z, b: Z) -> Z:
    return a.max(b)


@valu(v_min3_u16=U16, v_min3_i16=I16, accuracy=HIGH_HALF_CLEARED)
@valu(v_min3_u32=U32, v_min3_i32=I32)
def integer_min3(a: Z, b: Z, c: Z) -> Z:
    return a.min(b).min(c)


@valu(v_max3_u16=U16, v_max3_i16=I16, accuracy=HIGH_HALF_CLEARED)
@valu(v_max3_u32=U32, v_max3_i32=I32)
def integer_max3(a: Z, b: Z, c: Z) -> Z:
    return a.max(b).max(c)


@valu(v_med3_u16=U16, v_med3_i16=I16, accuracy=HIGH_HALF_CLEARED)
@valu(v_med3_u32=U32, v_med3_i32=I32)
def integer_median(a: Z, b: Z, c: Z) -> Z:
    return c.clip(a.min(b), a.max(b))


def _smaller(a: F, b: F) -> F:
    """Of two numbers, with -0 below +0. The two orders differ only in the sign of a zero."""
    return (bits_of(a.min(b)) | bits_of(b.min(a))).view(type(a))


def _larger(a: F, b: F) -> F:
    return (bits_of(a.max(b)) & bits_of(b.max(a))).view(type(a))


def _preferring_numbers(alu: Alu, choose: Callable[[F, F], F], a: F, b: F) -> F:
    """A NaN loses to the other operand, except that in IEEE mode a signalling one wins."""
    if alu.rules_out(a.is_nan() | b.is_nan()):
        return choose(a, b)
    result = select(a.is_nan(), b, select(b.is_nan(), a, choose(a, b)))
    if alu.mode.ieee:
        return select(is_signalling(a), quieted(a), select(is_signalling(b), quieted(b), result))
    return result


@valu(v_min_f16=F16, v_min_f32=F32, v_min_f64=F64, v_pk_min_f16=packed(F16), rules=_FLOAT)
def float_min(alu: Alu, a: F, b: F) -> F:
    return _preferring_numbers(alu, _smaller, a, b)


@valu(v_max_f16=F16, v_max_f32=F32, v_max_f64=F64, v_pk_max_f16=packed(F16), rules=_FLOAT)
def float_max(alu: Alu, a: F, b: F) -> F:
    return _preferring_numbers(alu, _larger, a, b)


@valu(v_min3_f16=F16, rules=_FLOAT, accuracy=HIGH_HALF_CLEARED)
@valu(v_min3_f32=F32, rules=_FLOAT)
def float_min3(alu: Alu, a: F, b: F, c: F) -> F:
    return float_min(alu, float_min(alu, a, b), c)


@valu(v_max3_f16=F16, rules=_FLOAT, accuracy=HIGH_HALF_CLEARED)
@valu(v_max3_f32=F32, rules=_FLOAT)
def float_max3(alu: Alu, a: F, b: F, c: F) -> F:
    return float_max(alu, float_max(alu, a, b), c)


@valu(v_med3_f16=F16, rules=_FLOAT, accuracy=HIGH_HALF_CLEARED)
@valu(v_med3_f32=F32, rules=_FLOAT)
def float_median(alu: Alu, a: F, b: F, c: F) -> F:
    """The larger of the two that remain without the first largest; with a NaN, the smallest."""
    largest = a.max(b).max(c)
    median = _larger(select(largest == a, b, a), select((largest == a) | (largest == b), c, b))
    unordered = a.is_nan() | b.is_nan() | c.is_nan()
    return median if alu.rules_out(unordered) else select(unordered, float_min3(alu, a, b, c), median)


def _unless_nan(result: F, a: F, b: F, c: F) -> F:
    return select(a.is_nan() | b.is_nan() | c.is_nan(), float("nan"), result)


@valu(v_minimum3_f32=F32, v_pk_minimum3_f16=packed(F16))
def ieee_minimum3(a: F, b: F, c: F) -> F:
    return _unless_nan(_smaller(_smaller(a, b), c), a, b, c)


@valu(v_maximum3_f32=F32, v_pk_maximum3_f16=packed(F16))
def ieee_maximum3(a: F, b: F, c: F) -> F:
    return _unless_nan(_larger(_larger(a, b), c), a, b, c)

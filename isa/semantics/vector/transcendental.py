"""Reciprocals, roots, exponentials, logarithms and sines.

Hardware's tables are not published, so a result may differ from its own in the last place. Nothing here calls the
host's mathematics library, and so every host gives the same bits.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import factorial, log, tau

from cdna_emu.isa.lanes import F32, F64, I32, I64, U32, U64, ieee, load, select, table
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import F16, F

_ONE_ULP = "within 1 ULP"
_LEGACY = "unconfirmed: within 1 ULP, but the guides do not say how it differs from the plain instruction"
_COARSE = "within 2^29 ULP, which is hardware's own error; the result here is within 2"
_SINES = "unconfirmed: within 1 ULP of the true value, but the guides give no bound for hardware"
_NEAREST = Rule.NEAREST
_FLUSHES = _NEAREST | Rule.FLUSHES
_FLUSHES_SOURCE = _FLUSHES | Rule.KEEPS_OUTPUTS  # no result is a denormal
_OWN_FLUSH = _NEAREST | Rule.KEEPS_DENORMALS
_TWO_OVER_PI_BITS = 1201
# Fits with the least greatest relative error: of 2^x for x from -1/2 to 1/2, and of what log2(1 + x) / x has
# beyond the f32 nearest to log2(e), for 1 + x between the square roots of 1/2 and 2.
_EXP2 = (1.0, 0.6931472, 0.24022648, 0.0555036, 0.009618506, 0.0013390807, 0.00015326458)
_LOG2 = (
    *(2.0170456e-08, -0.7213475, 0.48089793, -0.36067447, 0.28857407, -0.24045824),
    *(0.20507313, -0.17902657, 0.17196175, -0.16848847, 0.09662189),
)


def _polynomial(x: F, coefficients: Sequence[float]) -> F:
    """The constant term comes first."""
    total = x.of(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.fma(x, coefficient)
    return total


@valu(v_rcp_f16=F16, rules=_NEAREST, accuracy=_ONE_ULP)
@valu(v_rcp_f32=F32, v_rcp_iflag_f32=F32, rules=_FLUSHES, accuracy=_ONE_ULP)
@valu(v_rcp_f64=F64, rules=_NEAREST, accuracy=_COARSE)
def reciprocal(a: F) -> F:
    return 1.0 / a


@valu(v_sqrt_f16=F16, rules=_NEAREST, accuracy=_ONE_ULP)
@valu(v_sqrt_f32=F32, rules=_FLUSHES_SOURCE, accuracy=_ONE_ULP)
@valu(v_sqrt_f64=F64, rules=_NEAREST, accuracy=_COARSE)
def square_root(a: F) -> F:
    return a.sqrt()


@valu(v_rsq_f16=F16, rules=_NEAREST, accuracy=_ONE_ULP)
@valu(v_rsq_f32=F32, rules=_FLUSHES_SOURCE, accuracy=_ONE_ULP)
@valu(v_rsq_f64=F64, rules=_NEAREST, accuracy=_COARSE)
def reciprocal_square_root(a: F) -> F:
    return (1.0 / a.to(F64).sqrt()).to(type(a))


@valu("v_exp_f32", rules=_OWN_FLUSH, accuracy=_ONE_ULP)
@valu("v_exp_legacy_f32", rules=_OWN_FLUSH, accuracy=_LEGACY)
def exp2(a: F32) -> F32:
    """A result below the normal range is 0."""
    rounder = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits
    limited = a.min(128.0)
    whole = limited + rounder
    power = _polynomial(limited - (whole - rounder), _EXP2)
    result = (power.view(U32) + (whole.view(U32) << 23)).view(F32)
    return select(a >= -126.0, result, F32.of(0.0).max(a))


@valu("v_exp_f16", rules=_NEAREST, accuracy=_ONE_ULP)
def exp2_f16(a: F16) -> F16:
    """FP16_OVFL has to tell an overflow from infinity, so a finite source must give a finite f32."""
    return exp2(select(a.is_finite(), a.min(17.0), a))


@valu(v_log_f16=(F16, F16), rules=_NEAREST | Rule.OWN_NANS, accuracy=_ONE_ULP)
@valu("v_log_f32", rules=_OWN_FLUSH | Rule.OWN_NANS, accuracy=_ONE_ULP)
@valu("v_log_legacy_f32", rules=_OWN_FLUSH | Rule.OWN_NANS, accuracy=_LEGACY)
def log2(alu: Alu, a: F32) -> F32:
    """A denormal f32 counts as 0."""
    exponent = a.view(I32) - F32.of(0.5**0.5).view(I32) >> 23
    x = (a.view(I32) - (exponent << 23)).view(F32) - 1.0
    result = x.fma(1 / log(2), x * _polynomial(x, _LOG2)) + exponent.to(F32)
    is_special = (a.view(U32) >> 23) - 1 >= 254  # all but the positive normal numbers
    if alu.rules_out(is_special):
        return result
    invalid = select(a.is_nan(), ieee.quieted(a), ieee.default_nan(a))
    return select(is_special, select(abs(a) < 2.0**-126, -ieee.INFINITY, select(a > 0, a, invalid)), result)


def _sine_near_zero(turns: F64) -> F32:
    """For at most a quarter turn either way."""
    series = _polynomial(turns * turns, [(-1) ** (n // 2) * tau**n / factorial(n) for n in range(1, 15, 2)])
    return (turns * series).to(F32)


@valu("v_sin_f32", v_sin_f16=(F16, F16), rules=_NEAREST, accuracy=_SINES)
def sine(turns: F32) -> F32:
    part = select(turns == 0, turns, turns - turns.round_even())
    return _sine_near_zero(select(abs(part) > 0.25, F32.of(0.5).copysign(part) - part, part).to(F64))


@valu("v_cos_f32", v_cos_f16=(F16, F16), rules=_NEAREST, accuracy=_SINES)
def cosine(turns: F32) -> F32:
    return _sine_near_zero(0.25 - abs(turns - turns.round_even()).to(F64))


def _two_over_pi() -> int:
    """Its first bits as an integer, by Machin's formula."""
    one = 1 << _TWO_OVER_PI_BITS + 64

    def arctangent_of_inverse(x: int) -> int:
        return sum((1 if n % 4 == 1 else -1) * (one // (n * x**n)) for n in range(1, _TWO_OVER_PI_BITS // 2, 2))

    pi = 16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239)
    return (2 * one << _TWO_OVER_PI_BITS) // pi


@valu("v_trig_preop_f64", rules=_NEAREST | Rule.OWN_NANS)
def two_over_pi_segment(angle: F64, segment: U32) -> F64:
    """53 bits of 2/pi, starting at the first that matters for reducing so large an angle."""
    exponent = ieee.exponent_field(angle).to(I32)
    skipped = (segment & 31).view(I32) * 53 + (exponent - 1077).max(0)
    digits = table((_two_over_pi() << 53).to_bytes(_TWO_OVER_PI_BITS // 8 + 16, "little"))
    position = (_TWO_OVER_PI_BITS - skipped).max(0)
    window = load(U64, digits + (position >> 3).to(U64)) >> (position & 7) & (1 << 53) - 1
    scale = select(exponent >= 1968, I32.of(128), 0) - 53 - skipped
    lost = (-1074 - scale).clip(0, 53)  # a denormal result is truncated
    return ieee.scaled((window >> lost << lost).view(I64).to(F64), scale)

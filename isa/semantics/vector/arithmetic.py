"""Float arithmetic that IEEE 754 defines exactly, and its legacy relatives."""

from __future__ import annotations

from cdna_emu.isa.formats import FLOAT16, Rounding
from cdna_emu.isa.lanes import F32, F64, I16, I32, U32, Bool, Float, Integer, ieee, select
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import F16, F, Mixed, packed
from cdna_emu.isa.semantics.vector.results import float_code

_ROUNDS = Rule.ROUNDS
_UNFUSED = Rule.ROUNDS | Rule.FLUSHES
_HIGH_HALF_IN_DOUBT = "unconfirmed: the high half is kept, as LLVM has it, where the guides clear it"
_MIX_IN_DOUBT = "unconfirmed: rounds to f32 and then to f16, as the guides have it"
_HALVES_IN_DOUBT = "unconfirmed: neg and abs apply to both halves, and op_sel is ignored"


@valu(v_add_f16=F16, v_add_f32=F32, v_add_f64=F64, v_pk_add_f16=packed(F16), v_pk_add_f32=packed(F32), rules=_ROUNDS)
def add(a: F, b: F) -> F:
    return a + b


@valu(v_sub_f16=F16, v_sub_f32=F32, rules=_ROUNDS)
def subtract(a: F, b: F) -> F:
    return a - b


@valu(v_subrev_f16=F16, v_subrev_f32=F32, rules=_ROUNDS)
def subtract_reversed(a: F, b: F) -> F:
    return b - a


@valu(v_mul_f16=F16, v_mul_f32=F32, v_mul_f64=F64, v_pk_mul_f16=packed(F16), v_pk_mul_f32=packed(F32), rules=_ROUNDS)
def multiply(a: F, b: F) -> F:
    return a * b


@valu("v_mul_legacy_f32", rules=_ROUNDS)
def multiply_legacy(a: F32, b: F32) -> F32:
    """Zero times anything is +0."""
    return select((a == 0) | (b == 0), 0.0, a * b)


@valu(v_fma_f32=F32, v_fmac_f32=F32, v_fmaak_f32=F32, v_fmamk_f32=F32, v_pk_fma_f32=packed(F32), rules=_ROUNDS)
@valu(v_fma_f64=F64, v_fmac_f64=F64, v_fma_mix_f32=(Mixed, Mixed, Mixed, F32), rules=_ROUNDS)
@valu(v_fma_mixlo_f16=(Mixed, Mixed, Mixed, F16), rules=_ROUNDS | Rule.KEEPS_REST, accuracy=_MIX_IN_DOUBT)
@valu(v_fma_mixhi_f16=(Mixed, Mixed, Mixed, F16), rules=_ROUNDS | Rule.HIGH_HALF, accuracy=_MIX_IN_DOUBT)
def fused_multiply_add(a: F, b: F, c: F) -> F:
    return a.fma(b, c)


@valu(v_fma_f16=F16, rules=_ROUNDS | Rule.KEEPS_REST)
@valu(v_fma_legacy_f16=F16, v_pk_fma_f16=packed(F16), rules=_ROUNDS)
@valu(v_pk_fmac_f16=packed(F16), rules=_ROUNDS, accuracy=_HALVES_IN_DOUBT)
def fused_multiply_add_f16(alu: Alu, a: F, b: F, c: F) -> F:
    """The product is exact in f32. An inexact sum is made odd, so that rounding it again to f16 does no harm."""
    product = a * b
    total = product + c
    if alu.rounding is not Rounding.NEAREST_EVEN:
        return total
    share = total - product
    error = (product - (total - share)) + (c - share)
    bits = ieee.bits_of(total)
    truncated = bits + ((bits ^ ieee.bits_of(error)) >> 31)
    return select(abs(error) > 0, (truncated | 1).view(type(a)), total)


@valu("v_mad_f32", "v_mac_f32", "v_madak_f32", "v_madmk_f32", rules=_UNFUSED)
def multiply_then_add(a: F32, b: F32, c: F32) -> F32:
    return ieee.flushed(a * b) + c


@valu("v_mad_legacy_f32", rules=_UNFUSED)
def multiply_then_add_legacy(a: F32, b: F32, c: F32) -> F32:
    return ieee.flushed(multiply_legacy(a, b)) + c


@valu("v_mad_f16", rules=_UNFUSED | Rule.KEEPS_REST)
@valu("v_mac_f16", "v_madak_f16", "v_madmk_f16", rules=_UNFUSED | Rule.KEEPS_REST, accuracy=_HIGH_HALF_IN_DOUBT)
@valu("v_mad_legacy_f16", rules=_UNFUSED)
def multiply_then_add_f16(alu: Alu, a: F16, b: F16, c: F16) -> F16:
    return FLOAT16.decode(float_code(alu, a * b).to(U32)) + c


@valu(v_floor_f16=F16, v_floor_f32=F32, v_floor_f64=F64)
def floor(a: F) -> F:
    return a.floor()


@valu(v_ceil_f16=F16, v_ceil_f32=F32, v_ceil_f64=F64)
def ceiling(a: F) -> F:
    return a.ceil()


@valu(v_trunc_f16=F16, v_trunc_f32=F32, v_trunc_f64=F64)
def truncate(a: F) -> F:
    return a.trunc()


@valu(v_rndne_f16=F16, v_rndne_f32=F32, v_rndne_f64=F64)
def round_to_even(a: F) -> F:
    return a.round_even()


@valu(v_fract_f16=F16, v_fract_f32=F32, v_fract_f64=F64, rules=_ROUNDS)
def fraction(alu: Alu, a: F) -> F:
    below_one = a.of(1 - 2.0 ** -(alu.result.fraction_bits + 1))
    return below_one.min(a - a.floor())


@valu(v_ldexp_f32=F32, v_ldexp_f64=F64, rules=_ROUNDS)
def load_exponent(alu: Alu, a: F, exponent: I32) -> F:
    if alu.rules_out((exponent < 1 - ieee.bias(a)) | (exponent > ieee.bias(a))):
        return a * ieee.power_of_two(exponent, a)
    return ieee.scaled(a, exponent)


@valu("v_ldexp_f16")
def load_exponent_f16(a: F16, exponent: I16) -> F16:
    return a * ieee.power_of_two(exponent.clip(-64, 64), a)


def _split(a: F) -> tuple[F, Integer, Bool]:
    """A significand from 0.5 up to 1, its exponent, and whether `a` has them."""
    tiny = ieee.exponent_field(a) == 0
    normal = select(tiny, a * 2.0**64, a)
    exponent = ieee.exponent_field(normal) - (ieee.bias(a) - 1)
    significand = (ieee.bits_of(normal) - (exponent << ieee.fraction_bits(a))).view(type(a))
    return significand, select(tiny, exponent - 64, exponent), a.is_finite() & (a != a.of(0))


@valu(v_frexp_mant_f16=F16, v_frexp_mant_f32=F32, v_frexp_mant_f64=F64)
def significand_of(a: F) -> F:
    significand, _, ordinary = _split(a)
    return select(ordinary, significand, a)


@valu(v_frexp_exp_i16_f16=(F16, I16), v_frexp_exp_i32_f32=(F32, I32), v_frexp_exp_i32_f64=(F64, I32))
def exponent_of(a: Float) -> I32:
    _, exponent, ordinary = _split(a)
    return select(ordinary, exponent.to(I32), 0)


def _by_major_axis(x: F32, y: F32, z: F32, on_x: F32, on_y: F32, on_z: F32) -> F32:
    return select((abs(z) >= abs(x)) & (abs(z) >= abs(y)), on_z, select(abs(y) >= abs(x), on_y, on_x))


@valu("v_cubeid_f32")
def cube_face(x: F32, y: F32, z: F32) -> F32:
    return _by_major_axis(x, y, z, *(select(axis < 0, F32.of(2 * n + 1), 2 * n) for n, axis in enumerate((x, y, z))))


@valu("v_cubesc_f32", rules=Rule.OWN_NANS)
def cube_s(x: F32, y: F32, z: F32) -> F32:
    return _by_major_axis(x, y, z, select(x < 0, z, -z), x, select(z < 0, -x, x))


@valu("v_cubetc_f32", rules=Rule.OWN_NANS)
def cube_t(x: F32, y: F32, z: F32) -> F32:
    return _by_major_axis(x, y, z, -y, select(y < 0, -z, z), -y)


@valu("v_cubema_f32", rules=_ROUNDS)
def cube_major(x: F32, y: F32, z: F32) -> F32:
    return _by_major_axis(x, y, z, x, y, z) * 2.0

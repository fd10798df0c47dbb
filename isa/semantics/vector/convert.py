"""Conversions among integers and floats of 16 bits or more."""

from __future__ import annotations

from cdna_emu.isa.lanes import F32, F64, I16, I32, U16, U32, Float, Integer, Value, select
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import BF16, F16, BF16x2, F16x2, I8x2, I16x2, U8x2, U8x4, U16x2, Z

_COPY = Rule.OWN_NANS  # every host keeps the sign and the top of the payload
_NORMALIZED = "unconfirmed: the guides do not say how it rounds; here, to nearest even"
_BYTE = "unconfirmed: the guides do not say how it rounds; users report nearest even"


@valu(v_cvt_f32_f16=(F16, F32), v_cvt_f16_f32=(F32, F16), v_cvt_f64_f32=(F32, F64), rules=_COPY)
@valu(v_cvt_f32_bf16=(BF16, F32), rules=_COPY | Rule.KEEPS_DENORMALS)
@valu(v_cvt_f32_f64=(F64, F32), v_cvt_f32_i32=(I32, F32), rules=_COPY | Rule.ROUNDS)
@valu(
    v_cvt_f16_i16=(I16, F16), v_cvt_f16_u16=(U16, F16), v_cvt_f64_i32=(I32, F64), v_cvt_f64_u32=(U32, F64), rules=_COPY
)
@valu(v_cvt_i16_f16=(F16, I16), v_cvt_i32_f32=(F32, I32), v_cvt_i32_f64=(F64, I32))
@valu(v_cvt_u16_f16=(F16, U16), v_cvt_u32_f32=(F32, U32), v_cvt_u32_f64=(F64, U32))
def convert(alu: Alu, a: Value) -> Value:
    """To an integer: toward zero, saturating, and 0 for NaN."""
    return a.to(alu.result.lane)


@valu("v_cvt_f32_u32", rules=_COPY | Rule.ROUNDS)
def unsigned_to_float(alu: Alu, a: U32) -> F32:
    if alu.host_rounding:  # a host without this conversion builds it from steps that only suit nearest even
        return (a >> 16).view(I32).to(F32) * 65536.0 + (a & 0xFFFF).view(I32).to(F32)
    return a.to(F32)


@valu("v_cvt_flr_i32_f32")
def floor_to_integer(a: F32) -> I32:
    return a.floor().to(I32)


@valu("v_cvt_rpi_i32_f32", accuracy="unconfirmed: whether adding the half rounds; here it does not")
def round_half_up_to_integer(a: F32) -> I32:
    whole = a.floor()
    return select(a >= whole + 0.5, a.ceil(), whole).to(I32)


@valu("v_cvt_off_f32_i4", rules=_COPY)
def sixteenths(a: I32) -> F32:
    return a.field(0, 4).to(F32) * 0.0625


def _define_byte_conversion(byte: int) -> None:
    @valu(f"v_cvt_f32_ubyte{byte}", rules=_COPY)
    def byte_to_float(a: U8x4) -> F32:
        return a[byte].view(I32).to(F32)


for _byte in range(4):
    _define_byte_conversion(_byte)


@valu(v_cvt_pk_f16_f32=(F32, F32, F16x2), v_cvt_pk_bf16_f32=(F32, F32, BF16x2), rules=_COPY | Rule.NEAREST)
@valu(v_cvt_pkrtz_f16_f32=(F32, F32, F16x2), rules=_COPY | Rule.TOWARD_ZERO)
def pack_floats(low: F32, high: F32) -> list[F32]:
    return [low, high]


def _fitted(alu: Alu, value: Z) -> Z:
    """Limited to the range of one element of the result."""
    span = 1 << alu.result.bits
    return value.clip(-span // 2, span // 2 - 1) if alu.result.lane.signed else value.clip(0, span - 1)


@valu(v_cvt_pk_u16_u32=(U32, U32, U16x2), v_cvt_pk_i16_i32=(I32, I32, I16x2))
def pack_integers(alu: Alu, low: Z, high: Z) -> list[Z]:
    return [_fitted(alu, low), _fitted(alu, high)]


@valu(v_sat_pk_u8_i16=(I16x2, U8x2))
def pack_bytes(alu: Alu, a: list[I32]) -> list[I32]:
    return [_fitted(alu, half) for half in a]


@valu(v_ashr_pk_i8_i32=(I32, I32, U32, I8x2), v_ashr_pk_u8_i32=(I32, I32, U32, U8x2), rules=Rule.KEEPS_REST)
def shift_and_pack_bytes(alu: Alu, low: I32, high: I32, amount: U32) -> list[I32]:
    return [_fitted(alu, low >> amount), _fitted(alu, high >> amount)]


@valu(v_cvt_norm_i16_f16=(F16, I16), v_cvt_norm_u16_f16=(F16, U16), accuracy=_NORMALIZED)
def normalize(alu: Alu, a: Float) -> Integer:
    """1.0 becomes the largest integer."""
    low, scale = (-1.0, 32767.0) if alu.result.lane.signed else (0.0, 65535.0)
    limited = select(a.is_nan(), 0.0, a).clip(low, 1.0)
    return (limited.to(F64) * scale).round_even().chop(I32)


@valu(v_cvt_pknorm_i16_f16=(F16, F16, I16x2), v_cvt_pknorm_u16_f16=(F16, F16, U16x2), accuracy=_NORMALIZED)
@valu(v_cvt_pknorm_i16_f32=(F32, F32, I16x2), v_cvt_pknorm_u16_f32=(F32, F32, U16x2), accuracy=_NORMALIZED)
def pack_normalized(alu: Alu, low: Float, high: Float) -> list[Integer]:
    return [normalize(alu, low), normalize(alu, high)]


@valu("v_cvt_pk_u8_f32", "v_cvt_pkaccum_u8_f32", accuracy=_BYTE)
def insert_byte(a: F32, position: U32, word: U32) -> U32:
    byte = a.clip(0.0, 255.0).round_even().chop(I32).view(U32)
    return word & ~(U32.of(0xFF) << position * 8) | byte << position * 8

"""Float formats narrower than f32, and their conversion to and from f32 lanes."""

from __future__ import annotations

from enum import IntEnum
from typing import Literal, NamedTuple

from cdna_emu.isa.lanes import F32, I32, U16, U32, Bool, select
from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.targets import Target


class Rounding(IntEnum):
    """As MODE numbers them."""

    NEAREST_EVEN = 0
    UP = 1
    DOWN = 2
    TOWARD_ZERO = 3


class FloatFormat(NamedTuple):
    name: str  # in NumPy or ml_dtypes
    exponent_bits: int
    mantissa_bits: int
    bias: int
    # ieee: infinities and NaNs; fn: only the top code is NaN; fnuz: NaN takes the place of -0; finite: all numbers
    specials: Literal["ieee", "fn", "fnuz", "finite"]

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def sign_bit(self) -> int:
        return 1 << self.bits - 1

    @property
    def largest(self) -> int:
        """The code of the largest finite number."""
        return self.sign_bit - 1 - {"ieee": 1 << self.mantissa_bits, "fn": 1}.get(self.specials, 0)

    def decode(self, code: U32) -> F32:
        """The number in the low bits of `code`, exactly."""
        if self is FLOAT16 and emitter().has_half_conversions:
            return F32.emit("from_half", code.count, code.to(U16))
        if self is BF8:
            return FLOAT16.decode(code << 8)
        if self is BFLOAT16:
            return (code << 16).view(F32)
        magnitude = code & self.sign_bit - 1
        aligned = magnitude << 23 - self.mantissa_bits
        denormal = magnitude.view(I32).to(F32) * 2.0 ** (1 - self.bias - self.mantissa_bits)
        bits = select(magnitude < 1 << self.mantissa_bits, denormal.view(U32), aligned + (127 - self.bias << 23))
        if self.specials == "ieee":
            quiet = select(magnitude > self.largest + 1, U32.of(0x7FC00000), 0x7F800000)
            bits = select(magnitude > self.largest, aligned | quiet, bits)
        elif self.specials == "fn":
            bits = select(magnitude > self.largest, 0x7FC00000, bits)
        elif self.specials == "fnuz":
            bits = select(code & 2 * self.sign_bit - 1 == self.sign_bit, 0x7FC00000, bits)
        return (bits | (code & self.sign_bit) << 32 - self.bits).view(F32)

    def encode(self, value: F32, rounding: Rounding | U32 = Rounding.NEAREST_EVEN, saturate: bool = False) -> U32:
        """The code for `value`. `saturate` stops finite numbers at the largest, and for eight bits infinities too.

        A lane value for `rounding` is stochastic: it is added to the dropped bits, both as fractions of 2^32.
        """
        nearest = rounding is Rounding.NEAREST_EVEN
        bits = value.view(U32)
        if self is FLOAT16 and (nearest or rounding is Rounding.TOWARD_ZERO) and emitter().has_half_conversions:
            return _half_by_host(value, truncate=not nearest, saturate=saturate)
        if self is BFLOAT16 and nearest and not saturate:
            return select(value.is_nan(), bits | 1 << 22, self._with_nearest_carry(bits)) >> 16
        negative, magnitude = bits.view(I32) < 0, bits & 0x7FFFFFFF
        code = self._nearest(magnitude) if nearest else self._round(magnitude, negative, rounding)
        code = code.min(self._ceiling(magnitude, negative, rounding, saturate))
        if self.specials == "ieee":
            payload = magnitude.field(23 - self.mantissa_bits, self.mantissa_bits) | 1 << self.mantissa_bits - 1
            code = select(value.is_nan(), payload | self.largest + 1, code)
        signed = code | bits >> 32 - self.bits & self.sign_bit
        return select(code == 0, 0, signed) if self.specials == "fnuz" else signed

    def _ceiling(self, magnitude: U32, negative: Bool, rounding: Rounding | U32, saturate: bool) -> U32:
        """The code for what is too large: the largest number, or the infinity or NaN that follows it."""
        largest, beyond = U32.of(self.largest), U32.of(self.largest + 1)
        if self.specials == "finite":
            return largest
        if saturate or rounding is Rounding.TOWARD_ZERO:
            return select(magnitude < 0x7F800000 + (saturate and self.bits == 8), largest, beyond)
        if rounding is Rounding.UP or rounding is Rounding.DOWN:
            inward = negative if rounding is Rounding.UP else ~negative
            return select(inward & (magnitude < 0x7F800000), largest, beyond)
        return beyond

    def _with_nearest_carry(self, bits: U32) -> U32:
        """The bits of an f32, changed so that cutting the mantissa short rounds it to nearest even."""
        dropped = 23 - self.mantissa_bits
        return bits + (bits >> dropped & 1) + ((1 << dropped - 1) - 1)

    def _nearest(self, magnitude: U32) -> U32:
        """A quicker `_round`. Adding a number whose last place is the smallest denormal makes the host round."""
        normal = self._with_nearest_carry(magnitude) - (127 - self.bias << 23) >> 23 - self.mantissa_bits
        rounder = F32.of(2.0 ** (24 - self.bias - self.mantissa_bits))
        denormal = (magnitude.view(F32) + rounder).view(U32) - rounder.view(U32)
        return select(magnitude < 128 - self.bias << 23, denormal, normal)

    def _round(self, magnitude: U32, negative: Bool, rounding: Rounding | U32) -> U32:
        """The code of a magnitude, as if the exponent had no upper limit."""
        exponent = (magnitude >> 23).max(1)
        significand = magnitude - (exponent - 1 << 23)
        smallest_normal = 128 - self.bias
        shift = U32.of(smallest_normal).sub_saturating(exponent) + (23 - self.mantissa_bits)
        code = (exponent.sub_saturating(smallest_normal) << self.mantissa_bits) + (significand >> shift.min(31))
        dropped = select(shift < 32, significand << 32 - shift, significand >> (shift - 32).min(31))
        if isinstance(rounding, U32):
            up = dropped + rounding < dropped
        elif rounding is Rounding.TOWARD_ZERO:
            return code
        else:
            inexact = (dropped != 0) | ((shift >= 32) & (significand != 0))
            up = inexact & (negative if rounding is Rounding.DOWN else ~negative)
        return code + up.to(U32)


def _half_by_host(value: F32, truncate: bool, saturate: bool) -> U32:
    """The host rounds to nearest even, so any other result is first made exact."""
    if truncate or saturate:
        limited = value.clip(-65504.0, 65504.0)
        if truncate:
            limited = (((limited * 2.0**24).trunc() * 2.0**-24).view(U32) & -1 << 13).view(F32)
        value = select(value.is_finite(), limited, value)
    return U16.emit("to_half", value.count, value).to(U32)


FLOAT16 = FloatFormat("float16", 5, 10, 15, "ieee")
BFLOAT16 = FloatFormat("bfloat16", 8, 7, 127, "ieee")
FP8 = FloatFormat("float8_e4m3fn", 4, 3, 7, "fn")
BF8 = FloatFormat("float8_e5m2", 5, 2, 15, "ieee")
FP8_FNUZ = FloatFormat("float8_e4m3fnuz", 4, 3, 8, "fnuz")
BF8_FNUZ = FloatFormat("float8_e5m2fnuz", 5, 2, 16, "fnuz")
FP6 = FloatFormat("float6_e2m3fn", 2, 3, 1, "finite")
BF6 = FloatFormat("float6_e3m2fn", 3, 2, 3, "finite")
FP4 = FloatFormat("float4_e2m1fn", 2, 1, 1, "finite")
FORMATS = {format.name: format for format in (FLOAT16, BFLOAT16, FP8, BF8, FP8_FNUZ, BF8_FNUZ, FP6, BF6, FP4)}


def eight_bit_formats(target: Target) -> tuple[FloatFormat, FloatFormat]:
    """What the target means by fp8 and by bf8."""
    return (FP8, BF8) if target.generation >= 4 else (FP8_FNUZ, BF8_FNUZ)

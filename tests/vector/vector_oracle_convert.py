"""Expectations for conversions. Rounding to the result's type is left to the code that applies an oracle."""

import math
from fractions import Fraction
from functools import partial

from vector_numbers import NAN, NEAREST, TOWARD_ZERO, parse_type, times_power_of_two
from vector_oracle import expect
from vector_oracle_float import KEPT

WIDE = ("f32", "f16", "bf16")


def same(a):
    return a


def listed(*numbers):
    return list(numbers)


def to_integer(a, result, rounding=math.trunc, scale=1, low=-math.inf):
    if a != a:
        return 0
    return parse_type(result).element.saturate(rounding(Fraction(min(max(a, low, -1e30), 1e30)) * scale))


for pair in ["f32_f16", "f16_f32", "f64_f32", "f32_f64"]:
    expect(f"cvt_{pair}", pair.replace("_", " <- "), same)
for pair in ["f16_i16", "f16_u16", "f32_i32", "f32_u32", "f64_i32", "f64_u32"]:
    expect(f"cvt_{pair}", pair.replace("_", " <- "), float)
for pair in ["i16_f16", "u16_f16", "i32_f32", "u32_f32", "i32_f64", "u32_f64"]:
    expect(f"cvt_{pair}", pair.replace("_", " <- "), partial(to_integer, result=pair[:3]))
for byte in range(4):
    expect(f"cvt_f32_ubyte{byte}", "f32 <- u8x4", lambda a, byte=byte: float(a[byte]))
expect("cvt_f32_bf16", "f32 <- bf16", same, denormals=KEPT)
expect("cvt_off_f32_i4", "f32 <- u32", lambda a: ((a + 8) % 16 - 8) / 16)
expect("cvt_flr_i32_f32", "i32 <- f32", lambda a: to_integer(a, "i32", math.floor))
expect("cvt_rpi_i32_f32", "i32 <- f32", lambda a: to_integer(a, "i32", lambda x: math.floor(x + Fraction(1, 2))))
expect("pack_b32_f16", "f16x2 <- f16 f16", listed)
expect("cvt_pk_f16_f32", "f16x2 <- f32 f32", listed, rounding=NEAREST)
expect("cvt_pk_bf16_f32", "bf16x2 <- f32 f32", listed, rounding=NEAREST)
expect("cvt_pkrtz_f16_f32", "f16x2 <- f32 f32", listed, rounding=TOWARD_ZERO)


def normalized(result, scale):
    one = partial(to_integer, result=result, rounding=round, scale=scale, low=-1)
    expect(f"cvt_norm_{result}_f16", f"{result} <- f16", one)
    expect(f"cvt_pknorm_{result}_f16 cvt_pknorm_{result}_f32", f"{result}x2 <- $ $", lambda a, b: [one(a), one(b)])


normalized("i16", 32767)
normalized("u16", 65535)


def insert_byte(a, position, word):
    return [to_integer(a, "u8", round) if n == position % 4 else byte for n, byte in enumerate(word)]


expect("cvt_pk_u8_f32", "u8x4 <- f32 u32 u8x4", insert_byte)
expect("cvt_pkaccum_u8_f32", "u8x4 <- f32 u32 u8x4", insert_byte, accumulates=True)


def scaled(numbers, scale, direction):
    """The scale is an f32 of which only the exponent counts."""
    if isinstance(numbers, list):
        return [scaled(number, scale, direction) for number in numbers]
    exponent = scale >> 23 & 255
    return NAN if exponent == 255 else times_power_of_two(numbers, direction * (exponent - 127))


def up(numbers, scale):
    return scaled(numbers, scale, 1)


def down(numbers, *seed_and_scale):
    return scaled(numbers, seed_and_scale[-1], -1)


def interleaved_down(even, odd, scale):
    return down([number for pair in zip(even, odd, strict=True) for number in pair], scale)


def small(name, signature, function, **options):
    expect(f"cvt_{name}", signature, function, rounding=NEAREST, keeps_rest=True, **options)


for narrow in ("fp8", "bf8"):
    small(f"f32_{narrow}", f"f32 <- {narrow}", same)
    small(f"pk_f32_{narrow}", f"f32x2 <- {narrow}x2", same)
    small(f"pk_{narrow}_f32", f"{narrow}x2 <- f32 f32", listed)
    for wide in WIDE:
        small(f"scalef32_sr_{narrow}_{wide}", f"{narrow} <- {wide} u32 scale", down, seed=1)
    for wide in ("f32", "f16"):
        small(f"scalef32_{wide}_{narrow}", f"{wide} <- {narrow} scale", up)
for narrow in ("fp8", "bf8", "f16", "bf16"):
    small(f"sr_{narrow}_f32", f"{narrow} <- f32 u32", lambda a, seed: a, seed=1)
for narrow in ("fp8", "bf8", "fp4"):
    small(f"scalef32_pk_{narrow}_f32", f"{narrow}x2 <- f32 f32 scale", lambda a, b, scale: down([a, b], scale))
    for wide in WIDE:
        small(f"scalef32_pk_{wide}_{narrow}", f"{wide}x2 <- {narrow}x2 scale", up)
    for wide in ("f16", "bf16"):
        small(f"scalef32_pk_{narrow}_{wide}", f"{narrow}x2 <- {wide}x2 scale", down)
for wide in WIDE:
    small(f"scalef32_sr_pk_fp4_{wide}", f"fp4x2 <- {wide}x2 u32 scale", down, seed=1)
for narrow in ("fp6", "bf6"):
    small(f"scalef32_2xpk16_{narrow}_f32", f"{narrow}x32 <- f32x16 f32x16 scale", interleaved_down)
    for wide in WIDE:
        small(f"scalef32_pk32_{wide}_{narrow}", f"{wide}x32 <- {narrow}x32 scale", up)
        small(f"scalef32_sr_pk32_{narrow}_{wide}", f"{narrow}x32 <- {wide}x32 u32 scale", down, seed=1)
    for wide in ("f16", "bf16"):
        small(f"scalef32_pk32_{narrow}_{wide}", f"{narrow}x32 <- {wide}x32 scale", down)

"""Dot products, sums of absolute differences and byte averages."""

from __future__ import annotations

from collections.abc import Sequence

from cdna_emu.isa.lanes import F32, I32, U32, select
from cdna_emu.isa.lanes.ieee import flushed
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.framework import valu
from cdna_emu.isa.semantics.vector.kinds import (
    BF16x2,
    F16x2,
    I4x8,
    I8x4,
    I16x2,
    U4x8,
    U8x4,
    U8x8,
    U16x2,
    U16x4,
    U32x4,
    Z,
)
from cdna_emu.isa.targets import GFX90A

_SATURATES = Rule.SATURATES
_FLOAT = Rule.FLUSHES | Rule.NEAREST
_SUMS = "unconfirmed: each addition rounds to f32, as the guides have it"


@valu(v_dot2_i32_i16=(I16x2, I16x2, I32, I32), v_dot2c_i32_i16=(I16x2, I16x2, I32, I32), rules=_SATURATES)
@valu(v_dot4_i32_i8=(I8x4, I8x4, I32, I32), v_dot4c_i32_i8=(I8x4, I8x4, I32, I32), rules=_SATURATES)
@valu(v_dot8_i32_i4=(I4x8, I4x8, I32, I32), v_dot8c_i32_i4=(I4x8, I4x8, I32, I32), rules=_SATURATES)
@valu(v_dot2_u32_u16=(U16x2, U16x2, U32, U32), v_dot4_u32_u8=(U8x4, U8x4, U32, U32), rules=_SATURATES)
@valu(v_dot8_u32_u4=(U4x8, U4x8, U32, U32), rules=_SATURATES)
def integer_dot(a: list[Z], b: list[Z], total: Z) -> Z:
    return sum((x * y for x, y in zip(a, b, strict=True)), total)


@valu("v_dot2_f32_bf16", rules=_FLOAT, accuracy=_SUMS)
def float_dot_then_add(a: BF16x2, b: BF16x2, total: F32) -> F32:
    return a[0] * b[0] + a[1] * b[1] + total


@valu("v_dot2c_f32_bf16", rules=_FLOAT | Rule.ABS_IS_NEG_HI, accuracy=_SUMS)
def float_dot(a: BF16x2, b: BF16x2, total: F32) -> F32:
    return total + a[0] * b[0] + a[1] * b[1]


@valu("v_dot2_f32_f16", "v_dot2c_f32_f16", rules=_FLOAT | Rule.KEEPS_INPUTS, accuracy=_SUMS)
def half_dot(alu: Alu, a: F16x2, b: F16x2, total: F32) -> F32:
    """The guides flush f16 denormals on every target, but LLVM's developers measured that only gfx90a does."""
    if alu.shape.target is GFX90A:
        a, b = ([flushed(half, alu.sources[0].smallest_normal) for half in pair] for pair in (a, b))
    return float_dot(a, b, flushed(total))


@valu("v_sad_u32", rules=_SATURATES)
def add_difference(a: U32, b: U32, total: U32) -> U32:
    return total + (a.max(b) - a.min(b))


@valu(v_sad_u8=(U8x4, U8x4, U32, U32), v_sad_u16=(U16x2, U16x2, U32, U32), rules=_SATURATES)
def add_differences(a: list[U32], b: list[U32], total: U32) -> U32:
    for x, y in zip(a, b, strict=True):
        total = add_difference(x, y, total)
    return total


@valu("v_sad_hi_u8", rules=_SATURATES)
def add_differences_high(a: U8x4, b: U8x4, total: U32) -> U32:
    return total + (add_differences(a, b, total.of(0)) << 16)


@valu("v_msad_u8", rules=_SATURATES)
def add_masked_differences(a: U8x4, reference: U8x4, total: U32) -> U32:
    """Bytes whose reference is 0 do not count."""
    return add_differences([select(y == 0, 0, x) for x, y in zip(a, reference, strict=True)], reference, total)


def _windows(a: Sequence[U32]) -> list[list[U32]]:
    return [list(a[start : start + 4]) for start in range(4)]


@valu("v_qsad_pk_u16_u8", rules=_SATURATES)
def add_sliding_differences(a: U8x8, reference: U8x4, totals: U16x4) -> U16x4:
    return [add_differences(window, reference, total) for window, total in zip(_windows(a), totals, strict=True)]


@valu(v_mqsad_pk_u16_u8=(U8x8, U8x4, U16x4, U16x4), v_mqsad_u32_u8=(U8x8, U8x4, U32x4, U32x4), rules=_SATURATES)
def add_sliding_masked_differences(a: list[U32], reference: list[U32], totals: list[U32]) -> list[U32]:
    return [add_masked_differences(window, reference, total) for window, total in zip(_windows(a), totals, strict=True)]


@valu("v_lerp_u8")
def average_bytes(a: U8x4, b: U8x4, rounds_up: U8x4) -> U8x4:
    return [x + y + (up & 1) >> 1 for x, y, up in zip(a, b, rounds_up, strict=True)]

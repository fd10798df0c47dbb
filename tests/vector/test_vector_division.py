"""The sequences that LLVM emits for division give the IEEE result."""

import numpy as np
import pytest
from vector_harness import bits_of, numbers_of, run
from vector_numbers import DEFAULT_MODE, Mode

SINGLE = """
    v_div_scale_f32 v12, s[12:13], v10, v10, v8
    v_rcp_f32 v14, v12
    v_div_scale_f32 v16, vcc, v8, v10, v8
    {keep_denormals}
    v_fma_f32 v18, -v12, v14, 1.0
    v_fmac_f32 v14, v18, v14
    v_mul_f32 v18, v16, v14
    v_fma_f32 v20, -v12, v18, v16
    v_fmac_f32 v18, v20, v14
    v_fma_f32 v12, -v12, v18, v16
    {restore}
    v_div_fmas_f32 v12, v12, v14, v18
    v_div_fixup_f32 v8, v12, v10, v8
"""
DOUBLE = """
    v_div_scale_f64 v[12:13], s[12:13], v[10:11], v[10:11], v[8:9]
    v_rcp_f64 v[14:15], v[12:13]
    v_div_scale_f64 v[16:17], vcc, v[8:9], v[10:11], v[8:9]
    v_fma_f64 v[18:19], -v[12:13], v[14:15], 1.0
    v_fmac_f64 v[14:15], v[14:15], v[18:19]
    v_fma_f64 v[18:19], -v[12:13], v[14:15], 1.0
    v_fmac_f64 v[14:15], v[14:15], v[18:19]
    v_mul_f64 v[18:19], v[16:17], v[14:15]
    v_fma_f64 v[12:13], -v[12:13], v[18:19], v[16:17]
    v_div_fmas_f64 v[12:13], v[12:13], v[14:15], v[18:19]
    v_div_fixup_f64 v[8:9], v[12:13], v[10:11], v[8:9]
"""


def operands(dtype, count, seed=0):
    """Any bits, ordinary numbers, all pairs of edges, and pairs whose quotient is near an end of the range."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    anything = random.integers(0, 256, 2 * count * info.bits // 8, np.uint8).view(dtype).reshape(2, count)
    ordinary = random.normal(size=(2, count)).astype(dtype)
    edges = np.array([0, info.smallest_subnormal, info.smallest_normal, 1, 3, info.max, np.inf, np.nan], dtype)
    pairs = np.reshape(np.meshgrid(np.r_[edges, -edges], np.r_[edges, -edges]), (2, -1))
    lowest = info.minexp - info.nmant
    gaps = np.where(random.random(count) < 0.8, random.integers(lowest - 3, info.minexp + 3, count), info.maxexp)
    below = random.integers(np.maximum(lowest, lowest - gaps), np.minimum(info.maxexp, info.maxexp - gaps))
    few_bits = random.integers(1, 16, (2, count)) / 8
    significands = np.where(random.random((2, count)) < 0.5, few_bits, 1 + random.random((2, count))).astype(dtype)
    return np.hstack([anything, ordinary, pairs, np.ldexp(significands, [below + gaps, below])])


def divide(text, numerators, denominators, mode=DEFAULT_MODE):
    dtype = numerators.dtype
    results = ("v8", "v9")[: dtype.itemsize // 4]
    registers = dict(zip(results, bits_of(numerators, dtype), strict=True))
    registers |= zip(("v10", "v11"), bits_of(denominators, dtype), strict=False)
    after = run(text, registers, mode=mode)
    return numbers_of([after[name] for name in results], dtype)


def assert_same(found, wanted):
    np.testing.assert_array_equal(found, wanted)
    np.testing.assert_array_equal(np.signbit(found) & (found == 0), np.signbit(wanted) & (wanted == 0))


@pytest.mark.parametrize(
    ("dtype", "text"),
    [(np.float32, SINGLE.format(keep_denormals="", restore="")), (np.float64, DOUBLE)],
    ids=["f32", "f64"],
)
def test_division(dtype, text):
    with np.errstate(all="ignore"):
        numerators, denominators = operands(dtype, 1 << 16)
        assert_same(divide(text, numerators, denominators), numerators / denominators)


def test_division_with_denormals_flushed():
    def flushed(numbers):
        return np.where(abs(numbers) < 2.0**-126, np.copysign(np.float32(0), numbers), numbers)

    setting = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), "
    text = SINGLE.format(keep_denormals=setting + "3", restore=setting + "0")
    with np.errstate(all="ignore"):
        numerators, denominators = operands(np.float32, 1 << 16)
        found = divide(text, numerators, denominators, Mode(denormals_f32=0))
        assert_same(found, flushed(flushed(numerators) / flushed(denominators)))

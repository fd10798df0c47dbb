"""docs/matrix-arithmetic.md in NumPy and exact Python numbers. It shares no code with the emulator's arithmetic.

Functions take the factors of each result along the last axis, as float64.
"""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np


def dtype_of(kind):
    name = "float32" if kind.name == "xf32" else kind.name
    return np.dtype(getattr(ml_dtypes, name, name))


def expected(op, a, b, c, scale_a=None, scale_b=None, kept=None):
    """D for [block, row, column] inputs. `kept` has the dense k of each value that a sparse A stores."""
    with np.errstate(all="ignore"):
        if op.a_type.name == "xf32":
            a, b = ((x.view(np.uint32) & 0xFFFFE000).view(np.float32) for x in (a, b))
        x, y = np.broadcast_arrays(a.astype(float)[:, :, None, :], b.astype(float).transpose(0, 2, 1)[:, None])
        if op.sparse:
            x, y = (np.take_along_axis(factor, kept[:, :, None, :], axis=-1) for factor in (x, y))
        if op.a_type.name == "int8":
            return ((x * y).sum(axis=-1).astype(np.int64) + c).astype(np.int32)
        if op.a_type.name in ("float32", "float64"):
            d = fused_chain(x, y, c)
        elif op.target.name == "gfx950":
            d = block_sums(op, x, y, c, scale_a, scale_b)
        else:
            d = {"gfx908": exact_steps, "gfx90a": flushed_pairs, "gfx942": aligned_steps}[op.target.name](op, x, y, c)
        return np.where(np.isnan(d), -abs(d.dtype.type("nan")), d)


def _rounded_once(*terms):
    """The exact sum as a float64 that rounds to the right float32: a false tie is moved off."""
    if not all(map(math.isfinite, terms)):
        return sum(terms)
    nearest = math.fsum(terms)
    rest = math.fsum([*terms, -nearest])
    is_even = math.frexp(nearest)[0] * 2**52 % 1 == 0
    if rest and is_even:
        return math.nextafter(nearest, math.copysign(math.inf, rest))
    return nearest or (-0.0 if all(math.copysign(1, term) < 0 for term in terms) else 0.0)


def sum_to_f32(*terms):
    return np.frompyfunc(_rounded_once, len(terms), 1)(*terms).astype(float).astype(np.float32)


def _fma64(x, y, c):
    if not (math.isfinite(x) and math.isfinite(y)) or x == 0 or y == 0:
        return x * y + c
    if not math.isfinite(c):
        return c
    exact = Fraction(x) * Fraction(y) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def fused_chain(x, y, c):
    for k in range(x.shape[-1]):
        if c.dtype == np.float64:
            c = np.frompyfunc(_fma64, 3, 1)(x[..., k], y[..., k], c).astype(float)
        else:
            c = sum_to_f32(x[..., k] * y[..., k], c.astype(float))
    return c


def _steps(array, length):
    return np.split(array, max(array.shape[-1] // length, 1), axis=-1)


def _older_step_length(op):
    return 2 if op.a_type.name == "bfloat16" and not op.name.endswith("_1k") else 4


def exact_steps(op, x, y, c):
    for products in _steps(x * y, _older_step_length(op)):
        c = sum_to_f32(0.0, c.astype(float), *np.moveaxis(products, -1, 0))
    return c


def flushed_pairs(op, x, y, c):
    def flush(value):
        value = value.astype(np.float32)
        return np.where(abs(value) < 2.0**-126, np.copysign(np.float32(0), value), value)

    smallest = float(ml_dtypes.finfo(dtype_of(op.a_type)).smallest_normal)
    x, y = (np.where(abs(factor) < smallest, 0, factor) for factor in (x, y))
    c = np.where(abs(c) < 2.0**-126, np.float32(0), c)
    for p in _steps(flush(x * y), _older_step_length(op)):
        total = flush(p[..., 0] + p[..., 1])
        if p.shape[-1] == 4:
            total = flush(total + flush(p[..., 2] + p[..., 3]))
        c = flush(c + total)
    return c


def _exponent(value, dtype):
    least = ml_dtypes.finfo(dtype).minexp
    return np.where(value == 0, least, np.maximum(np.frexp(value)[1] - 1, least))


def _down(value, exponent):
    return np.ldexp(np.floor(np.ldexp(value, -exponent)), exponent)


def aligned_steps(op, x, y, c):
    groups = 2 if op.a_type.bits == 8 else 1
    length = {8: 16, 16: 8, 32: 4}[op.a_type.bits]
    all_products = np.where(abs(x * y) >= 2.0**128, x * y * np.inf, x * y)
    all_exponents = _exponent(x, dtype_of(op.a_type)) + _exponent(y, dtype_of(op.b_type))
    all_exponents[all_products == 0] = -500
    for products, exponents in zip(_steps(all_products, length), _steps(all_exponents, length), strict=True):
        largest, total = exponents.max(axis=-1), 0.0
        for group in range(groups):
            unit = exponents[..., group::groups].max(axis=-1, keepdims=True) - 24
            cut = np.ldexp(np.trunc(np.ldexp(products[..., group::groups], -unit)), unit)
            total = total + _down(cut.sum(axis=-1), largest - 24)
        c = c.astype(float)
        top = np.maximum(largest, _exponent(c, np.float32))
        if groups == 2:
            c = np.where(np.isfinite(c) & (_exponent(c, np.float32) < top - 25), 0, c)
        result = _down(total, top - 32) + _down(c, top - 24) + 0.0
        c = _down(result, _exponent(result, np.float32) - 31).astype(np.float32)
    return c


def block_sums(op, x, y, c, scale_a, scale_b):
    total = c.astype(float)
    for run, products in enumerate(_steps(x * y, 32)):
        part = np.zeros_like(c)
        for product in np.moveaxis(products, -1, 0):
            is_exact = np.array_equal(product.astype(np.float32), product, equal_nan=True)
            part = part + product.astype(np.float32) if is_exact else sum_to_f32(part.astype(float), product)
        scale = scale_a.astype(float)[:, :, run, None] * scale_b.astype(float)[:, None, run] if op.scaled else 1.0
        total = total + part.astype(float) * scale
    return total.astype(np.float32)

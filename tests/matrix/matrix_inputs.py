"""Seeded inputs for any matrix instruction, of kinds that each stress one part of the arithmetic."""

import zlib

import ml_dtypes
import numpy as np
from matrix_model import dtype_of

from cdna_emu.isa.matrix.catalog import matrix_ops
from cdna_emu.isa.targets import TARGETS

ALL_OPS = [op for target in TARGETS for op in matrix_ops(target).values()]
KINDS = ("normal", "spread", "ties", "cancel", "probabilities", "tiny", "huge", "special", "bits")


def label(op):
    return f"{op.target}-{op.name}"


def _spread(rng, shape, low, high, fraction_bits=52):
    """Either sign, with exponents from `low` up to `high`."""
    significand = 1 + rng.integers(1 << fraction_bits, size=shape) / 2**fraction_bits
    return np.ldexp(significand * rng.choice([-1, 1], shape), rng.integers(low, high, shape, endpoint=True))


def _random_bits(rng, shape, kind):
    dtype = dtype_of(kind)
    return rng.integers((1 << kind.bits) - 1, size=shape, dtype=f"u{dtype.itemsize}", endpoint=True).view(dtype)


def _matrix(rng, shape, element, kind, is_addend):
    if kind == "bits" or element.name.startswith("int"):
        return _random_bits(rng, shape, element)
    info = ml_dtypes.finfo(dtype_of(element))
    lowest, highest = info.minexp - info.nmant, info.maxexp - 1
    values = rng.standard_normal(shape)
    if kind == "spread":
        values = _spread(rng, shape, *((-60, 60) if is_addend else (max(lowest, -24), min(highest, 15))))
    elif kind == "ties":  # few bits, far apart: sums land on or just beside the middle of two f32 numbers
        values = _spread(rng, shape, *((-4, 12) if is_addend else (max(lowest, -16), 2)), fraction_bits=1)
        values *= rng.random(shape) < 0.7
    elif kind == "probabilities":
        values = np.exp(-abs(values) * rng.choice([4, 12, 40])) * (rng.random(shape) < 0.5)
    elif kind == "tiny":
        values = _spread(rng, shape, lowest - 2, info.minexp + 2) if is_addend or rng.random() < 0.7 else values
    elif kind == "huge":
        values = _spread(rng, shape, highest - 2 if is_addend else highest // 2 - 2, highest // (2 - is_addend))
    values = values.clip(-float(info.max), float(info.max))
    if kind == "special":
        edges = [np.inf, -np.inf, np.nan, 0.0, -0.0, float(info.max), float(info.smallest_subnormal)]
        values = np.where(rng.random(shape) < 0.03, rng.choice(edges, shape), values)
    with np.errstate(all="ignore"):
        return values.astype(dtype_of(element))


def make_inputs(op, kind, seed=0):
    """The arguments of `matrix_model.expected`. A sparse A is dense, and `kept` has the k of its stored values."""
    rng = np.random.default_rng([zlib.crc32(f"{label(op)} {kind}".encode()), seed])
    a = _matrix(rng, (op.blocks, op.m, op.k), op.a_type, kind, False)
    b = _matrix(rng, (op.blocks, op.k, op.n), op.b_type, kind, False)
    c = _matrix(rng, (op.blocks, op.m, op.n), op.d_type, kind, True)
    inputs = {"a": a, "b": b, "c": c}
    if op.sparse:
        pairs = np.sort(rng.random((1, op.m, op.k // 4, 4)).argsort(axis=-1)[..., :2], axis=-1)
        inputs["kept"] = (pairs + np.arange(0, op.k, 4)[:, None]).reshape(1, op.m, -1)
        inputs["a"] = np.zeros_like(a)
        np.put_along_axis(inputs["a"], inputs["kept"], np.take_along_axis(a, inputs["kept"], axis=-1), axis=-1)
    if kind == "cancel" and c.dtype != np.int32:
        inputs["c"] = (-inputs["a"].astype(float) @ b.astype(float)).astype(c.dtype)
    if op.scaled:
        codes = (0, 255) if kind in ("bits", "special", "spread") else (120, 134)
        for name, shape in (("scale_a", (1, op.m, op.k // 32)), ("scale_b", (1, op.k // 32, op.n))):
            inputs[name] = rng.integers(*codes, shape, np.uint8, endpoint=True).view(ml_dtypes.float8_e8m0fnu)
    return inputs


def assert_same_bits(got, want, context=""):
    assert got.dtype == want.dtype
    bits = f"u{want.itemsize}"
    np.testing.assert_array_equal(got.view(bits), want.view(bits), err_msg=context)

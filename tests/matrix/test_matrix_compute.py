"""`mfma.compute` against the model, on inputs that reach every branch of the arithmetic."""

import itertools
import os
import platform
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from matrix_inputs import ALL_OPS, KINDS, assert_same_bits, label, make_inputs
from matrix_model import dtype_of, expected

from cdna_emu import mfma
from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix.catalog import FORMATS, find_matrix_op

SCALED = "v_mfma_scale_f32_16x16x128_f8f6f4"


def stored_by_compute(a):
    """The k of each group's non-zeros, made up to two with its first zeros."""
    with np.errstate(invalid="ignore"):
        groups = enumerate((a.astype(float) == 0).reshape(-1, 4).tolist())
    kept = [4 * n + k for n, is_zero in groups for k in sorted(sorted(range(4), key=is_zero.__getitem__)[:2])]
    return np.reshape(kept, (*a.shape[:2], -1)) % a.shape[2]


def check(op, kinds=KINDS, seeds=1):
    for kind, seed in itertools.product(kinds, range(seeds)):
        inputs = make_inputs(op, kind, seed)
        if op.sparse:
            inputs["kept"] = stored_by_compute(inputs["a"])
        want = expected(op, **inputs)
        inputs.pop("kept", None)
        assert_same_bits(mfma.compute(op.name, target=op.target, **inputs), want, f"{label(op)} {kind} {seed}")


def one_of_each_arithmetic():
    """For each target and input type, the dense instruction with the longest sums, and a 4x4 and a sparse one."""

    def family(op):
        return op.target, op.a_type, op.b_type, op.sparse, op.scaled, op.m == 4, op.name.endswith("_1k")

    longest = {family(op): op for op in sorted(ALL_OPS, key=lambda op: op.k)}
    return [op for op in longest.values() if op.a_type == op.b_type or not op.sparse]


@pytest.mark.parametrize("op", one_of_each_arithmetic(), ids=label)
def test_all_kinds_of_input(op):
    check(op)


@pytest.mark.parametrize("name", ["32x32x8_f16", "16x16x16_bf16", "16x16x32_bf8_bf8", "16x16x8_xf32"])
def test_gfx942_near_ties_and_cancellation(name):
    check(find_matrix_op(f"v_mfma_f32_{name}", "gfx942"), ("ties", "spread", "cancel"), seeds=30)


@pytest.mark.parametrize("name", ["16x16x16_f16", "16x16x16_bf16", "16x16x32_bf8_bf8"])
def test_gfx942_for_every_distance_between_c_and_the_products(name):
    """C is near a power of two, so that the sum's exponent, which decides the bits kept, falls on both sides."""
    op = find_matrix_op(f"v_mfma_f32_{name}", "gfx942")
    rng = np.random.default_rng(0)
    for exponent in [*range(-40, 50), -104, -103, 125, 126]:
        inputs = make_inputs(op, "ties" if exponent % 2 else "normal", exponent + 200)
        near_one = rng.choice([-1, 1], (1, 16, 16)) * (1 + rng.integers(-4, 4, (1, 16, 16)) * 2.0**-23)
        inputs["c"] = np.ldexp(near_one, exponent).astype(np.float32)
        inputs["a"][0, :2] = 0
        assert_same_bits(mfma.compute(op.name, target="gfx942", **inputs), expected(op, **inputs), str(exponent))


@pytest.mark.parametrize("name", ["16x16x16_bf16", "16x16x8_xf32"])
def test_gfx942_with_products_near_the_ends_of_the_range(name):
    op = find_matrix_op(f"v_mfma_f32_{name}", "gfx942")
    exponents = [*range(-135, -90, 2), 40, 44, 48, 80]
    for exponent, c_exponent in itertools.product(exponents, [-200, -125, -99, -85, -72, -60]):
        a, b, c = make_inputs(op, "normal", exponent + 200).values()
        a = np.ldexp(a.astype(float), exponent).astype(a.dtype)
        a[0, :4, : op.k // 2] = a[0, 2:6, op.k // 2 :] = 0
        c = np.ldexp(c + np.sign(c), c_exponent)
        got = mfma.compute(op.name, a, b, c, target="gfx942")
        assert_same_bits(got, expected(op, a, b, c), f"{exponent} {c_exponent}")


@pytest.mark.parametrize("code", range(len(FORMATS)))
def test_every_code_of_each_small_format(code):
    kind = FORMATS[code]
    values = np.resize(np.arange(1 << kind.bits, dtype=np.uint8), (16, 16)).view(dtype_of(kind))
    a, b = np.zeros((16, 128), values.dtype), np.zeros((128, 16), values.dtype)
    for column in range(16):
        a[:], b[:] = 0, 0
        a[:, 8 * column + 3], b[8 * column + 3] = values[:, column], 1
        np.testing.assert_array_equal(mfma.compute(SCALED, a, b)[0, :, 0], values[:, column].astype(np.float32))


def test_the_generations_round_differently():
    """1 + 2^-24 + 2^-26: kept whole, lost in f32 additions, and cut to a tie."""
    a, b = np.zeros((2, 16, 16))
    a[:, :3], b[:3] = [1, 2.0**-12, 2.0**-13], [[1], [2.0**-12], [2.0**-13]]
    got = {t: mfma.compute("v_mfma_f32_16x16x16f16", a, b, target=t)[0, 0, 0] for t in ("gfx908", "gfx90a", "gfx942")}
    assert got == {"gfx908": 1 + 2.0**-23, "gfx90a": 1, "gfx942": 1}


def test_gfx908_keeps_a_small_product_between_large_ones_that_cancel():
    a, b = np.zeros((2, 16, 16))
    a[:, :3], b[:3] = [2.0**4, 2.0**-24, -(2.0**4)], [[2.0**4], [2.0**-24], [2.0**4]]
    assert (mfma.compute("v_mfma_f32_16x16x16f16", a, b, target="gfx908") == 2.0**-48).all()


def test_gfx90a_flushes_a_denormal_sum_of_normal_products():
    a, b = np.zeros((2, 16, 16))
    a[:, :2], b[:2] = [2.0**-60 * (1 + 2.0**-7), -(2.0**-60)], 2.0**-60
    assert (mfma.compute("v_mfma_f32_16x16x16bf16_1k", a, b, 2.0**-125, "gfx90a") == 2.0**-125).all()


def test_opposite_extreme_scales_cancel():
    a, b = np.full((16, 128), 448), np.full((128, 16), 448)
    d = mfma.compute(SCALED, a, b, 1, scale_a=2.0**127, scale_b=2.0**-127)
    assert (d == np.float32(128 * 448 * 448 + 1)).all()


@pytest.mark.parametrize("name", ["v_mfma_f32_32x32x16_f16", "v_mfma_f32_16x16x32_bf16", SCALED])
def test_gfx950_stays_within_its_error_bound(name):
    op = find_matrix_op(name, "gfx950")
    a, b, c = (make_inputs(op, "normal")[operand] for operand in "abc")
    x, y = a.astype(float), b.astype(float)
    bound = 2.0**-24 * (min(op.k, 32) * abs(x) @ abs(y) + abs(x @ y + c))
    assert (abs(mfma.compute(name, a, b, c, target="gfx950") - (x @ y + c)) <= bound).all()


def test_broadcast_uses_one_block_of_a():
    op = find_matrix_op("v_mfma_i32_16x16x4_4b_i8")
    a, b, c = make_inputs(op, "normal").values()
    assert_same_bits(mfma.compute(op.name, a, b, c, cbsz=2, abid=1), a[1].astype(np.int32) @ b + c)


def test_inputs_are_not_changed_and_the_layout_is_a_copy():
    a, b, c = np.ones((3, 1, 16, 16), np.float32)
    assert (mfma.compute("v_mfma_f32_16x16x16_f16", a, b, c) == 17).all()
    assert (c == 1).all()
    mfma.layout("v_mfma_f32_16x16x16_f16", "A")[:] = 0
    assert mfma.layout("v_mfma_f32_16x16x16_f16", "A")[0, 3, 7].tolist() == [1, 19, 16, 16]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("v_mfma_f32_16x16x16_f16", {"a": np.ones((16, 8))}, r"shape \(1, 16, 16\).*got \(16, 8\)"),
        ("v_mfma_f32_16x16x16_f16", {"b": "ones"}, "real numbers"),
        ("v_mfma_f32_16x16x16_f16", {"c": 1j}, "real numbers"),
        ("v_mfma_f32_16x16x16_f16", {"a": [[1], [1, 2]]}, "real numbers"),
        ("v_mfma_f32_16x16x16_f16", {"scale_a": 2}, "no operand scale_A"),
        ("v_mfma_f32_16x16x16_f16", {"blgp": 1}, "takes no blgp"),
        ("v_mfma_i32_16x16x32_i8", {"a": 200}, "whole numbers that fit int8"),
        ("v_smfmac_f32_16x16x32_f16", {"a": 1}, "more than two non-zeros in row 0, columns 0 to 3"),
        (SCALED, {"scale_b": 127}, "powers of two"),
        (SCALED, {"cbsz": 5}, "no format"),
        (
            "v_mfma_f32_16x16x32_fp8_fp8",
            {"a": np.ones(32, ml_dtypes.float8_e4m3fn), "target": "gfx908"},
            "needs gfx942",
        ),
    ],
)
def test_bad_arguments(name, arguments, message):
    with pytest.raises(Error, match=message):
        mfma.compute(name, **{"a": 0, "b": 0} | arguments)


def check_a_sample():
    for target, name in [
        ("gfx908", "v_mfma_f32_16x16x8bf16"),
        ("gfx90a", "v_mfma_f32_4x4x4bf16_1k"),
        ("gfx90a", "v_mfma_f64_4x4x4f64"),
        ("gfx942", "v_mfma_f32_32x32x8_f16"),
        ("gfx942", "v_mfma_f32_4x4x4_16b_bf16"),
        ("gfx942", "v_smfmac_f32_16x16x64_bf8_fp8"),
        ("gfx950", "v_mfma_f32_16x16x4_f32"),
        ("gfx950", "v_mfma_f32_16x16x32_bf16"),
        ("gfx950", "v_mfma_i32_32x32x32_i8"),
    ]:
        check(find_matrix_op(name, target))
    check(find_matrix_op(SCALED).with_formats(2, 4))


def runs_avx2():
    import llvmlite.binding as llvm

    return platform.machine() == "x86_64" and llvm.get_host_cpu_features().get("avx2")


@pytest.mark.skipif(not runs_avx2(), reason="needs an x86-64 host with AVX2")
@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3"])
def test_the_same_bits_on_older_hosts(cpu):
    command = [sys.executable, "-c", f"import {Path(__file__).stem} as tests; tests.check_a_sample()"]
    subprocess.run(command, cwd=Path(__file__).parent, env=os.environ | {"CDNA_EMU_CPU": cpu}, check=True)

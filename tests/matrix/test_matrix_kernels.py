"""Real instructions in a kernel, against the model."""

import matrix_kernel as kernel
import ml_dtypes
import numpy as np
import pytest
from matrix_inputs import ALL_OPS, assert_same_bits, label, make_inputs
from matrix_kernel import line, run_op
from matrix_model import expected

import cdna_emu
from cdna_emu.isa.matrix.catalog import find_matrix_op
from cdna_emu.isa.matrix.layout import layout
from cdna_emu.isa.semantics import mfma, registry

LARGEST = np.finfo(np.float32).max


def test_every_defined_opcode_has_a_case():
    defined = {name for name, found in registry.DEFINITIONS.items() if found.run is mfma.matrix_multiply_add}
    assert defined == {op.name for op in ALL_OPS}


@pytest.mark.parametrize("op", ALL_OPS, ids=label)
def test_instruction(op):
    inputs = make_inputs(op, "normal")
    assert_same_bits(run_op(op, inputs), expected(op, **inputs))


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("v_mfma_f32_32x32x8f16", "gfx908"),
        ("v_mfma_f32_16x16x16bf16_1k", "gfx90a"),
        ("v_mfma_f32_32x32x8_f16", "gfx942"),
        ("v_smfmac_f32_16x16x32_bf16", "gfx942"),
        ("v_smfmac_f32_16x16x64_f16", "gfx950"),
    ],
)
def test_rare_inputs_between_ordinary_ones(name, target):
    op = find_matrix_op(name, target)
    for kind in ("special", "normal", "tiny", "bits"):
        inputs = make_inputs(op, kind)
        assert_same_bits(run_op(op, inputs), expected(op, **inputs), kind)


@pytest.mark.parametrize(
    ("name", "target", "cbsz", "abid", "blgp"),
    [
        ("v_mfma_f32_32x32x4_2b_f16", "gfx942", 1, 1, 1),
        ("v_mfma_f32_16x16x1_4b_f32", "gfx950", 1, 0, 2),
        ("v_mfma_f32_16x16x4_4b_bf16", "gfx950", 2, 3, 3),
        ("v_mfma_i32_4x4x4_16b_i8", "gfx942", 3, 5, 4),
        ("v_mfma_f32_4x4x4_16b_f16", "gfx942", 1, 1, 5),
        ("v_mfma_f32_4x4x2bf16", "gfx908", 4, 9, 6),
        ("v_mfma_f32_16x16x16f16", "gfx90a", 0, 0, 7),
        ("v_mfma_f32_32x32x2_f32", "gfx942", 0, 0, 3),
    ],
)
def test_broadcast_and_lane_patterns(name, target, cbsz, abid, blgp):
    op = find_matrix_op(name, target)
    inputs = make_inputs(op, "normal")
    v, _ = kernel.filled(op, **inputs)
    lane = np.arange(64)
    source = [lane, lane % 32, lane % 32 + 32, (lane + 16) % 64, *(lane % 16 + 16 * n for n in range(4))][blgp]
    a = inputs["a"][np.arange(op.blocks) // 2**cbsz * 2**cbsz + abid]
    b = kernel.get(v[kernel.B :, source], layout(op, "B"), op.b_type)
    got = run_op(op, inputs, line(op, f"cbsz:{cbsz} abid:{abid} blgp:{blgp}"))
    assert_same_bits(got, expected(op, a, b, inputs["c"]))


@pytest.mark.parametrize("signs", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)])
def test_f64_negation(signs):
    op = find_matrix_op("v_mfma_f64_16x16x4_f64", "gfx942")
    inputs = make_inputs(op, "normal")
    negated = [-inputs[name] if sign else inputs[name] for name, sign in zip("abc", signs, strict=True)]
    assert_same_bits(run_op(op, inputs, line(op, f"neg:{list(signs)}")), expected(op, *negated))


@pytest.mark.parametrize(
    ("name", "target", "modifiers", "index_set"),
    [
        ("v_smfmac_f32_16x16x32_f16", "gfx942", "abid:3", 3),
        ("v_smfmac_f32_16x16x32_f16", "gfx942", "cbsz:1 abid:3", 0),
        ("v_smfmac_i32_32x32x32_i8", "gfx942", "abid:1", 1),
        ("v_smfmac_f32_32x32x32_bf16", "gfx950", "abid:1", 1),
        ("v_smfmac_i32_16x16x128_i8", "gfx950", "abid:1", 0),
    ],
)
def test_sparse_index_sets(name, target, modifiers, index_set):
    op = find_matrix_op(name, target)
    inputs = make_inputs(op, "normal")
    assert_same_bits(run_op(op, inputs, line(op, modifiers), index_set=index_set), expected(op, **inputs))


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_a_sparse_row_ignores_nan_in_the_rows_of_b_that_it_skips(target):
    op = find_matrix_op("v_smfmac_f32_16x16x32_f16", target)
    inputs = make_inputs(op, "normal")
    inputs["b"][0, 5] = np.nan
    assert np.isnan(run_op(op, inputs))[0, :, 0].tolist() == [5 in row for row in inputs["kept"][0]]


@pytest.mark.parametrize(("cbsz", "blgp"), [(0, 4), (1, 2), (2, 0), (3, 1), (4, 3), (4, 4)])
@pytest.mark.parametrize("shape", ["16x16x128", "32x32x64"])
def test_mixed_formats_and_scale_bytes(shape, cbsz, blgp):
    op = find_matrix_op(f"v_mfma_scale_f32_{shape}_f8f6f4", "gfx950").with_formats(cbsz, blgp)
    inputs = make_inputs(op, "normal")
    x, y = cbsz % 4, blgp % 4
    modifiers = f"op_sel:[{x % 2},{y % 2},0] op_sel_hi:[{x // 2},{y // 2},0] cbsz:{cbsz} blgp:{blgp}"
    assert_same_bits(run_op(op, inputs, line(op, modifiers), scale_bytes=(x, y)), expected(op, **inputs))


def test_a_constant_scale_is_the_exponent_of_a_float():
    op = find_matrix_op("v_mfma_scale_f32_16x16x128_f8f6f4", "gfx950")
    inputs = make_inputs(op, "normal")
    words = np.frombuffer(cdna_emu.assemble(line(op, "op_sel_hi:[0,0,0]"), target="gfx950").code[:16], "<u4").tolist()
    words[1] = words[1] >> 18 << 18 | 241 << 9 | 246  # -0.5 and 4.0, which assemblers do not take here
    got = run_op(op, inputs, ".long " + ", ".join(map(str, words)))
    scales = {"scale_a": np.full((1, 16, 4), 4.0), "scale_b": np.full((1, 4, 16), 0.5)}
    assert_same_bits(got, expected(op, **inputs | scales))


@pytest.mark.parametrize(
    ("name", "target", "constant"),
    [
        ("v_mfma_f32_32x32x8_f16", "gfx942", 0),
        ("v_mfma_f32_16x16x32_bf16", "gfx950", -2.0),
        ("v_mfma_i32_16x16x16i8", "gfx90a", -7),
        ("v_mfma_f64_4x4x4f64", "gfx90a", 0.5),
        ("v_mfma_f64_16x16x4_f64", "gfx950", 4.0),
    ],
)
def test_constant_c(name, target, constant):
    op = find_matrix_op(name, target)
    inputs = make_inputs(op, "normal")
    want = expected(op, **inputs | {"c": np.full_like(inputs["c"], constant)})
    assert_same_bits(run_op(op, inputs, line(op, c=str(constant))), want)


@pytest.mark.parametrize(
    ("name", "target", "c", "d"),
    [
        ("v_mfma_f32_32x32x8_f16", "gfx942", 32, 0),  # D covers A and B
        ("v_mfma_f32_32x32x8_f16", "gfx942", 32, 32),
        ("v_mfma_f32_16x16x16_f16", "gfx942", 32, 34),
        ("v_mfma_f32_16x16x16_f16", "gfx942", 34, 32),
        ("v_mfma_f32_32x32x64_f8f6f4", "gfx950", 32, 36),
        ("v_mfma_scale_f32_32x32x64_f8f6f4", "gfx950", 32, 12),  # and the scales
    ],
)
def test_d_may_overlap_the_sources(name, target, c, d):
    op = find_matrix_op(name, target)
    inputs = make_inputs(op, "normal")
    v, a = kernel.filled(op, **inputs)
    v[c : c + op.d_regs] = a[: op.d_regs]
    kernel.run(target, line(op, d=kernel.span("v", d, op.d_regs), c=kernel.span("v", c, op.d_regs)), v, a)
    assert_same_bits(kernel.get(v[d:], layout(op, "D"), op.d_type), expected(op, **inputs))


def with_mode(offset, width, value, code):
    return f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, {offset}, {width}), {value}\ns_nop 7\n{code}"


def test_exec_and_the_rounding_mode_are_ignored():
    op = find_matrix_op("v_mfma_f32_16x16x4_f32", "gfx942")
    inputs = make_inputs(op, "normal")
    code = "s_mov_b64 exec, 1\n" + with_mode(0, 4, 15, line(op))
    assert_same_bits(run_op(op, inputs, code), expected(op, **inputs))


@pytest.mark.parametrize(("target", "want"), [("gfx942", [0, 2.0**-140, 2.0**-130]), ("gfx90a", [0, 0, 0])])
def test_f32_follows_the_denormal_mode(target, want):
    op = find_matrix_op("v_mfma_f32_16x16x4f32", target)
    a, b, c = np.zeros((1, 16, 4), np.float32), np.zeros((1, 4, 16), np.float32), np.zeros((1, 16, 16), np.float32)
    a[0, 0, 3], b[0, 3, 0] = 2.0**-130, 2.0**100  # a denormal factor
    c[0, 1, 1] = 2.0**-140
    a[0, 2, 2], b[0, 2, 2] = 2.0**-65, 2.0**-65  # a denormal result
    inputs = {"a": a, "b": b, "c": c}
    assert run_op(op, inputs)[0].diagonal()[:3].tolist() == [2.0**-30, 2.0**-140, 2.0**-130]
    assert run_op(op, inputs, with_mode(4, 2, 0, line(op)))[0].diagonal()[:3].tolist() == want


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_fp16_ovfl_clamps_overflow_but_not_infinite_inputs(target):
    op = find_matrix_op("v_mfma_f32_16x16x16_bf16", target)
    a, b = np.zeros((2, 1, 16, 16), ml_dtypes.bfloat16)
    c = np.zeros((1, 16, 16), np.float32)
    a[0, :5, 0], b[0, 0] = [2.0**100, -(2.0**100), np.inf, 1, 1], 2.0**100
    c[0, 3] = -np.inf
    got = run_op(op, {"a": a, "b": b, "c": c}, with_mode(23, 1, 1, line(op)))
    assert got[0, :5, 0].tolist() == [LARGEST, -LARGEST, np.inf, -np.inf, 2.0**100]


def test_fp16_ovfl_saturates_integers():
    op = find_matrix_op("v_mfma_i32_16x16x32_i8", "gfx942")
    inputs = make_inputs(op, "normal")
    inputs["c"][0] = [2**31 - 9, -(2**31) + 9] * 8
    want = (inputs["a"].astype(np.int64) @ inputs["b"] + inputs["c"]).clip(-(2**31), 2**31 - 1)
    assert_same_bits(run_op(op, inputs, with_mode(23, 1, 1, line(op))), want.astype(np.int32))


def test_a_modifier_with_no_meaning_stops_the_kernel():
    op = find_matrix_op("v_mfma_f32_32x32x4_2b_f16", "gfx942")
    with pytest.raises(cdna_emu.Error, match="cbsz:3 shares A among 8 blocks"):
        run_op(op, make_inputs(op, "normal"), line(op, "cbsz:3"))

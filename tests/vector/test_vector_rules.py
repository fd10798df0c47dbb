"""Single results that the guides, IEEE 754 or LLVM's use of an instruction settle, down to the bits of NaNs."""

import numpy as np
import pytest
from vector_harness import LANES, run
from vector_numbers import DEFAULT_MODE, DOWN, TOWARD_ZERO, UP, Mode

import cdna_emu

ONE, INF, QUIET, SIGNALLING, MADE_NAN = 0x3F800000, 0x7F800000, 0x7FC00123, 0x7F800456, 0xFFC00000
OLD = 0xAAAABBBB
NO_DENORMALS = Mode(denormals_f32=0, denormals_other=0)
SATURATING = Mode(fp16_overflow=1)


def result(text, *sources, target="gfx950", mode=DEFAULT_MODE):
    """v8, after v10 and up are given these bits in all lanes."""
    registers = {"v8": OLD} | {f"v{10 + n}": bits for n, bits in enumerate(sources)}
    after = run(text, {name: np.full((1, LANES), bits, np.uint32) for name, bits in registers.items()}, target, mode)
    (bits,) = set(after["v8"][0].tolist())
    return bits


@pytest.mark.parametrize(
    ("text", "sources", "wanted"),
    [
        ("v_sub_f32 v8, v10, v11", (INF, INF), MADE_NAN),
        ("v_log_f32 v8, -1.0", (), MADE_NAN),
        ("v_sin_f32 v8, v10", (INF,), MADE_NAN),
        ("v_sqrt_f16 v8, v10", (0xFC00,), 0xFE00),
        ("v_add_f32 v8, v10, v11", (ONE, SIGNALLING), SIGNALLING | 1 << 22),
        ("v_mul_f32 v8, v10, v11", (QUIET, SIGNALLING), QUIET),
        ("v_max_f32 v8, v10, v11", (QUIET, ONE), ONE),
        ("v_max_f32 v8, v10, v11", (ONE, SIGNALLING), SIGNALLING | 1 << 22),
        ("v_cndmask_b32 v8, -v10, -v10, vcc", (SIGNALLING,), SIGNALLING | 1 << 31),
        ("v_cvt_pk_bf16_f32 v8, v10, v11", (SIGNALLING, 0x3F808000), 0x3F807FC0),
    ],
)
def test_nans(text, sources, wanted):
    assert result(text, *sources) == wanted


@pytest.mark.parametrize(
    ("text", "sources", "wanted"),
    [
        # 4097 * 4097 is a tie in f32, and 33 * 65 one in f16, which the small addend breaks.
        ("v_fma_f32 v8, v10, v10, v11", (0x45800800, 0x30800000), 0x4B801001),
        ("v_fma_f16 v8, v10, v11, v12", (0x5020, 0x5410, 0x0001), 0xAAAA6831),
        ("v_pk_fma_f16 v8, v10, v11, v12", (0x50205020, 0x54105410, 0x80010001), 0x68306831),
    ],
)
def test_a_fused_multiply_add_rounds_once(text, sources, wanted):
    assert result(text, *sources) == wanted


@pytest.mark.parametrize(
    ("text", "sources", "wanted"),
    [
        ("v_add_f16 v8, 1.0, v10", (0x4000,), 0x4200),
        ("v_pk_add_f16 v8, v10, 1.0", (0x40004000,), 0x40004200),
        ("v_pk_add_f16 v8, v10, 1.0 op_sel_hi:[1,0]", (0x40004000,), 0x42004200),
        ("v_pk_add_u16 v8, v10, -1", (0x00050005,), 0x00040004),
        ("v_pk_add_u16 v8, v10, v11 neg_hi:[0,1]", (0x00010001, 0x00020002), 0x80030003),
        ("v_pk_add_f32 v[8:9], v[10:11], 1.0 op_sel:[1,0]", (0, ONE), 0x40000000),
        ("v_fma_mix_f32 v8, v10, 2.0, 1.0 op_sel_hi:[1,1,0]", (0x4000,), 0x40A00000),
        ("v_cvt_f32_f64 v8, 0x40090000", (), 0x40480000),
        ("v_lshl_add_u64 v[12:13], v[10:11], 1, -1\nv_mov_b32 v8, v13", (0, 1), 1),
        ("v_cvt_scalef32_pk_f16_fp8 v8, v10, 2.0", (0xB838,), 0xC0004000),
    ],
)
def test_constants_and_packed_signs(text, sources, wanted):
    assert result(text, *sources) == wanted


@pytest.mark.parametrize(
    ("text", "sources", "mode", "wanted"),
    [
        ("v_add_f32 v8, 1.0, v10", (1,), Mode(rounding_f32=UP), ONE + 1),
        ("v_add_f32 v8, 1.0, v10", (1,), Mode(rounding_other=UP), ONE),
        ("v_sub_f32 v8, v10, v10", (ONE,), Mode(rounding_f32=DOWN), 1 << 31),
        ("v_cvt_f16_f32 v8, v10", (0x4F000000,), Mode(rounding_other=TOWARD_ZERO), 0x7BFF),
        ("v_cvt_f16_f32 v8, v10", (0x4F000000,), Mode(), 0x7C00),
        ("v_cvt_f16_f32 v8, v10", (0x4F000000,), SATURATING, 0x7BFF),
        ("v_cvt_f16_f32 v8, v10", (INF,), SATURATING, 0x7C00),
        ("v_mul_f32 v8, 2.0, v10", (0x80400000,), Mode(), 0x80800000),
        ("v_mul_f32 v8, 2.0, v10", (0x80400000,), Mode(denormals_f32=2), 1 << 31),
        ("v_mul_f32 v8, 0.5, v10", (0x00800000,), Mode(denormals_f32=1), 0),
        ("v_add_f32 v8, v10, v10 mul:4", (ONE,), NO_DENORMALS, 0x40000000),
        ("v_add_f32 v8, v10, v10 mul:4", (ONE,), Mode(ieee=0), 0x40000000),
        ("v_add_f32 v8, v10, v10 mul:4", (ONE,), NO_DENORMALS._replace(ieee=0), 0x41000000),
        ("v_max_f32 v8, v10, v10 clamp", (QUIET,), Mode(), 0),
        ("v_max_f32 v8, v10, v10 clamp", (QUIET,), Mode(dx10_clamp=0), QUIET),
        ("v_max_f32 v8, v10, v11", (ONE, SIGNALLING), Mode(ieee=0), ONE),
    ],
)
def test_modes(text, sources, mode, wanted):
    assert result(text, *sources, mode=mode) == wanted


@pytest.mark.parametrize(
    ("target", "mode", "wanted"),
    [
        ("gfx942", Mode(), 0x8040),
        ("gfx942", SATURATING, 0x7F40),
        ("gfx950", Mode(), 0x7F38),
        ("gfx950", SATURATING, 0x7E38),
    ],
)
def test_each_target_has_its_own_fp8(target, mode, wanted):
    assert result("v_cvt_pk_fp8_f32 v8, v10, v11", ONE, 0x447A0000, target=target, mode=mode) == 0xAAAA0000 | wanted


def test_stochastic_rounding_is_unbiased():
    """1 + 1/32 is a quarter of the way from 1 to the next fp8."""
    seeds = (np.arange(LANES, dtype=np.uint32) << 26)[None]
    registers = {"v8": seeds * 0, "v10": np.full_like(seeds, 0x3F840000), "v11": seeds}
    codes = run("v_cvt_sr_fp8_f32 v8, v10, v11", registers)["v8"][0]
    assert codes.tolist() == [0x38] * 48 + [0x39] * 16


def test_a_modifier_without_a_known_meaning_is_refused():
    with pytest.raises(cdna_emu.Error, match="neg"):
        result("v_dot4_i32_i8 v8, v10, v11, v12 neg_lo:[1,0,0]", 1, 2, 3)

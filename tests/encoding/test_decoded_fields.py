"""What the emulator is told about an instruction: the role of each operand, and the bits of each constant."""

import ml_dtypes
import numpy as np
import pytest
from llvm_encoding import assemble_line

from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.targets import GFX950


def _decoded(line):
    return decode(assemble_line(line, GFX950), 0, GFX950)


def _bits(value, dtype):
    return int.from_bytes(np.array(value, dtype).tobytes(), "little")


@pytest.mark.parametrize(
    ("line", "roles"),
    [
        ("s_cmpk_eq_u32 s3, 7", "src0=s3"),
        ("s_addk_i32 s3, 7", "dst=s3"),
        ("v_addc_co_u32 v0, vcc, v1, v2, vcc", "dst=v0 sdst=vcc src0=v1 src1=v2 src2=vcc"),
        ("v_cmp_lt_f64 s[2:3], v[0:1], s[4:5]", "dst=s[2:3] src0=v[0:1] src1=s[4:5]"),
        ("v_accvgpr_read_b32 v1, a2", "dst=v1 src0=a2"),
        ("v_mfma_f32_4x4x1_16b_f32 a[0:3], v4, a5, a[8:11]", "dst=a[0:3] src0=v4 src1=a5 src2=a[8:11]"),
        ("ds_write2_b32 v1, a2, a3", "addr=v1 data0=a2 data1=a3"),
        ("s_load_dwordx2 s[2:3], s[4:5], s6 offset:8", "dst=s[2:3] base=s[4:5] soffset=s6"),
        ("global_atomic_add v0, v1, v2, s[4:5] sc0", "dst=v0 addr=v1 data0=v2 base=s[4:5]"),
        ("global_atomic_add v[0:1], v2, off", "addr=v[0:1] data0=v2"),
        ("buffer_load_dword v1, s[4:7], s2 offen lds", "addr=v1 base=s[4:7] soffset=s2"),
        ("buffer_atomic_cmpswap v[2:3], off, s[4:7], s1 sc0", "dst=v2 data0=v[2:3] base=s[4:7] soffset=s1"),
    ],
)
def test_operands_have_their_roles(line, roles):
    assert {f"{role}={register_name(operand)}" for role, operand in _decoded(line).operands.items()} == {*roles.split()}


@pytest.mark.parametrize("value", [1.0, -4.0, 0.5, 3.25, -100.0])
@pytest.mark.parametrize(
    ("line", "dtype"),
    [
        ("v_rcp_f16 v0", np.float16),
        ("v_cvt_f32_bf16 v0", ml_dtypes.bfloat16),
        ("v_rcp_f32 v0", np.float32),
        ("v_mov_b32 v0", np.float32),
        ("v_rcp_f64 v[0:1]", np.float64),
    ],
)
def test_a_float_has_the_bits_of_its_operands_type(line, dtype, value):
    assert _decoded(f"{line}, {value}").operands["src0"].bits == _bits(value, dtype)


@pytest.mark.parametrize(
    ("line", "bits"),
    [
        ("s_mov_b32 s0, -1", 0xFFFFFFFF),
        ("s_mov_b64 s[0:1], -1", 0xFFFFFFFFFFFFFFFF),
        ("s_mov_b64 s[0:1], 0x80000000", 0x80000000),
        ("s_ashr_i64 s[0:1], -100, 1", _bits(-100, np.int64)),
        ("v_fma_mix_f32 v0, 1.0, v1, v2", _bits(1, np.float32)),
        ("v_fma_mix_f32 v0, 1.0, v1, v2 op_sel_hi:[1,0,0]", _bits(1, np.float16)),
    ],
)
def test_a_constant_is_widened_for_its_operand(line, bits):
    assert _decoded(line).operands["src0"].bits == bits


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("global_load_dword v0, v1, s[0:1] offset:-4096 nt", {"offset": -4096, "nt": 1, "sc0": 0}),
        ("s_load_dword s0, s[0:1], -8", {"offset": -8}),
        ("s_movk_i32 s0, -2", {"simm16": 0xFFFE}),
        ("v_fma_f32 v0, -v1, |v2|, -|v3| clamp div:2", {"neg": 0b101, "abs": 0b110, "clamp": 1, "omod": 3}),
        ("v_add_i16 v0, v1, v2 op_sel:[0,1,1]", {"op_sel": 0b1010}),
        ("v_mov_b32 v0, v1 row_shr:2 bank_mask:3", {"dpp_ctrl": 0x112, "row_mask": 15, "bank_mask": 3}),
        ("v_bitop3_b32 v0, v1, v2, v3 bitop3:0xca", {"bitop3": 0xCA, "neg": 0, "abs": 0, "omod": 0}),
        ("global_load_lds_dword v[0:1], off", {"lds": 1}),
    ],
)
def test_modifiers_are_the_hardwares_numbers(line, fields):
    assert _decoded(line).modifiers.items() >= fields.items()

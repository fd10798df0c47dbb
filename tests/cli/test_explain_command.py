import pytest

from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.targets import TARGETS
from cdna_emu.tools.cli import main
from cdna_emu.tools.explanation import explain


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        (
            ["v_mad_u32_u24"],
            ["gfx908, gfx90a, gfx942, gfx950", "v_mad_u32_u24 dst, src0, src1, src2", "def multiply_"],
        ),
        (["V_ADD_F32_DPP v0, v1, v2 row_shr:1"], ["v_add_f32_sdwa dst, src0, src1", "with neg, abs", "row_mask:N"]),
        (["global_load_sbyte"], ["dst, addr, off", "dst, addr, base", "size=1, signed=True", "def global_("]),
        (["v_mfma_f32_16x16x16f16"], ["v_mfma_f32_16x16x16_f16 on gfx942", "gfx90a (as", "f16x4", "gfx942: products"]),
        (["v_mfma_f32_16x16x16_f16", "--target", "gfx950"], ["gfx950: each run", "cdna-emu layout"]),
        (["v_cvt_pk_bf16_f32"], ["on gfx950"]),
        (["ds_gws_init"], ["refused", "global data share"]),
    ],
)
def test_what_it_says(words, wanted, capsys):
    assert main(["explain", *words]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert [phrase for phrase in wanted if phrase not in said] == []


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        (["v_flor_f32"], "did you mean v_floor_f32?"),
        (["v_cvt_pk_bf16_f32", "--target", "gfx942"], "needs gfx950"),
        (["v_dot4"], "v_dot4c_i32_i8"),
        (["global_load_b32"], "RDNA name; here it is global_load_dword"),
        (["s_nop", "--target", "sm_90"], "not a CDNA target"),
        ([""], "no instruction"),
    ],
)
def test_what_it_refuses(words, wanted, capsys):
    assert main(["explain", *words]) == 2
    assert wanted in capsys.readouterr().err


def test_every_instruction_has_a_definition_or_a_reason_for_none():
    homes = {name: target for target in TARGETS.values() for name in opcodes(target)}
    for name, target in homes.items():
        explanation = explain(name, target.name)
        assert bool(explanation.definition) != bool(explanation.opcode.refusal), name

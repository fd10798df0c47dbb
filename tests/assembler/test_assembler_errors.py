import pytest
from assembly_samples import KERNEL

from cdna_emu.isa.errors import AssemblyError
from cdna_emu.isa.loader import assemble_program


def refusal(text, target=None):
    with pytest.raises(AssemblyError) as caught:
        assemble_program(text, target, name="k.s")
    return caught.value


def test_message_shows_place_source_and_near_miss():
    assert str(refusal("loop:\n\ts_branch lop ; again")).splitlines() == [
        "k.s:2:11: lop is not defined; did you mean loop?",
        "    2 |     s_branch lop ; again",
        "      |              ^",
    ]


def test_error_in_a_macro_shows_the_expansion_and_the_call():
    error = refusal(".macro m r\nv_mov_b32 v\\r, 0\n.endm\nm 1\nm 300")
    assert (error.line, error.source) == (2, "v_mov_b32 v300, 0")
    assert error.notes[-1] == "in the macro called at k.s:5"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("s_nop 0\nv_ad_f32 v0, v1, v2", 2, "did you mean v_add_f32"),
        ("v_mfma_f32_16x16x32_f16 v[0:3], v[4:7], v[4:7], 0", 1, "gfx950"),
        (".p2algn 2", 1, "did you mean .p2align"),
        (".macro load_tile\n.endm\nload_tiel", 3, "did you mean load_tile"),
        ("a:\na:", 2, "already defined"),
        ("a:\na = 1", 2, "already defined"),
        ("a = 1\n.equiv a, 2", 2, "already defined"),
        ("s_branch 1f", 1, "no label 1: below"),
        ("s_branch 1b\n1:", 1, "no label 1: above"),
        ("v_mov_b32 v0, V1", 1, "is written v1"),
        ("size = 4\nv_mov_b32 v0, sise\ns_nop 0", 2, "did you mean size"),
        ("size = 4\n.long sise\ns_nop 0", 2, "did you mean size"),
        ("size = 4\nv_mov_b32 v[sise], 0", 2, "did you mean size"),
        (".rept n\n.endr\nn = 1", 1, "not defined above this line"),
        ("a = b\nb = a\n.long a", 3, "in terms of itself"),
        (".long 1/0", 1, "division by zero"),
        (".byte 256", 1, "does not fit in 8 bits"),
        (".long 1.5", 1, "floating-point"),
        ("a: .long a*2", 1, "address of a label"),
        ("a: .long a", 1, "use .quad"),
        ("a:\n.data\nb: .long b-a", 3, "one section"),
        ("a: s_add_u32 s0, s0, a@rel32@low", 1, "did you mean @rel32@lo"),
        ("s_branch far\n.zero 1<<18\nfar:", 1, "reaches only"),
        (".byte 1\ns_nop 0", 2, "4-byte boundary"),
        (".data\ns_nop 0", 2, "put .text"),
        (".balign 3", 1, "power of two"),
        ("s_nop 0\n.org 0", 2, "cannot move back"),
        ("\n.if 1\ns_nop 0", 2, "no .endif"),
        ("\n.if 0\ns_nop 0", 2, "no .endif"),
        (".if 1\n.else if 2\n.endif", 2, "did you mean .elseif"),
        (".if 0\n.else\n.else\n.endif", 3, "follows the .else"),
        (".endif", 1, "no .if"),
        (".macro m\ns_nop 0", 1, "no .endm"),
        (".rept 2\ns_nop 0", 1, "no .endr"),
        (".endr", 1, "no .rept"),
        (".exitm", 1, "outside"),
        (".macro m a:req\n.endm\nm", 3, "needs a value for a"),
        (".macro m a\n.endm\nm 1, 2", 3, "one too many"),
        (".macro m count\n.endm\nm cont=1", 3, "did you mean count"),
        (".macro m count\ns_nop \\cont\n.endm\nm 1", 2, "no macro parameter"),
        ('.if 1\n.error "tile too wide"\n.endif', 2, "tile too wide"),
        ('.include "nowhere.inc"', 1, "no file nowhere.inc"),
        ("s_nop 0\n/* open", 2, "no closing */"),
        ('.ascii "open', 1, "no closing quote"),
        ("v_mov_b32 v[0, 1", 1, "unexpected"),
        ("{", 1, "expected an instruction"),
        (".amd_kernel_code_t", 1, "version 2"),
        (".amdhsa_kernel k", 1, "no .end_amdhsa_kernel"),
        (".amdhsa_ieee_mode 1", 1, "belongs between"),
        (".amdgpu_metadata\n---", 1, "no .end_amdgpu_metadata"),
    ],
)
def test_refusals(text, line, cause):
    error = refusal(text)
    assert cause in str(error)
    assert (error.file, error.line) == ("k.s", line)


@pytest.mark.parametrize(
    ("old", "new", "blamed", "cause"),
    [
        ("accum_offset 4", "accum_offset 6", "accum_offset", "multiple of 4"),
        ("accum_offset 4", "acum_offset 4", "acum_offset", "did you mean .amdhsa_accum_offset"),
        (".amdhsa_accum_offset 4", "", ".amdhsa_kernel", "required on gfx942"),
        ("accum_offset 4", "accum_offset late", "late", "late is not defined"),
        (".amdhsa_kernel scale", ".amdhsa_kernel scal", ".amdhsa_kernel", "did you mean scale"),
        (".sgpr_count: 6", ".sgpr_count: 6: 7", "6: 7", "not valid YAML"),
        (".offset: 0, ", "", ".amdgpu_metadata", "without .offset"),
    ],
)
def test_faulty_descriptions(old, new, blamed, cause):
    error = refusal(KERNEL.replace(old, new))
    assert cause in error.message
    assert blamed in error.source


def test_conflicting_targets():
    assert "the file is for gfx942, but the target is gfx950" in refusal(KERNEL, "gfx950").message


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in str(refusal('.error "\\033[2J" ; \x1b[2J'))

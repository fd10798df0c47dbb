"""How wait states are counted along a path, and how a lack of them is reported."""

import pytest
from marked_kernels import check_marks, lines_with

MFMA = "v_mfma_f32_16x16x16_f16 v[4:7], v[10:11], v[10:11], 0"  # 7 wait states before a read, on gfx942
READ = "v_mov_b32 v9, v4"


def test_every_instruction_counts_one():
    others = ["s_mov_b32 s20, 0", "v_mov_b32 v8, 0", "s_waitcnt 0", "ds_write_b32 v1, v0", "s_barrier", "s_branch 0"]
    check_marks("\n".join([MFMA, *others, f"{READ} ;!"]), "hazard")
    check_marks("\n".join([MFMA, *others, "v_nop", READ]), "hazard")


def test_s_nop_has_four_bits():
    s_nop_16 = ".long 0xbf800010"
    check_marks(f"{MFMA}\n {s_nop_16}\n {READ} ;!", "hazard")


@pytest.mark.parametrize("skips", [0, 1])
def test_only_the_path_taken_counts(skips):
    body = f"""
        s_cmp_eq_u32 {skips}, 1
        {MFMA}
        s_cbranch_scc1 join
        s_nop 5
    join:
        {READ} {";!" * skips}
    """
    check_marks(body, "hazard")


@pytest.mark.parametrize("taken", [0, 1])
@pytest.mark.parametrize(("padding", "mark"), [(3, ";!"), (4, "")])
def test_both_branches_that_end_a_block_count_as_in_llvm(taken, padding, mark):
    branches = "s_cbranch_scc1 join\n s_branch join\n s_endpgm"
    check_marks(f"s_cmp_eq_u32 {taken}, 1\n {MFMA}\n {branches}\n join: s_nop {padding}\n {READ} {mark}", "hazard")


def test_a_result_from_the_last_turn_of_a_loop():
    body = """
        s_mov_b32 s21, 4
    loop:
        v_mfma_f32_16x16x16_f16 v[4:7], v[4:5], v[10:11], 0 ;!
        s_sub_u32 s21, s21, 1
        s_cmp_lg_u32 s21, 0
        s_cbranch_scc1 loop
    """
    (finding,) = check_marks(body, "hazard")
    assert finding.count == 3
    assert finding.repair == f"put `s_nop 3` before line {finding.line}"
    check_marks(body.replace(";!", "").replace("loop:", "loop: s_nop 3"), "hazard")


@pytest.mark.parametrize(("link", "mark"), [("s[24:25]", ";!"), ("s[30:31]", "")])
def test_a_return_is_followed_unless_it_is_a_compilers(link, mark):
    check_marks(f"s_call_b64 {link}, work\n {READ} {mark}\n s_endpgm\n work: {MFMA}\n s_setpc_b64 {link}", "hazard")


def test_only_the_latest_writer_counts():
    body = f"{MFMA}\n {MFMA.replace(', 0', ', v[4:7]')} ; second\n {READ} ;!"
    (finding,) = check_marks(body, "hazard")
    assert [place.source.line for place in finding.related] == lines_with("second", body)


def test_one_missing_s_nop_is_one_finding():
    products = [MFMA.replace("v[4:7]", f"v[{first}:{first + 3}]") for first in (20, 24, 28)]
    reads = [f"v_mov_b32 v9, v{register}" for register in (20, 21, 24, 25, 28, 29)]
    (finding,) = check_marks("\n".join([*products, f"{reads[0]} ;!", *reads[1:]]), "hazard")
    assert "`s_nop 4`" in finding.repair
    check_marks("\n".join([*products, "s_nop 4", *reads]), "hazard")


def test_a_line_with_two_hazards_gets_the_longer_s_nop():
    (finding,) = check_marks(f"{MFMA}\n v_rcp_f32 v8, v0\n v_add_f32 v9, v8, v4 ;!", "hazard")
    assert "`s_nop 5`" in finding.repair


def test_the_report_names_the_producer_and_the_s_nop():
    body = f"{MFMA}\n s_nop 4\n {READ} ;!"
    (finding,) = check_marks(body, "hazard", block=128)
    assert finding.severity == "warning"
    assert finding.message == "v4 is read 5 wait states after an MFMA of 4 passes writes it; gfx942 needs 7"
    assert [place.source.line for place in finding.related] == lines_with(MFMA, body)
    assert finding.repair == f"change the s_nop at line {finding.line - 1} to `s_nop 6`"
    assert finding.count == 2


def test_a_long_gap_takes_two_s_nops():
    (finding,) = check_marks("v_mfma_f32_32x32x2_f32 v[16:31], v0, v0, 0\n v_mov_b32 v9, v16 ;!", "hazard")
    assert "`s_nop 15` and `s_nop 1`" in finding.repair

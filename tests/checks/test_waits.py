"""Registers that are used before a wait covers their load."""

import pytest
from marked_kernels import PROLOGUE, check_marks, findings_of, lines_with

from cdna_emu.checks import waits
from cdna_emu.isa.loader import assemble_program
from cdna_emu.listing import Listing

GLOBAL = "global_load_dword v2, v1, s[8:9]"
LDS = "ds_read_b32 v2, v1"
FLAT = "flat_load_dword v2, v[10:11]"
SCALAR = "s_load_dword s20, s[8:9], 0"
OTHER_GLOBAL, OTHER_LDS, OTHER_FLAT = (load.replace("v2", "v3") for load in (GLOBAL, LDS, FLAT))
STORE = "global_store_dword v1, v0, s[8:9]"
USE = "v_mov_b32 v9, v2"

# What comes before a use, the weakest wait that does, and one that does not.
COUNTS = {
    "one load": ([GLOBAL], USE, "vmcnt(0)", "vmcnt(1)"),
    "the wrong counter": ([GLOBAL], USE, "vmcnt(0)", "lgkmcnt(0)"),
    "later loads count": ([GLOBAL, OTHER_GLOBAL, OTHER_GLOBAL], USE, "vmcnt(2)", "vmcnt(3)"),
    "later stores count": ([GLOBAL, STORE], USE, "vmcnt(1)", "vmcnt(2)"),
    "earlier loads do not": ([OTHER_GLOBAL, GLOBAL], USE, "vmcnt(0)", "vmcnt(1)"),
    "the high bits of vmcnt": ([GLOBAL] + [STORE] * 40, USE, "vmcnt(40)", "vmcnt(41)"),
    "a returning atomic": (["global_atomic_add v2, v1, v0, s[8:9] sc0"], USE, "vmcnt(0)", "vmcnt(1)"),
    "a store's data": ([GLOBAL], "ds_write_b32 v1, v2", "vmcnt(0)", "vmcnt(1)"),
    "an address": ([GLOBAL], "global_load_dword v2, v2, s[8:9]", "vmcnt(0)", "vmcnt(1)"),
    "an accumulator": ([GLOBAL], "v_fmac_f32 v2, v0, v0", "vmcnt(0)", "vmcnt(1)"),
    "half of a pair": ([GLOBAL], "v_pk_mul_f32 v[4:5], v[2:3], v[6:7] op_sel_hi:[0,1]", "vmcnt(0)", "vmcnt(1)"),
    "an AGPR": (["ds_read_b64 a[2:3], v1"], "v_accvgpr_read_b32 v9, a3", "lgkmcnt(0)", "lgkmcnt(1)"),
    "LDS is in order": ([LDS, "ds_write_b32 v1, v0", OTHER_LDS], USE, "lgkmcnt(2)", "lgkmcnt(3)"),
    "a permute is an LDS read": (["ds_bpermute_b32 v2, v1, v0"], USE, "lgkmcnt(0)", "vmcnt(0)"),
    "a scalar load may pass an LDS read": ([LDS, SCALAR], USE, "lgkmcnt(0)", "lgkmcnt(1)"),
    "a scalar load cannot hide an LDS read": ([LDS, SCALAR, OTHER_LDS], USE, "lgkmcnt(1)", "lgkmcnt(2)"),
    "scalar loads": ([SCALAR, "s_load_dword s21, s[8:9], 4"], "s_mov_b32 s22, s20", "lgkmcnt(0)", "lgkmcnt(1)"),
    "a branch on VCC": (["s_load_dwordx2 vcc, s[8:9], 0"], "s_cbranch_vccnz 0", "lgkmcnt(0)", "lgkmcnt(1)"),
    "flat needs lgkmcnt": ([FLAT], USE, "vmcnt(0) lgkmcnt(0)", "vmcnt(0)"),
    "flat needs vmcnt": ([FLAT], USE, "vmcnt(0) lgkmcnt(0)", "lgkmcnt(0)"),
    "flat is out of order": ([FLAT, OTHER_FLAT], USE, "vmcnt(0) lgkmcnt(0)", "vmcnt(1) lgkmcnt(1)"),
    "flat may pass a global load": ([GLOBAL, OTHER_FLAT], USE, "vmcnt(0)", "vmcnt(1)"),
    "the VALU overwrites": ([GLOBAL], "v_mov_b32 v2, 0", "vmcnt(0)", "vmcnt(1)"),
    "LDS overwrites a global load": ([GLOBAL], LDS, "vmcnt(0)", "vmcnt(1)"),
    "a global load overwrites LDS": ([LDS], GLOBAL, "lgkmcnt(0)", "lgkmcnt(1)"),
    "a scalar load overwrites": ([SCALAR], "s_load_dword s20, s[8:9], 4", "lgkmcnt(0)", "lgkmcnt(1)"),
    "its address has moved": ([SCALAR, "s_add_u32 s8, s8, 4"], SCALAR, "lgkmcnt(0)", "lgkmcnt(1)"),
    "the last of two loads": ([GLOBAL, GLOBAL], USE, "vmcnt(0)", "vmcnt(1)"),
    "the rest of a wider load": (["global_load_dwordx2 v[2:3], v1, s[8:9]", OTHER_GLOBAL], USE, "vmcnt(1)", "vmcnt(2)"),
}


@pytest.mark.parametrize("case", COUNTS)
def test_the_count_that_would_do(case):
    before, use, enough, too_weak = COUNTS[case]
    check_marks("\n".join([*before, f"s_waitcnt {enough}", use]), "wait")
    check_marks("\n".join([*before, f"s_waitcnt {too_weak}", f"{use} ;!"]), "wait")
    (finding,) = check_marks("\n".join([*before, f"{use} ;!"]), "wait")
    assert f"`s_waitcnt {enough}`" in finding.repair


NO_WAIT = {
    "global loads land in order": [GLOBAL, GLOBAL],
    "LDS reads land in order": [LDS, LDS],
    "two halves": ["ds_read_u16_d16 v2, v1", "ds_read_u16_d16_hi v2, v1"],
    "the same scalar load twice": [SCALAR, SCALAR],
    "a store has read its data": ["global_store_dword v1, v2, s[8:9]", "v_mov_b32 v2, 0"],
    "a load has read its address": [GLOBAL, "v_mov_b32 v1, 0"],
    "an atomic that returns nothing": ["global_atomic_add v1, v2, s[8:9]", USE],
    "the half of a pair that is not picked": [OTHER_GLOBAL, "v_pk_mul_f32 v[4:5], v[2:3], v[6:7] op_sel_hi:[0,1]"],
    "a full lgkmcnt": [LDS, *[OTHER_LDS] * 15, USE],
    "a full vmcnt": [GLOBAL, *[STORE] * 63, USE],
}


@pytest.mark.parametrize("case", NO_WAIT)
def test_what_needs_no_wait(case):
    assert findings_of("\n".join(NO_WAIT[case]), "wait") == []


@pytest.mark.parametrize(("load", "later"), [(LDS, [OTHER_LDS] * 14), (GLOBAL, [STORE] * 62)])
def test_a_counter_one_short_of_full_covers_nothing(load, later):
    check_marks("\n".join([load, *later, f"{USE} ;!"]), "wait")


@pytest.mark.parametrize("target", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_a_barrier_is_no_wait(target):
    check_marks(f"{LDS}\n s_barrier\n {USE} ;!", "wait", target=target)


@pytest.mark.parametrize("skips", [0, 1])
def test_only_the_path_taken_counts(skips):
    body = f"""
        {GLOBAL}
        s_cmp_eq_u32 {skips}, 1
        s_cbranch_scc1 join
        {STORE}
    join:
        s_waitcnt vmcnt(1)
        {USE} {";!" * skips}
    """
    check_marks(body, "wait")


def test_a_load_that_is_skipped_is_not_pending():
    check_marks(f"s_cbranch_execnz join\n {GLOBAL}\n join: {USE}", "wait")


def test_a_load_from_the_last_turn_of_a_loop():
    body = f"""
        s_mov_b32 s21, 5
    loop:
        {USE} ;!
        {GLOBAL}
        s_sub_u32 s21, s21, 1
        s_cmp_lg_u32 s21, 0
        s_cbranch_scc1 loop
    """
    (finding,) = check_marks(body, "wait")
    assert finding.count == 4
    check_marks(body.replace(";!", "").replace("loop:", "loop: s_waitcnt vmcnt(0)"), "wait")


def test_a_load_meets_itself_in_a_loop():
    body = f"""
        s_mov_b32 s21, 2
    loop:
        {SCALAR} ;!
        s_add_u32 s8, s8, 4
        s_sub_u32 s21, s21, 1
        s_cmp_lg_u32 s21, 0
        s_cbranch_scc1 loop
    """
    check_marks(body, "wait")
    check_marks(body.replace(";!", "").replace("s21, 2", "s21, 1"), "wait")


ADDRESS = "s_getpc_b64 s[22:23]\n here: s_add_u32 s22, s22, there - here\n s_addc_u32 s23, s23, 0"
HIDDEN_ADDRESS = f"{ADDRESS}\n s_xor_b32 s22, s22, 0"
JUMPS = {
    "s_call": "s_call_b64 s[24:25], there",
    "a call to a constant": f"{ADDRESS}\n s_swappc_b64 s[24:25], s[22:23]",
    "a computed call": f"{HIDDEN_ADDRESS}\n s_swappc_b64 s[24:25], s[22:23]",
    "a jump to a constant": f"{ADDRESS}\n s_setpc_b64 s[22:23]",
    "a computed jump": f"{HIDDEN_ADDRESS}\n s_setpc_b64 s[22:23]",
}


@pytest.mark.parametrize("jump", JUMPS)
def test_a_load_stays_pending_over_a_jump(jump):
    body = f"{GLOBAL}\n {JUMPS[jump]}\n s_endpgm\n s_waitcnt vmcnt(0)\n there: {USE} ;!"
    check_marks(body, "wait")
    check_marks(body.replace(";!", "").replace("there:", "there: s_waitcnt vmcnt(0)\n"), "wait")


def test_a_load_stays_pending_over_a_return():
    body = f"""
        s_call_b64 s[24:25], fetch
        s_waitcnt vmcnt(0)
        {USE}
        s_call_b64 s[24:25], fetch
        {USE} ;!
        s_endpgm
    fetch:
        {GLOBAL}
        s_setpc_b64 s[24:25]
    """
    check_marks(body, "wait")


def test_the_report_names_the_load_the_use_and_the_weak_wait():
    body = f"{LDS}\n {OTHER_LDS}\n s_waitcnt lgkmcnt(4)\n {OTHER_LDS}\n {USE} ;!"
    (finding,) = check_marks(body, "wait", block=128)
    (load,), (wait,) = lines_with(LDS, body), lines_with("lgkmcnt(4)", body)
    assert finding.severity == "error"
    assert finding.message == f"v2 is read before an s_waitcnt covers its load at line {load}"
    assert [place.source.line for place in finding.related] == [load, wait]
    assert "lgkmcnt(1)" in finding.related[1].label
    assert finding.repair == f"put `s_waitcnt lgkmcnt(2)` before line {finding.line}"
    assert finding.count == 2


def test_one_missing_wait_is_one_finding():
    loads = [f"global_load_dword v{20 + n}, v1, s[8:9]" for n in range(8)]
    uses = [f"v_add_u32 v9, v{20 + n}, v9" for n in range(8)] * 2
    (finding,) = check_marks("\n".join([*loads, STORE, f"{uses[0]} ;!", *uses[1:]]), "wait")
    assert "`s_waitcnt vmcnt(8)`" in finding.repair
    assert "`s_waitcnt vmcnt(1)` there also covers 7 more uses" in finding.repair
    check_marks("\n".join([*loads, STORE, "s_waitcnt vmcnt(1)", *uses]), "wait")


def test_separate_faults_are_separate_findings():
    check_marks(f"{GLOBAL}\n {USE} ;!\n {OTHER_GLOBAL}\n v_mov_b32 v9, v3 ;!", "wait")
    check_marks(f"{GLOBAL}\n {OTHER_LDS}\n {USE} ;!\n v_mov_b32 v9, v3 ;!", "wait")
    weak = f"{GLOBAL}\n {OTHER_GLOBAL}\n s_waitcnt vmcnt(2)\n {USE} ;!\n s_waitcnt vmcnt(1)\n v_mov_b32 v9, v3 ;!"
    check_marks(weak, "wait")


def suspects_in(body):
    program = assemble_program(PROLOGUE + body, "gfx942")
    return waits.suspects(Listing(program, program.kernels[0]))


def test_a_known_jump_gives_no_idle_suspect():
    assert suspects_in(f"{GLOBAL}\n {JUMPS['a jump to a constant']}\n {USE}\n there: s_waitcnt vmcnt(0)\n {USE}") == []


def test_suspects_grow_no_faster_than_the_code():
    def count(turns):
        return len(suspects_in(f"s_cbranch_scc0 2\n {GLOBAL}\n s_cbranch_scc1 1\n {USE}\n" * turns))

    assert count(400) - count(300) == count(200) - count(100)

"""Races in LDS, and loads to LDS that no wait covers."""

import numpy as np
import pytest
from snippets import marked, run, sites

OTHER = "v_xor_b32 v2, 256, v1\n"  # the same lane's dword in the other wave
SYNC = "s_waitcnt vmcnt(0) lgkmcnt(0)\ns_barrier\n"
TO_LDS = (
    "v_readfirstlane_b32 s5, v1\ns_nop 0\ns_mov_b32 m0, s5\ns_nop 0\nbuffer_load_dword v1, s[8:11], 0 offen lds ;?\n"
)
CLEAR = "v_mov_b32 v3, 0\nds_write_b32 v1, v3\n" + SYNC

RACES = {
    "read after write": OTHER + "ds_write_b32 v1, v0 ;?\ns_waitcnt lgkmcnt(0)\nds_read_b32 v3, v2 ;?",
    "write after read": CLEAR + OTHER + "ds_read_b32 v3, v2 ;?\ns_waitcnt lgkmcnt(0)\nds_write_b32 v1, v0 ;?",
    "two values": "v_and_b32 v2, 255, v1\nds_write_b32 v2, v0 ;?",
    "write pending at the barrier": OTHER + "ds_write_b32 v1, v0 ;?\ns_barrier\ns_barrier\nds_read_b32 v3, v2 ;?",
    "read pending at the barrier": CLEAR + OTHER + "ds_read_b32 v3, v2 ;?\ns_barrier\nds_write_b32 v1, v0 ;?",
    "count too high": OTHER + "ds_write_b32 v1, v0 offset:512\nds_write_b32 v1, v0 ;?\ns_waitcnt lgkmcnt(1)\n"
    "s_barrier\nds_read_b32 v3, v2 offset:512\nds_read_b32 v4, v2 ;?",
    "one byte": "ds_write_b32 v1, v0 ;?\nds_read_u8 v3, v1 offset:4 ;?",
    "wide access": "v_lshlrev_b32 v2, 4, v0\nds_write_b8 v2, v0 ;?\nds_read_b128 v[4:7], v2 offset:1 ;?",
    "second address of a pair": "ds_write_b32 v1, v0 ;?\nds_read2_b32 v[4:5], v1 offset1:64 ;?",
    "atomic and read": CLEAR + OTHER + "ds_add_u32 v2, v0 ;?\nds_read_b32 v3, v1 ;?",
    "atomic and its initialisation": OTHER + "ds_write_b32 v1, v0 ;?\nds_add_u32 v2, v0 ;?",
    "load to LDS pending at the barrier": OTHER + TO_LDS + "s_waitcnt lgkmcnt(0)\ns_barrier\nds_read_b32 v3, v2 ;?",
    "flat": "s_mov_b64 s[4:5], src_shared_base\nv_mov_b32 v3, s5\n" + OTHER + "flat_store_dword v[2:3], v0 ;?\n"
    "ds_read_b32 v4, v1 ;?",
    "thousands of accesses apart": OTHER + "ds_write_b32 v1, v0 ;?\ns_movk_i32 s5, 9000\n"
    "again: ds_write_b32 v1, v0 offset:512\ns_sub_u32 s5, s5, 1\ns_cbranch_scc0 again\nds_read_b32 v3, v2 ;?",
}
CLEAN = {
    "wait and barrier": OTHER + "ds_write_b32 v1, v0\n" + SYNC + "ds_read_b32 v3, v2",
    "counted wait": OTHER + "ds_write_b32 v1, v0\nds_write_b32 v1, v0 offset:512\ns_waitcnt lgkmcnt(1)\n"
    "s_barrier\nds_read_b32 v3, v2",
    "own bytes": "ds_write_b32 v1, v0\nv_xor_b32 v2, 4, v1\nds_read_b32 v3, v2\nds_write_b32 v2, v0",
    "neighbouring bytes": "v_and_b32 v2, 255, v1\nv_lshrrev_b32 v3, 6, v0\nv_add_u32 v2, v2, v3\nds_write_b8 v2, v0",
    "one value": "v_and_b32 v2, 255, v1\nds_write_b32 v2, v2\nds_read_b32 v3, v2",
    "atomics": CLEAR + OTHER + "ds_add_u32 v1, v0\nds_max_u32 v2, v0",
    "compare and swap": CLEAR + "ds_read_b32 v4, v3\ns_waitcnt lgkmcnt(0)\nds_cmpst_rtn_b32 v5, v3, v4, v0",
    "lanes that are off": "ds_write_b32 v1, v0\nv_and_b32 v2, 63, v0\nv_cmpx_gt_u32 vcc, 63, v2\n"
    "ds_read_b32 v3, v1 offset:4",
    "load to LDS": OTHER + TO_LDS + SYNC + "ds_read_b32 v3, v2",
    "permutes": OTHER + "ds_write_b32 v1, v0\nds_bpermute_b32 v3, v2, v0",
    "thousands of accesses": OTHER + "s_movk_i32 s5, 9000\nagain: ds_write_b32 v1, v0\ns_sub_u32 s5, s5, 1\n"
    "s_cbranch_scc0 again\n" + SYNC + "ds_read_b32 v3, v2",
}


@pytest.mark.parametrize("name", RACES)
def test_a_race_names_both_lines_and_both_waves(name):
    _, findings = run(RACES[name], block=128)
    assert findings
    for finding in findings:
        assert finding.kind == "lds-race"
        assert {finding.line, finding.related[0].source.line} == set(marked(RACES[name], ";?"))
        assert "wave 0" in finding.message
        assert "wave 1" in finding.message


@pytest.mark.parametrize("name", CLEAN)
def test_ordered_accesses_are_no_race(name):
    assert run(CLEAN[name], grid=3, block=128)[1] == []


def test_a_pattern_that_was_harmless_for_its_values_is_checked_again():
    body = "v_and_b32 v2, 255, v1\nv_mul_u32_u24 v3, s2, v0\nds_write_b32 v2, v3"
    _, (finding,) = run(body, grid=2, block=128, threads=1)
    assert "workgroup 1" in finding.message


def test_a_race_in_one_round_of_a_loop():
    body = """s_mov_b32 s5, 0
        again: s_cmp_eq_u32 s5, 70
        s_cselect_b32 s6, 256, 0
        v_xor_b32 v2, s6, v1
        ds_write_b32 v1, v0
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        s_barrier
        s_add_u32 s5, s5, 1
        s_cmp_lt_u32 s5, 100
        s_cbranch_scc1 again"""
    _, findings = run(body, grid=5, block=128)
    assert [(finding.kind, finding.count) for finding in findings] == [("lds-race", 5)] * 2


@pytest.mark.parametrize("block", [64, 128])
@pytest.mark.parametrize(("count", "is_covered"), [(2, True), (3, False)])
def test_a_load_to_lds_needs_its_vmcnt(block, count, is_covered):
    later = "global_load_dword v6, v1, s[8:9]\nglobal_load_dword v7, v1, s[8:9]\n"
    body = TO_LDS + later + f"s_waitcnt vmcnt({count})\nds_read_b32 v3, v1 ;!"
    _, findings = run(body, block=block)
    assert sites(findings) == ([] if is_covered else [("wait", *marked(body))])
    if not is_covered:
        assert [findings[0].related[0].source.line] == marked(body, ";?")
        assert "vmcnt(2)" in findings[0].repair


def test_the_check_can_be_turned_off():
    assert run(RACES["two values"], block=128, checks="-lds-race")[1] == []


def test_random_programs_against_a_plain_model():
    """Every access is waited for, so two of them race just if they share a byte between two barriers."""
    rng, verdicts = np.random.default_rng(1), set()
    for _ in range(60):
        body, touched, races = "s_mov_b64 exec, 1\nv_lshrrev_b32 v3, 6, v0\nv_mad_u32_u24 v4, v3, 0x11, 1\n", [], False
        body += "s_mov_b32 s5, 0x01010101\nv_mul_lo_u32 v4, v4, s5\nv_mov_b32 v5, v4\n"
        for _ in range(4):
            size, stride, offset, writes = (
                rng.choice([1, 2, 4, 8]),
                rng.integers(4, 40),
                rng.integers(40),
                rng.integers(2),
            )
            register = f"v[{6 - 2 * writes}:{7 - 2 * writes}]" if size == 8 else f"v{6 - 2 * writes}"
            name = f"b{8 * size}" if writes or size > 2 else f"u{8 * size}"
            access = f"ds_write_{name} v2, {register}" if writes else f"ds_read_{name} {register}, v2"
            body += f"v_mul_u32_u24 v2, {stride}, v3\n{access} offset:{offset}\ns_waitcnt lgkmcnt(0)\n"
            touched += [
                (wave, writes, {*range(wave * stride + offset, wave * stride + offset + size)}) for wave in range(3)
            ]
            races |= any(a[0] != b[0] and a[1] and a[2] & b[2] for a in touched for b in touched)
            if rng.integers(3) == 0:
                body, touched = body + "s_barrier\n", []
        assert {finding.kind for finding in run(body, block=192)[1]} == ({"lds-race"} if races else set()), body
        verdicts.add(races)
    assert verdicts == {False, True}

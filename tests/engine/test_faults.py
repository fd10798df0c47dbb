"""No kernel gets outside its buffers: each attempt ends in a finding that names the line."""

import numpy as np
import pytest
from snippets import PROLOGUE, described, marked, run, sites

import cdna_emu


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        ("global_load_dword v2, v1, s[8:9] offset:3848 ;!", "memory",
         "lane 62 of wave 0 reads 4 bytes at 0x6800001000, offset 4,096 of argument 0 (4,096 bytes): 4 bytes too far"),
        ("global_store_dwordx2 v1, v[0:1], s[8:9] offset:3840 ;!", "memory", "lane 63 of wave 0 writes 8 bytes"),
        ("global_store_byte v1, v0, s[8:9] offset:-1 ;!", "memory", "1 bytes before argument 0"),
        ("s_load_dwordx2 s[4:5], s[8:9], 4092 ;!", "memory", "wave 0 reads 8 bytes"),
        ("s_mov_b32 s10, -1\nbuffer_store_dword v0, v1, s[8:11], 0 offen offset:4000 ;!", "memory", "lane 24"),
        ("v_mov_b64 v[2:3], 0\nflat_load_dword v2, v[2:3] ;!", "memory", "at 0x0, outside every buffer"),
        ("global_load_dword v2, v[4:5], off ;!", "memory", "outside every buffer; the nearest is argument 0"),
        ("v_mov_b64 v[2:3], -4\nglobal_store_dwordx2 v[2:3], v[0:1], off ;!", "memory", "outside every buffer"),
        ("s_getpc_b64 s[4:5]\nglobal_store_dword v1, v0, s[4:5] ;!", "memory", "the program's own code"),
        ("global_store_dword v1, v0, s[0:1] ;!", "memory", "the kernel's arguments (64 bytes), which is read-only"),
        ("global_atomic_add v1, v0, s[8:9] offset:2 ;!", "memory", "not aligned"),
        ("scratch_store_dword off, v0, off ;!", "memory", "outside every buffer"),
        ("s_setpc_b64 s[8:9] ;!", "memory", "where no instruction starts"),
        ("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, 2\ns_setpc_b64 s[4:5] ;!", "memory", "where no instruction starts"),
        ("s_branch data ;!\ndata: .long 0xffffffff", "instruction", "no instruction here"),
        ("s_branch 1000 ;!", "instruction", "no instruction here"),
        ("s_mov_b32 m0, 200\ns_nop 0\ns_movreld_b32 s0, 0 ;!", "instruction", "outside its allocation"),
        ("s_set_gpr_idx_on 250, gpr_idx(DST)\nv_mov_b32 v9, 0 ;!", "instruction", "outside its allocation"),
        ("s_set_gpr_idx_on 250, gpr_idx(SRC0)\nv_accvgpr_read_b32 v9, a6 ;!", "instruction", "outside its allocation"),
        ("s_trap 2 ;!", "trap", "traps"),
        ("s_sethalt 1 ;!", "instruction", "s_sethalt is not supported"),
        ("ds_gws_barrier v0 gds ;!", "instruction", "GDS"),
    ],
)  # fmt: skip
def test_faults_name_their_line(body, kind, message):
    _, findings = run(body)
    assert sites(findings) == [(kind, *marked(body))]
    assert message in findings[0].message


def test_a_faulting_store_writes_nothing_beside_its_buffer():
    whole = np.zeros(192, np.uint32)
    run("global_store_dword v1, v1, s[8:9] offset:4", buffer=whole[64:128])
    assert not whole.any()


def test_lanes_that_are_off_may_have_any_address():
    out, findings = run("""v_mov_b64 v[2:3], -1
        s_mov_b64 exec, 6
        v_mov_b64 v[2:3], s[8:9]
        global_atomic_add v[2:3], v0, off
        s_mov_b64 exec, 0
        global_store_dword v[4:5], v0, off""")
    assert (findings, out[0]) == ([], 3)


def test_one_instruction_can_reach_two_buffers():
    text = (
        PROLOGUE
        + """s_load_dwordx2 s[4:5], s[0:1], 8
        v_mov_b64 v[2:3], s[8:9]
        s_waitcnt lgkmcnt(0)
        s_mov_b64 exec, 2
        v_mov_b64 v[2:3], s[4:5]
        s_mov_b64 exec, 3
        global_store_dword v[2:3], v1, off"""
    )
    first, second = np.ones(1, np.uint32), np.ones(1, np.uint32)
    cdna_emu.assemble(text).kernel().launch(1, 64, [first, second])
    assert (first[0], second[0]) == (0, 4)


def test_a_scalar_load_may_round_the_last_bytes_up_to_a_dword():
    body = "s_load_dword s4, s[8:9], 4\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, s4\ns_mov_b64 exec, 1\n"
    whole = np.arange(1, 9, dtype=np.uint8)
    _, findings = run(body + "global_store_dword v1, v2, s[8:9]", buffer=whole[:6])
    assert (findings, whole[:4].tolist()) == ([], [5, 6, 0, 0])


def test_runaway_recursion_runs_out_of_scratch():
    body = """s_mov_b32 s32, 0
        deeper: scratch_store_dword off, v0, s32
        s_add_u32 s32, s32, 16
        s_call_b64 s[30:31], deeper"""
    with pytest.raises(cdna_emu.KernelError, match="runaway recursion") as caught:
        described(body, enable_private_segment=1, uses_dynamic_stack=1).launch(1, 128)
    assert sites(caught.value.findings) == [("memory", 3)]


def test_a_described_kernel_must_not_run_off_its_end():
    with pytest.raises(cdna_emu.KernelError, match="s_endpgm"):
        described('s_branch last\ns_endpgm\nlast: s_nop 0\n.pushsection .other, "ax"').launch(1, 64)


def test_what_is_never_reached_does_no_harm():
    assert run("s_cmp_eq_u32 0, 0\ns_cbranch_scc1 done\ns_sethalt 1\n.long 0xffffffff\ndone:")[1] == []


def test_a_fault_is_reported_along_with_the_missing_wait_behind_it():
    text = "s_load_dwordx2 s[8:9], s[0:1], 0\nv_mov_b32 v1, 0\nglobal_load_dword v1, v1, s[8:9]"
    with pytest.raises(cdna_emu.KernelError) as caught:
        cdna_emu.assemble(text).kernel().launch(1, 64, [None])
    assert sites(caught.value.findings) == [("wait", 3), ("memory", 3)]

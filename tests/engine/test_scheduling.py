"""Barriers, waves and workgroups that wait for each other, threads, and kernels that never end."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from snippets import PROLOGUE, marked, run, sites

import cdna_emu


def test_a_wave_that_has_ended_does_not_hold_up_a_barrier():
    out, findings = run(
        """v_readfirstlane_b32 s5, v0
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_cmp_eq_u32 s5, 128
        s_cbranch_scc1 done
        s_barrier
        ds_read_b32 v2, v1 offset:256
        s_waitcnt lgkmcnt(0)
        global_store_dword v1, v2, s[8:9]
        done: s_endpgm""",
        block=192,
    )
    assert findings == []
    np.testing.assert_array_equal(out[:128], np.arange(64, 192))


def test_waves_keep_abreast_from_one_wait_for_lds_to_the_next():
    """Each wave reads the other's bytes and then overwrites its own: a race, but one that lockstep wins."""
    body = """v_xor_b32 v3, 256, v1
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        ds_read_b32 v2, v3
        s_waitcnt lgkmcnt(0)
        ds_write_b32 v1, v1
        global_store_dword v1, v2, s[8:9]"""
    out, findings = run(body, block=128)
    assert {finding.kind for finding in findings} == {"lds-race"}
    np.testing.assert_array_equal(out[:128], np.arange(128) ^ 64)


@pytest.mark.parametrize("pause", ["s_sleep 1", "s_nop 0"])
def test_a_wave_can_spin_on_a_flag_that_a_later_wave_sets(pause):
    out, findings = run(
        f"""v_mov_b32 v2, 0
        v_readfirstlane_b32 s5, v0
        ds_write_b32 v2, v2
        s_waitcnt lgkmcnt(0)
        s_barrier
        s_cmp_eq_u32 s5, 0
        s_cbranch_scc1 spin
        v_mov_b32 v3, 42
        ds_write_b32 v2, v3
        s_endpgm
        spin: {pause}
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        v_cmp_eq_u32 vcc, 0, v3
        s_cbranch_vccnz spin
        global_store_dword v1, v3, s[8:9]""",
        block=128,
    )
    assert findings == []
    assert (out[:64] == 42).all()


def test_workgroups_can_meet_at_a_barrier_in_memory():
    groups = 304
    out, findings = run(
        f"""s_mov_b64 exec, 1
        v_mov_b32 v2, 1
        global_atomic_add v1, v2, s[8:9]
        spin: global_load_dword v3, v1, s[8:9] sc1
        s_sleep 1
        s_waitcnt vmcnt(0)
        v_cmp_gt_u32 vcc, {groups}, v3
        s_cbranch_vccnz spin
        v_lshlrev_b32 v1, 2, s2
        global_store_dword v1, v3, s[8:9] offset:4""",
        grid=groups,
    )
    assert findings == []
    assert (out[: groups + 1] == groups).all()


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_float_atomics_add_in_launch_order(threads):
    groups = 3000
    values = np.random.default_rng(0).standard_normal((groups + 1, 64)).astype(np.float32) * 1000
    expected = np.add.accumulate(values, axis=0, dtype=np.float32)[-1]
    body = """v_lshl_add_u32 v2, s2, 8, v1
        global_load_dword v2, v2, s[8:9] offset:256
        s_waitcnt vmcnt(0)
        global_atomic_add_f32 v1, v2, s[8:9]"""
    run(body, grid=groups, buffer=values, threads=threads)
    np.testing.assert_array_equal(values[0], expected)


@pytest.mark.parametrize("threads", [1, 4])
def test_the_first_fault_in_launch_order_is_reported(threads):
    body = """s_movk_i32 s5, 2000
        delay: s_sub_u32 s5, s5, 1
        s_cbranch_scc0 delay
        v_lshl_add_u32 v2, s2, 8, v1
        global_atomic_add v2, v0, s[8:9]"""
    _, (finding,) = run(body, grid=(10, 10), buffer=np.zeros(7 * 64 + 5, np.uint32), threads=threads)
    assert finding.message.startswith("lane 5 of wave 0 of workgroup 7,0 writes 4 bytes")


def test_instructions_are_counted_across_branches_and_calls():
    text = """s_mov_b32 s5, 9
        again: s_call_b64 s[6:7], function
        s_sub_u32 s5, s5, 1
        s_cbranch_scc0 again
        s_endpgm
        function: s_nop 0
        s_setpc_b64 s[6:7]"""
    assert cdna_emu.assemble(text).kernel().launch(3, 128).instructions == 6 * (1 + 10 * 5 + 1)


def test_a_branch_into_the_middle_of_an_instruction():
    out, _ = run("""s_mov_b32 s5, 0
        s_cmp_eq_u32 s5, 1
        whole: s_cbranch_scc1 1
        s_mov_b32 s6, 0x80058105
        s_cmp_eq_u32 s5, 0
        s_cbranch_scc1 whole
        v_mov_b32 v2, s5
        global_store_dword v1, v2, s[8:9]""")  # the literal is s_add_u32 s5, s5, 1
    assert out[0] == 1


@pytest.mark.parametrize(
    "body",
    [
        "again: s_branch again ;!",
        "again: s_xor_b32 s5, s5, 1\ns_barrier\ns_branch again ;!",
        "again: global_load_dword v2, v1, s[8:9] sc0 sc1\ns_waitcnt vmcnt(0)\ns_branch again ;!",
    ],
)
def test_a_repeating_state_is_a_hang(body):
    _, findings = run(body, grid=3, block=128)
    assert sites(findings) == [("hang", *marked(body))]
    assert "loops for ever" in findings[0].message


def test_the_instruction_limit_stops_a_loop_that_keeps_changing():
    body = "again: v_add_u32 v2, 1, v2\ns_branch again ;!"
    _, findings = run(body, max_instructions=1_000_000)
    assert sites(findings) == [("hang", *marked(body))]
    assert "1,000,000 instructions" in findings[0].message


def test_a_loop_whose_only_progress_is_in_memory_is_no_hang():
    body = """s_mov_b64 exec, 1
        v_mov_b32 v2, 1
        again: global_atomic_add v3, v1, v2, s[8:9] sc0
        s_waitcnt vmcnt(0)
        v_cmp_gt_u32 vcc, 300000, v3
        v_mov_b32 v3, 0
        s_cbranch_vccnz again"""
    out, findings = run(body)
    assert (findings, out[0]) == ([], 300001)


def test_progress_is_reported_and_can_stop_the_run():
    def progress(groups, instructions):
        if groups > 10:
            raise TimeoutError(instructions)

    kernel = cdna_emu.assemble("s_movk_i32 s5, 9999\nagain: s_sub_u32 s5, s5, 1\ns_cbranch_scc0 again").kernel()
    with pytest.raises(TimeoutError) as caught:
        kernel.launch(10_000_000, 64, progress=progress)
    assert caught.value.args[0] > 10 * 20_000


def test_ctrl_c_stops_a_long_run():
    script = f"""import cdna_emu, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
kernel = cdna_emu.assemble({"again: s_add_u32 s5, s5, 1 " + chr(10) + " s_branch again"!r}).kernel()
kernel.launch(8, 64, max_instructions=1 << 60, progress=lambda *_: print(flush=True))"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_launches_from_several_python_threads_do_not_mix():
    from concurrent.futures import ThreadPoolExecutor

    kernel = cdna_emu.assemble(PROLOGUE + "global_atomic_add v1, v0, s[8:9]").kernel()
    buffers = [np.zeros(64, np.uint32) for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: kernel.launch(500 * n, 64, [buffers[n]]), range(8)))
    np.testing.assert_array_equal(buffers, np.outer(500 * np.arange(8), np.arange(64)))

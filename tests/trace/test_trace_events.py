"""The events of a trace, in Python."""

import tracemalloc

import numpy as np
import pytest
from replaying import check_trace
from snippets import PROLOGUE, counting_buffer
from tracing import FIRST_LINE, SHAPES, launch_of, matrix_case

import cdna_emu
from cdna_emu.programs import PROGRAMS

STORE_IDS = "v_lshl_add_u32 v2, s2, 7, v0\nv_lshlrev_b32 v1, 2, v2\nv_add_u32 v2, 5, v2\n"
STORE_IDS += "global_store_dword v1, v2, s[8:9]\ns_endpgm"
COUNT_DOWN = "s_mov_b32 s12, {}\nagain: v_add_u32 v2, s12, v0\ns_sub_u32 s12, s12, 1\ns_cmp_lg_u32 s12, 0\n"
COUNT_DOWN += "s_cbranch_scc1 again"


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_traced_program_gives_the_same_bits_and_its_writes_rebuild_its_state(name):
    case = PROGRAMS[name].prepare()
    kernel = cdna_emu.load(case.path, case.target, symbols=case.symbols).kernel()
    assert check_trace(cdna_emu.Launch(kernel, case.grid, case.block, case.args)) > 0
    assert case.compare().passed


@pytest.mark.parametrize(
    "body",
    [
        "s_mov_b32 m0, 3\ns_nop 1\ns_movreld_b32 s20, s10\ns_movrels_b32 s12, s8",
        "v_mov_b32 v8, 0\ns_mov_b32 s12, 2\ns_set_gpr_idx_on s12, gpr_idx(DST)\nv_mov_b32 v4, v0\ns_set_gpr_idx_off",
        "v_cmpx_gt_u32 vcc, 5, v0\nv_mov_b32 v2, 7\nv_swap_b32 v2, v1\nv_writelane_b32 v2, s10, 40",
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1\nv_add_co_u32 v2, vcc, -3, v0\ns_getpc_b64 s[12:13]",
        "global_atomic_add v2, v1, v0, s[8:9] sc0\nv_mov_b32 v3, 8\nds_write_b32 v3, v0\nds_add_u32 v3, v0",
        "s_mov_b32 m0, 0\ns_nop 1\nbuffer_load_dword v1, s[8:11], 0 offen lds\ns_waitcnt vmcnt(0)",
    ],
    ids=["relative", "indexed", "lanes", "mode", "atomics", "to-lds"],
)
def test_writes_that_the_operands_do_not_name_are_recorded(body):
    assert check_trace(launch_of(f"{body}\ns_endpgm", grid=2, lds_bytes=512)) > 0


def test_an_event_has_arrays_in_the_type_of_its_instruction():
    body = "v_cvt_f32_u32 v2, v0\nv_cmpx_gt_u32 vcc, 8, v0\nv_cvt_pkrtz_f16_f32 v2, v2, -1.0"
    *_, packed = launch_of(body).trace()
    (write,) = packed.writes
    assert (packed.line, packed.exec, write.name, write.type) == (FIRST_LINE + 2, 0xFF, "v2", "f16")
    np.testing.assert_array_equal(write.before.view(np.float32), [np.arange(64)])
    np.testing.assert_array_equal(write.values[:, :8], [np.arange(8), [-1] * 8])
    np.testing.assert_array_equal(write.after[:, 8:], write.before[:, 8:])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("workgroups", "expected"), [(5, [5]), ("6-7", [6, 7]), ([0, 4], [0, 4])])
def test_chosen_waves_are_traced_and_all_run(workgroups, expected, threads):
    buffer, kernel = counting_buffer(), cdna_emu.assemble(PROLOGUE + STORE_IDS).kernel()
    trace = kernel.trace(8, 128, [buffer], threads=threads, workgroups=workgroups, waves=1)
    assert [(event.workgroup[0], event.wave) for event in trace] == [(n, 1) for n in expected for _ in range(10)]
    assert trace.finish().instructions == 8 * 2 * 10
    np.testing.assert_array_equal(buffer, np.arange(1024) + 5)


@pytest.mark.parametrize("count", [0, 3, 25])
def test_the_launch_is_finished_after_the_count(count):
    buffer = counting_buffer()
    trace = launch_of(STORE_IDS, 8, 128, buffer).trace(count=count)
    assert len(list(trace)) == count
    assert trace.finish().instructions == 8 * 2 * 10
    np.testing.assert_array_equal(buffer, np.arange(1024) + 5)


def test_lines_registers_lanes_and_watches():
    launch = launch_of(COUNT_DOWN.format(3))
    assert [event.step for event in launch.trace(lines="again")] == [7, 11, 15]
    assert [int(event.writes[0].after[0]) for event in launch.trace(registers="s12")] == [3, 2, 1, 0]
    events = list(launch.trace(lines=FIRST_LINE + 2, lanes="1,60-61", watch="v2"))
    assert [event.watched[0].bits.tolist() for event in events] == [[[1 + n, 60 + n, 61 + n]] for n in (3, 2, 1)]
    assert [event.taken for event in launch.trace(lines=FIRST_LINE + 4)] == [True, True, False]


@pytest.mark.parametrize("workgroup", [0, 8, 9])
def test_a_fault_is_reported_whichever_workgroup_is_traced(workgroup):
    trace = launch_of(STORE_IDS, 10, 128).trace(workgroups=workgroup)
    assert [event.line for event in trace if event.fault] == [FIRST_LINE + 3] * (workgroup == 8)
    with pytest.raises(cdna_emu.KernelError, match="wave 0 of workgroup 8 writes"):
        trace.finish()


def test_findings_of_waves_that_are_not_traced_count():
    launch = launch_of("global_load_dword v2, v1, s[8:9]\nv_mov_b32 v3, v2", grid=5)
    assert [(each.kind, each.count) for each in launch.trace(workgroups=2).findings()] == [("wait", 5)]


@pytest.mark.parametrize("shape", SHAPES)
def test_matrices(shape):
    source, data, expected = matrix_case(shape)
    (event,) = (each for each in cdna_emu.assemble(source, "gfx950").kernel().trace(1, 64, [data]) if each.is_matrix)
    assert event.matrices().keys() == expected.keys()
    for name, matrix in event.matrices().items():
        np.testing.assert_array_equal(matrix.astype(float), expected[name], err_msg=name)
    assert "D: " in event._repr_html_()


def test_memory_does_not_grow_with_the_trace():
    sizes = []
    tracemalloc.start()
    for event in launch_of(COUNT_DOWN.format(3000)).trace():
        if event.step in (2000, 12000):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 10_000


def test_a_result_displays_its_findings_as_text():
    source = "v_cmp_eq_u32 vcc, 0, v0\nv_div_fmas_f32 v1, v0, v0, v0"
    shown = cdna_emu.assemble(source, name="<b>k</b>.s").kernel().launch(1, 64)._repr_html_()
    assert "2 instructions</b>: 1 warning" in shown
    assert "&lt;b&gt;k&lt;/b&gt;.s:2" in shown

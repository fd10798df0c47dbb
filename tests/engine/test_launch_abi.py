"""The registers and memory that a kernel starts with, against LLVM's AMDGPUUsage."""

import struct

import numpy as np
import pytest
from snippets import PROLOGUE, described, run

import cdna_emu

POINTER = ("global_buffer", 0, 8)


def dump_sgprs(count, pointer):
    """Stores s0 and on, of the workgroup that runs last."""
    moves = [f"v_writelane_b32 v4, s{number}, {number}" for number in range(count)]
    return "\n".join([*moves, f"s_load_dwordx2 s[24:25], s[{pointer}:{pointer + 1}], 0", "v_lshlrev_b32 v5, 2, v0",
                      "s_waitcnt lgkmcnt(0)", "global_store_dword v5, v4, s[24:25]"])  # fmt: skip


def copy_words(source):
    """Copies 64 dwords from the address in an SGPR pair to the first argument, whose pointer is in s[2:3]."""
    return f"""s_load_dwordx2 s[8:9], s[2:3], 0
        v_lshlrev_b32 v1, 2, v0
        global_load_dword v2, v1, {source}
        s_waitcnt vmcnt(0) lgkmcnt(0)
        global_store_dword v1, v2, s[8:9]"""


@pytest.mark.parametrize("target", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_ids_cover_a_three_dimensional_grid(target):
    grid, block = (3, 2, 4), (5, 7, 3)
    unpack = "" if target == "gfx908" else "v_bfe_u32 v1, v0, 10, 10\nv_bfe_u32 v2, v0, 20, 10\nv_and_b32 v0, 1023, v0"
    text = f"""{unpack}
        s_load_dwordx2 s[8:9], s[0:1], 0
        v_mad_u32_u24 v3, v2, 7, v1
        v_mad_u32_u24 v3, v3, 5, v0
        s_mul_i32 s5, s4, 2
        s_add_u32 s5, s5, s3
        s_mul_i32 s5, s5, 3
        s_add_u32 s5, s5, s2
        s_mul_i32 s5, s5, 105
        v_add_u32 v3, s5, v3
        v_mul_u32_u24 v3, 24, v3
        v_mov_b32 v4, s2
        v_mov_b32 v5, s3
        v_mov_b32 v6, s4
        s_waitcnt lgkmcnt(0)
        global_store_dwordx3 v3, v[4:6], s[8:9]
        global_store_dwordx3 v3, v[0:2], s[8:9] offset:12
    """
    out = np.zeros((*grid[::-1], *block[::-1], 6), np.uint32)
    result = cdna_emu.assemble(text, target=target).kernel().launch(grid, block, [out])
    np.testing.assert_array_equal(out, np.moveaxis(np.indices(out.shape[:-1])[[2, 1, 0, 5, 4, 3]], 0, -1))
    assert result.instructions == 24 * 2 * len([line for line in text.splitlines() if line.strip()])


def test_user_and_system_sgprs_are_packed_in_order():
    kernel = described(
        dump_sgprs(12, pointer=2),
        user_sgpr_dispatch_ptr=1,
        user_sgpr_dispatch_id=1,
        user_sgpr_private_segment_size=1,
        private_segment_fixed_size=48,
        user_sgpr_count=8,
        system_sgpr_workgroup_id_z=1,
        system_sgpr_workgroup_info=1,
    )
    out = np.zeros(64, np.uint32)
    kernel.launch((3, 4, 5), 64, [out], threads=1)
    assert out[4:7].tolist() == [0, 0, 48]
    assert out[8:11].tolist() == [2, 4, 1 << 31 | 1]


def test_preloaded_arguments_skip_the_prologue():
    body = "s_trap 2\n.p2align 8\n" + dump_sgprs(5, pointer=0)
    kernel = described(body, user_sgpr_kernarg_preload_length=2, user_sgpr_kernarg_preload_offset=3)
    out = np.zeros(64, np.uint32)
    kernel.launch(1, 64, [out, np.uint32(5), np.uint32(6), np.uint32(7)])
    assert out[2:5].tolist() == [6, 7, 0]


@pytest.mark.parametrize("with_metadata", [False, True])
def test_hidden_arguments(with_metadata):
    hidden = [(f"hidden_block_count_{axis}", 8 + 4 * n, 4) for n, axis in enumerate("xyz")]
    hidden += [(f"hidden_group_size_{axis}", 20 + 2 * n, 2) for n, axis in enumerate("xyz")]
    hidden += [("hidden_grid_dims", 72, 2), ("hidden_dynamic_lds_size", 128, 4)]
    arguments = [POINTER, *hidden] if with_metadata else None
    kernel = described(copy_words("s[2:3]"), arguments=arguments, user_sgpr_dispatch_ptr=1, kernarg_size=264)
    out = np.zeros(64, np.uint32)
    kernel.launch((2, 3), 64, [out], lds_bytes=100)
    assert struct.unpack_from("<3I3H", out, 8) == (2, 3, 1, 64, 1, 1)
    assert (out[18], out[32]) == (2, 100)


def test_dispatch_packet():
    kernel = described("s_mov_b64 exec, 0xffff\n" + copy_words("s[0:1]"), user_sgpr_dispatch_ptr=1,
                       group_segment_fixed_size=256)  # fmt: skip
    out = np.zeros(64, np.uint32)
    kernel.launch((2, 3, 5), (16, 2), [out], lds_bytes=64)
    assert struct.unpack_from("<3H2x3I4xI", out, 4) == (16, 2, 1, 32, 6, 5, 320)


def test_the_last_wave_lacks_the_lanes_past_the_block():
    out, _ = run("v_mov_b32 v2, 7\nglobal_store_dword v1, v2, s[8:9]", block=70)
    assert out[:72].tolist() == [7] * 70 + [70, 71]


@pytest.mark.parametrize(("denormals", "expected"), [(0, 0), (3, 2)])
def test_the_descriptor_sets_the_mode(denormals, expected):
    body = PROLOGUE + "v_mov_b32 v2, 1\nv_add_f32 v2, v2, v2\nglobal_store_dword v1, v2, s[8:9]"
    out = np.ones(64, np.uint32)
    described(body, float_denorm_mode_32=denormals).launch(1, 64, [out])
    assert (out == expected).all()


def test_a_change_of_mode_applies_to_code_that_has_run_before():
    out, _ = run("""s_mov_b32 s5, 3
        again:
        s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s5
        v_mov_b32 v2, 1
        v_add_f32 v2, v2, v2
        global_store_dword v1, v2, s[8:9]
        v_add_u32 v1, 256, v1
        s_sub_u32 s5, s5, 3
        s_cbranch_scc0 again""")
    assert out[:128].tolist() == [2] * 64 + [0] * 64


def test_agprs_share_the_file_from_accum_offset_on():
    body = PROLOGUE + "v_accvgpr_write_b32 a1, 9\nglobal_store_dword v1, v17, s[8:9]"
    out = np.zeros(64, np.uint32)
    described(body).launch(1, 64, [out])
    assert (out == 9).all()


@pytest.mark.parametrize("is_bare", [True, False])
def test_gpr_indexing_reaches_agprs_that_no_instruction_names(is_bare):
    body = f"""{PROLOGUE}
        v_accvgpr_write_b32 a1, 1
        s_set_gpr_idx_on 11, gpr_idx(DST)
        v_accvgpr_write_b32 a1, 9
        s_set_gpr_idx_on 12, gpr_idx(SRC0)
        v_accvgpr_read_b32 v2, a0
        s_set_gpr_idx_off
        v_accvgpr_read_b32 v3, a1
        v_lshl_add_u32 v2, v2, 4, v3
        global_store_dword v1, v2, s[8:9]"""
    out = np.zeros(64, np.uint32)
    (cdna_emu.assemble(body).kernel() if is_bare else described(body)).launch(1, 64, [out])
    assert (out == 0x91).all()


def test_a_register_past_the_allocation_is_an_error():
    with pytest.raises(cdna_emu.KernelError, match=r"a16 is beyond the 16 AGPRs") as caught:
        described("s_nop 0\nv_accvgpr_write_b32 a16, 0").launch(1, 64)
    assert caught.value.findings[0].line == 3


def test_device_globals_last_from_launch_to_launch():
    module = cdna_emu.assemble("""s_getpc_b64 s[4:5]
        s_add_u32 s4, s4, total@rel32@lo+4
        s_addc_u32 s5, s5, total@rel32@hi+12
        v_mov_b32 v1, 0
        global_atomic_add v1, v0, s[4:5]
        s_endpgm
        .data
        total: .long 5""")
    for _ in range(2):
        module.kernel().launch(1, 64)
    assert module.variable("total", np.uint32).tolist() == [5 + 2 * sum(range(64))]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": (1, 2, 3, 4)}, "grid must be one to three"),
        ({"grid": 1.5}, "grid must be one to three"),
        ({"grid": "4"}, "grid must be one to three"),
        ({"grid": -1}, "grid must be"),
        ({"grid": 1 << 26}, "too large"),
        ({"grid": (1 << 16, 1 << 16, 2)}, "too large"),
        ({"block": 0}, "block must be"),
        ({"block": (32, 33)}, "at most 1024 work-items"),
        ({"lds_bytes": 65537}, "65,537 bytes of LDS"),
        ({"lds_bytes": -1}, "lds_bytes must be"),
        ({"threads": 0}, "threads must be"),
        ({"checks": "hazrd"}, "did you mean hazard"),
        ({"checks": True}, "checks must be"),
        ({"args": np.zeros(3)}, "args must be a list"),
    ],
)
def test_bad_launches_are_refused(options, message):
    with pytest.raises(cdna_emu.Error, match=message):
        cdna_emu.assemble("s_endpgm").kernel().launch(**{"grid": 1, "block": 64} | options)


def test_the_block_must_suit_the_metadata():
    with pytest.raises(cdna_emu.Error, match="compiled for at most 128"):
        described("", arguments=[], metadata=".max_flat_workgroup_size: 128").launch(1, 256)
    with pytest.raises(cdna_emu.Error, match=r"compiled for block \(8, 8, 1\)"):
        described("", arguments=[], metadata=".reqd_workgroup_size: [8, 8, 1]").launch(1, 64)


def test_an_empty_grid_runs_nothing():
    assert cdna_emu.assemble("s_trap 2").kernel().launch(0, 64).instructions == 0

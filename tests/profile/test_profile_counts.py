"""Executions, lanes, bytes, cache lines and matrix work."""

import numpy as np
import pytest
from snippets import PROLOGUE, counting_buffer

import cdna_emu


def profile(body, grid=1, block=64, target="gfx942", buffer=None, **options):
    kernel = cdna_emu.assemble(PROLOGUE + body, target).kernel()
    return kernel.profile(grid, block, [counting_buffer() if buffer is None else buffer], **options)


def test_a_loop_that_lanes_leave_one_by_one():
    body = """v_mov_b32 v2, 0
    again: v_add_u32 v2, 1, v2
        v_cmpx_le_u32 vcc, v2, v0
        s_cbranch_execnz again"""
    result = profile(body, grid=3, block=100)
    turns, lanes = 3 * (64 + 100), 3 * sum(item + 1 for item in range(100))
    assert (result.of("v_add_u32").executions, result.of("v_add_u32").active_lanes) == (turns, lanes)
    assert result.of("s_cbranch").branches_taken == turns - 3 * 2
    assert result.of("s_").mean_lanes is None
    assert result.total.executions == result.instructions == sum(result.mix.values())
    assert result.mix["branch"] == turns


@pytest.mark.parametrize(("target", "line"), [("gfx90a", 64), ("gfx942", 128), ("gfx950", 128)])
@pytest.mark.parametrize(("width", "size"), [("ubyte", 1), ("dword", 4), ("dwordx4", 16)])
def test_a_gather(target, line, width, size):
    buffer = counting_buffer()
    buffer[:100] = offsets = 4 * np.random.default_rng(size).integers(0, 1000, 100)
    body = f"""global_load_dword v2, v1, s[8:9]
        s_waitcnt vmcnt(0)
        global_load_{width} v[4:{3 + -(-size // 4)}], v2, s[8:9]"""
    counts = profile(body, 1, 100, target, buffer).sites[-1].counts
    waves = offsets[:64], offsets[64:]
    assert counts.cache_lines == sum(len({(at + n) // line for at in wave for n in range(size)}) for wave in waves)
    assert (counts.bytes_read, counts.bytes_written) == (100 * size, 0)


@pytest.mark.parametrize(
    ("instruction", "read", "written", "lines"),
    [
        ("global_store_short v1, v0, s[8:9]", 0, 128, 2),
        ("global_atomic_add v1, v0, s[8:9]", 256, 256, 2),
        ("s_load_dwordx8 s[16:23], s[8:9], 48", 32, 0, 2),
        ("buffer_load_dwordx4 v[4:7], v1, s[8:11], 0 offen", 1024, 0, 3),
        ("s_mov_b64 exec, 0\nglobal_store_dword v1, v0, s[8:9]", 0, 0, 0),
    ],
)
def test_bytes_and_lines(instruction, read, written, lines):
    counts = profile(instruction).sites[-1].counts
    assert (counts.bytes_read, counts.bytes_written, counts.cache_lines) == (read, written, lines)


def test_a_load_to_lds_counts_on_both_sides():
    counts = profile("s_mov_b32 m0, 0\ns_nop 0\nbuffer_load_dword v1, s[8:11], 0 offen lds").of("buffer_")
    assert (counts.bytes_read, counts.cache_lines, counts.lds_bytes, counts.bank_conflicts) == (256, 2, 256, 0)


def test_lanes_out_of_range_move_nothing():
    counts = profile("s_mov_b32 s10, 160\nbuffer_load_dword v2, v1, s[8:11], 0 offen", grid=2).of("buffer_")
    assert (counts.lanes_out_of_range, counts.bytes_read, counts.cache_lines) == (2 * 24, 2 * 160, 2 * 2)
    counts = profile("ds_write_b32 v1, v0 offset:400", lds_bytes=512).of("ds_")
    assert (counts.lanes_out_of_range, counts.lds_bytes) == (64 - 112 // 4, 112)


def test_counts_last_through_a_long_run():
    counts = profile("global_load_dword v2, v1, s[8:9]\nds_read_b32 v3, v1", grid=5000, block=128).of("global", "ds")
    assert (counts.bytes_read, counts.cache_lines, counts.lds_cycles) == (5000 * 512, 5000 * 4, 5000 * 4)


# A pass is four of the cycles in AMD's guides.
@pytest.mark.parametrize(
    ("target", "instruction", "cycles", "products"),
    [
        ("gfx90a", "v_mfma_f32_16x16x16f16 v[4:7], v[8:9], v[8:9], 0", 32, 16 * 16 * 16),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[8:9], 0", 16, 16 * 16 * 16),
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32 v[4:7], v8, v8, 0", 8, 16 * 4 * 4),
        ("gfx942", "v_mfma_f32_32x32x2_f32 v[16:31], v8, v8, 0", 64, 32 * 32 * 2),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 v[4:7], v[8:15], v[8:15], 0", 32, 16 * 16 * 128),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 v[4:7], v[8:11], v[8:11], 0 cbsz:4 blgp:4", 16, 16 * 16 * 128),
    ],
)
def test_matrix_work(target, instruction, cycles, products):
    total = profile(instruction, grid=3, target=target).total
    assert (total.mfma_passes, total.mfma_flops) == (3 * cycles // 4, 3 * 2 * products)


def test_an_error_is_raised_as_by_launch():
    with pytest.raises(cdna_emu.KernelError, match="too far"):
        profile("global_store_dword v1, v0, s[8:9] offset:4000")

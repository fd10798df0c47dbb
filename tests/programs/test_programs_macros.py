"""The include files, as a user's own kernel calls them."""

import ml_dtypes
import numpy as np
import pytest

import cdna_emu

LANE = np.arange(64)
PAYLOAD = "payload_init FP8, FP4, 256, 256, 128, 256, 64, 32, 32, 32, num_pipeline_stages=3"


def assemble(include, body, target="gfx942"):
    """A kernel of three buffers: s_x, s_y and s_out."""
    text = f"""
        .include "{include}.inc"
        sgpr s_x, 2
        sgpr s_y, 2
        sgpr s_out, 2
        sgpr s_four, 4
        vgpr v_out, 4
        vgpr v_offset
        .macro show_sgprs
            .irp i, 0, 1, 2, 3
                v_mov_b32 v[v_out+\\i], s[s_four+\\i]
            .endr
        .endm
        kernel_begin test
            s_load_dwordx4 s[s_x:s_y+1], s[0:1], 0
            s_load_dwordx2 s[s_out:s_out+1], s[0:1], 16
            clear_vgprs v_out, 4
            s_waitcnt lgkmcnt(0)
            {body}
            v_lshlrev_b32 v[v_offset], 4, v[v_thread]
            global_store_dwordx4 v[v_offset], v[v_out:v_out+3], s[s_out:s_out+1]
            s_endpgm
        kernel_end test, buffers="x y out"
    """
    return cdna_emu.assemble(text, target)


def run(include, body, x=None, y=None, target="gfx942", threads=64):
    """Each thread's four v_out registers."""
    out = np.zeros((threads, 4), np.uint32)
    assert not assemble(include, body, target).kernel().launch(1, threads, [x, y, out]).findings
    return out


def instructions(include, body, target="gfx942"):
    return cdna_emu.disassemble(assemble(include, body, target).code, target)


@pytest.mark.parametrize(("arguments", "size"), [("F16, 100", 200), ("I32", 2**32 - 4), ("F64", 2**32 - 8)])
def test_descriptor_words(arguments, size):
    body = f"""
        s_mov_b32 s[s_x], 0x89abcdef
        s_mov_b32 s[s_x+1], 0x1234
        resource_init s_four, s_x, {arguments}
        show_sgprs"""
    assert run("buffer_resource", body)[0].tolist() == [0x89ABCDEF, 0x1234, size, 0x00020000]


def test_the_empty_descriptor_is_four_zeros():
    assert not run("buffer_resource", "resource_init_empty s_four\nshow_sgprs").any()


@pytest.mark.parametrize(
    ("policy", "gfx942", "gfx90a", "gfx908"),
    [
        ("ALWAYS", "", "", ""),
        ("STREAMING", "nt", "slc", "slc"),
        ("GLOBAL", "sc1", "scc", ""),
        ("VOLATILE", "sc0 sc1", "glc scc", "glc"),
        ("WORKGROUP|STREAMING", "sc0 nt", "glc slc", "glc slc"),
        ("GLOBAL|STREAMING", "nt sc1", "slc scc", "slc"),
        *[(policy, "", "", "") for policy in ("WORKGROUP", "LAST_USE", "WRITE_BACK", "WRITE_THROUGH")],
    ],
)
def test_cache_policies(policy, gfx942, gfx90a, gfx908):
    body = f"""
        resource_load v_out, s_four, F32, 1, v0, cache_policy={policy}
        resource_store v_out, s_four, F32, 1, v0, cache_policy={policy}
        resource_load_to_lds 0, s_four, F32, vector_offset=v0, cache_policy={policy}"""
    for target, bits in {"gfx942": gfx942, "gfx90a": gfx90a, "gfx908": gfx908}.items():
        lines = [line for line in instructions("buffer_resource", body, target).splitlines() if "buffer_" in line]
        assert [line.partition("offen")[2].split() for line in lines] == [bits.split()] * 2 + [[*bits.split(), "lds"]]


@pytest.mark.parametrize(("rows", "columns", "records"), [(3, 5, 25), (1, 1, 1), (0, 5, 0), (3, 0, 0)])
def test_a_tensors_descriptor_ends_at_its_last_element(rows, columns, records):
    body = f"scatter_gather_init t, s_x, F16, {rows}, {columns}, 10, 8, 8\nv_mov_b32 v[v_out], s[t.buffer+2]"
    assert run("scatter_gather", body)[0, 0] == 2 * records


def test_the_cast_to_bf16_rounds_to_even_and_keeps_nan():
    bits = [0x3F808000, 0x3F818000, 0x3F808001, 0x7F7FFFFF, 0xFF800000, 0x80000000, 0x7F800001, 0xFFFFFFFF]
    x, y = np.array(bits * 8, np.uint32).view(np.float32), np.zeros(64, ml_dtypes.bfloat16)
    body = """
        scatter_gather_init from, s_x, F32, 1, 64, 64, 1, 64
        scatter_gather_init to, s_y, BF16, 1, 64, 64, 1, 64
        scatter_gather_load from, v_out, 1, 64, 1
        s_waitcnt vmcnt(0)
        scatter_gather_store to, v_out, 1, 64, 1, src_dtype=F32"""
    run("scatter_gather", body, x, y)
    with np.errstate(invalid="ignore"):
        assert np.array_equal(y.astype(np.float32), x.astype(y.dtype).astype(np.float32), equal_nan=True)


@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950"])
@pytest.mark.parametrize(("dtype", "numpy_type", "k"), [("F32", np.float32, 4), ("F16", np.float16, 16)])
def test_matrix_macros_can_follow_one_another_directly(target, dtype, numpy_type, k):
    x = np.random.default_rng(0).integers(-9, 9, (40, 37)).astype(numpy_type)
    y = np.zeros((18, 19), np.float32)
    shape = f"{dtype}, 16, 16, {k}"
    body = f"""
        vgpr v_a, 2
        vgpr v_b, 2
        load_matrix_a_amd v_a, s_x, 1, 2, 37, {shape}
        load_matrix_b_amd v_b, s_x, 20, 21, 37, {shape}
        matrix_mma v_out, v_a, v_b, v_out, {shape}
        store_matrix_d v_out, s_y, 2, 3, 19, {shape}"""
    run("load_matrix", body, x, y, target)
    assert np.array_equal(y[2:, 3:], x[1:17, 2 : 2 + k] @ x[20 : 20 + k, 21:])


@pytest.mark.parametrize(
    ("arguments", "registers", "row", "column"),
    [
        ("F32, 16, 16, 4", 1, LANE % 16, LANE // 16),
        ("F16, 16, 16, 16", 2, LANE % 16, 4 * (LANE // 16)),
        ("BF16, 4, 4, 4, n_blocks=16, tiles=2", 2, LANE % 4 + 8 * (LANE // 4), 0 * LANE),
    ],
)
def test_which_lane_holds_which_element_of_a(arguments, registers, row, column):
    a = np.arange(140 * 23, dtype=np.uint32 if registers == 1 else np.uint16).reshape(140, 23)
    out = run("load_matrix", f"load_matrix_a_amd v_out, s_x, 5, 3, 23, {arguments}", a)
    held = out[:, :registers].copy().view(a.dtype)
    assert np.array_equal(held, a[5 + row[:, None], 3 + column[:, None] + np.arange(held.shape[1])])


def smem_element(row, column, block_rows, k_tile_size=32):
    plain = column // k_tile_size * block_rows * k_tile_size + row * k_tile_size + column % k_tile_size
    vector = plain // 8
    order = np.array([0, 1, 3, 2, 6, 7, 5, 4, 12, 13, 15, 14, 10, 11, 9, 8])
    return 8 * (vector // 16 * 16 + order[vector % 16]) + plain % 8


@pytest.mark.parametrize("k_tile_size", [32, 64])
def test_the_smem_layout(k_tile_size):
    body = f"""
        mma_op_init F16, 16, 1, 2, 4, 1, 1, bk=128, wk=128
        divide v_out+1, v_out+2, v[v_thread], 128
        mma_op_smem_offset v_out, v[v_out+1], v[v_out+2], 48, {k_tile_size}"""
    row, column = np.divmod(np.arange(1024), 128)
    assert np.array_equal(run("mma_op", body, threads=1024)[:, 0], 2 * smem_element(row, column, 48, k_tile_size))


@pytest.mark.parametrize("transpose_b", [0, 1])
def test_waves_can_split_k_and_reset_their_accumulators(transpose_b):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 32, 64)).astype(np.float16)
    image = np.zeros((2, 32 * 64), np.float16)
    image[0, smem_element(*np.indices(a.shape), 32)] = a
    stored_b = b if transpose_b else b.T
    image[1, smem_element(*np.indices(stored_b.shape), len(stored_b))] = stored_b
    body = f"""
        lds_array TILES, 8192
        sgpr s_wave
        mma_op_init F16, 16, {transpose_b}, 2, num_k_tiles=1, num_m_mmas=1, num_n_mmas=1, bk=64, wk=32
        wave_id s_wave
        v_lshlrev_b32 v[v_offset], 4, v[v_thread]
        .rept 4
            global_load_dwordx4 v[v_out:v_out+3], v[v_offset], s[s_x:s_x+1]
            s_waitcnt vmcnt(0)
            ds_write_b128 v[v_offset], v[v_out:v_out+3]
            v_add_u32 v[v_offset], 2048, v[v_offset]
        .endr
        s_waitcnt lgkmcnt(0)
        s_barrier
        mma_op_a_warp_tile a_part, TILES, 32, 0, warp_k=s[s_wave]
        mma_op_b_warp_tile b_part, TILES+4096, 32, 16, warp_k=s[s_wave]
        .rept 2
            mma_op_reset_accumulator
            mma_op_load_tile_from_smem 0, a_part, b_part
            s_waitcnt lgkmcnt(0)
            mma_op_mma 0
            s_nop 7
        .endr
        .set v_out, v_out_reg_tile"""
    out = run("mma_op", body, image, threads=128).view(np.float32).reshape(2, 4, 16, 4)
    for wave, part in enumerate([slice(0, 32), slice(32, 64)]):
        assert np.array_equal(out[wave].transpose(1, 0, 2).reshape(16, 16), a[:16, part] @ b[16:, part].T)


def test_the_payloads_getters():
    def tiles(getters, addresses=""):
        body = (
            f"lds_array EARLIER, 4\n{PAYLOAD.replace('=3', '=6').replace('256, 256', '64, 64')}{addresses}\n{getters}"
        )
        return run("block_scaled_payload", f"{body}\nshow_sgprs", target="gfx950")[0].tolist()

    sizes = np.array([64 * 64, 128 * 256 // 2, 64 * 32, 32 * 32])
    arrays = 128 + 6 * (np.cumsum(sizes) - sizes)
    assert tiles("payload_get_tile s_four, 2, 2, 1") == (arrays + 5 * sizes).tolist()
    singly = [f"payload_get_{array}_tile s_four+{i}, 3, 1, {i % 3}" for i, array in enumerate(["a", "b", "sfa", "sfb"])]
    assert tiles("\n".join(singly)) == (arrays + [3, 4, 5, 3] * sizes).tolist()
    given = ", a_tiles=1024, b_tiles=512, sfa_tiles=256, sfb_tiles=0"
    assert tiles("payload_get_tile s_four, 1, 1, 0", given) == (sizes + np.array([1024, 512, 256, 0])).tolist()


def test_the_scale_layout():
    body = f"""
        {PAYLOAD.replace("=3", "=1")}
        v_and_b32 v[v_out+2], 255, v[v_thread]
        v_lshrrev_b32 v[v_out+3], 8, v[v_thread]
        payload_scale_offset v_out, sfa, v[v_out+2], v[v_out+3]
        v_add_u32 v[v_out+3], 4, v[v_out+3]
        payload_scale_offset v_out+1, sfa, v[v_out+2], v[v_out+3]"""
    out = run("block_scaled_payload", body, target="gfx950", threads=1024)
    # Bytes in order: 128 rows, 4 blocks, row % 32, row % 128 / 32, block % 4.
    by_block_and_row = np.arange(2048).reshape(2, 2, 32, 4, 4).transpose(1, 4, 0, 3, 2).reshape(8, 256)
    assert np.array_equal(out[:, :2].T.reshape(8, 256), by_block_and_row)


@pytest.mark.parametrize(
    ("include", "line", "target", "message"),
    [
        ("kernel", "vgpr v_many, 250", "gfx942", "v_many does not fit"),
        ("buffer_resource", "resource_load v_out, s_four, F32, 3, v0", "gfx942", "1, 2, 4, 8 or 16 bytes"),
        ("buffer_resource", "resource_store v_out, s_four, F64, 4, v0", "gfx942", "1, 2, 4, 8 or 16 bytes"),
        ("buffer_resource", "resource_load_to_lds 0, s_four, F32, 4, v0", "gfx942", "16 on gfx950"),
        ("load_matrix", "load_matrix_a_amd v_out, s_x, 0, 0, 16, F32, 16, 16, 16", "gfx942", "m=16, n=16, k=4"),
        ("load_matrix", "load_matrix_a_amd v_out, s_x, 0, 0, 16, F32, 16, 16, 4, 16", "gfx942", "m=16, n=16, k=4"),
        ("load_matrix", "load_matrix_a_amd v_out, s_x, 0, 0, 16, F16, 32, 32, 8", "gfx942", "n_blocks=16"),
        ("load_matrix", "load_matrix_b_amd v_out, s_x, 0, 0, 16, BF16, 4, 4, 4", "gfx942", "n_blocks=16"),
        ("load_matrix", "load_matrix_a_amd v_out, s_x, 0, 0, 16, F16, 4, 4, 4, 16", "gfx942", "`tiles` must"),
        ("load_matrix", "store_matrix_d v_out, s_x, 0, 0, 16, F64, 16, 16, 4", "gfx942", "F32, F16 or BF16"),
        ("load_matrix", "matrix_mma v_out, 0, 0, v_out, F32, 16, 16, 4", "gfx908", "gfx90a or later"),
        ("mma_op", "mma_op_init F16, 32, 1, 1, 1, 1, 1, 32, 32", "gfx942", "16x16x32 on gfx950"),
        ("mma_op", "mma_op_init F16, 16, 1, 1, 1, 1, 1, 32, 32", "gfx942", "k_group_size must be 2"),
        ("mma_op", "mma_op_init F32, 16, 1, 2, 1, 1, 1, 32, 32", "gfx942", "in_type must be"),
        ("mma_op", "mma_op_init F16, 16, 1, 2, 2, 1, 1, 64, 32", "gfx942", "wk must be"),
        ("block_scaled_payload", PAYLOAD, "gfx942", "needs gfx950"),
        ("block_scaled_payload", PAYLOAD, "gfx950", "do not fit"),
        ("block_scaled_payload", f"{PAYLOAD}, sfa_type=FP8", "gfx950", "must be E8M0"),
        (
            "scatter_gather",
            "scatter_gather_init t, s_x, F32, 9, 9, 9, 8, 8\nscatter_gather_load t, v_out, 12, 8, 1",
            "gfx942",
            "whole number of thread layouts",
        ),
    ],
)
def test_what_a_primitive_does_not_have_is_refused_when_assembled(include, line, target, message):
    with pytest.raises(cdna_emu.AssemblyError) as refusal:
        assemble(include, line, target)
    assert message in refusal.value.message

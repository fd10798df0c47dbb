; lds_transpose: dst = src.T through LDS, with and without bank conflicts.
;
; A workgroup of four waves moves a 64 x 64 tile. LDS, the memory that they share, turns it round, so that both the
; loads and the stores touch adjacent addresses. Wave w takes turns i = w, w + 4, ..., w + 60:
;
;     in:   lane l copies src[i][l] to tile[i][l]       along a row of the tile
;     out:  lane l copies tile[l][i] to dst[i][l]       down a column of the tile
;
; LDS has 32 banks (64 on gfx950), and dword d is in bank d % banks. Lanes that want different dwords of one bank are
; served one after another. With rows of 64 dwords, a whole column is in one bank. PADDED=1 makes the rows 65 dwords
; long, which puts each element of a column in the next bank. `cdna-emu profile lds_transpose` counts the conflicts.
;
; Launch: ceil(columns / 64) x ceil(rows / 64) workgroups of 256 threads. src is rows x columns f32.

.include "kernel.inc"

default PADDED, 0

.set ROW_BYTES, 4 * (64 + PADDED)
lds_array TILE, 64 * ROW_BYTES

sgpr s_src, 2
sgpr s_dst, 2
sgpr s_rows
sgpr s_columns
sgpr s_tile_row                                     ; where the tile starts in src
sgpr s_tile_column
sgpr s_wave
sgpr s_turn                                         ; i
sgpr s_row                                          ; the row of src or dst in this turn
sgpr s_row_start

vgpr v_lane
vgpr v_column                                       ; the lane's column of src or dst
vgpr v_offset
vgpr v_lds_address
vgpr v_value

kernel_begin lds_transpose
    s_load_dwordx4 s[s_src:s_dst+1], s[0:1], 0
    s_load_dwordx2 s[s_rows:s_columns], s[0:1], 16
    lane_id v_lane
    wave_id s_wave
    s_lshl_b32 s[s_tile_row], s[s_group_y], 6
    s_lshl_b32 s[s_tile_column], s[s_group_x], 6
    s_waitcnt lgkmcnt(0)

    ; In. Columns past the edge are masked off, and rows past the edge end the loop.
    v_add_u32 v[v_column], s[s_tile_column], v[v_lane]
    v_cmp_lt_u32 vcc, v[v_column], s[s_columns]
    s_mov_b64 exec, vcc
    s_mul_i32 s[s_row_start], s[s_wave], ROW_BYTES
    v_lshl_add_u32 v[v_lds_address], v[v_lane], 2, s[s_row_start]
    s_mov_b32 s[s_turn], s[s_wave]
copy_in:
    s_add_u32 s[s_row], s[s_tile_row], s[s_turn]
    s_cmp_ge_u32 s[s_row], s[s_rows]
    s_cbranch_scc1 tile_written
    s_mul_i32 s[s_row_start], s[s_row], s[s_columns]
    v_add_lshl_u32 v[v_offset], s[s_row_start], v[v_column], 2
    global_load_dword v[v_value], v[v_offset], s[s_src:s_src+1]
    s_waitcnt vmcnt(0)
    ds_write_b32 v[v_lds_address], v[v_value] offset:TILE
    v_add_u32 v[v_lds_address], 4 * ROW_BYTES, v[v_lds_address]
    s_add_u32 s[s_turn], s[s_turn], 4
    s_cmp_lt_u32 s[s_turn], 64
    s_cbranch_scc1 copy_in

tile_written:
    ; A barrier only says that every wave has come this far. So first wait until this wave's writes have landed.
    s_waitcnt lgkmcnt(0)
    s_barrier

    ; Out. The rows of dst are the columns of src.
    s_mov_b64 exec, -1
    v_add_u32 v[v_column], s[s_tile_row], v[v_lane]
    v_cmp_lt_u32 vcc, v[v_column], s[s_rows]
    s_mov_b64 exec, vcc
    v_mul_u32_u24 v[v_lds_address], ROW_BYTES, v[v_lane]
    v_lshl_add_u32 v[v_lds_address], s[s_wave], 2, v[v_lds_address]
    s_mov_b32 s[s_turn], s[s_wave]
copy_out:
    s_add_u32 s[s_row], s[s_tile_column], s[s_turn]
    s_cmp_ge_u32 s[s_row], s[s_columns]
    s_cbranch_scc1 done
    ds_read_b32 v[v_value], v[v_lds_address] offset:TILE    ; the read that conflicts
    s_mul_i32 s[s_row_start], s[s_row], s[s_rows]
    v_add_lshl_u32 v[v_offset], s[s_row_start], v[v_column], 2
    s_waitcnt lgkmcnt(0)
    global_store_dword v[v_offset], v[v_value], s[s_dst:s_dst+1]
    v_add_u32 v[v_lds_address], 4 * 4, v[v_lds_address]
    s_add_u32 s[s_turn], s[s_turn], 4
    s_cmp_lt_u32 s[s_turn], 64
    s_cbranch_scc1 copy_out

done:
    s_endpgm
kernel_end lds_transpose, buffers="src dst", integers="rows columns", max_threads=256

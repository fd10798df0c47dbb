; block_scaled_gemm: C = A @ B.T in MXFP8, MXFP6 or MXFP4, pipelined through LDS (BlockScaledTilePayload).
;
; Each 32 elements of a row of A or B share a scale, a power of two, which gfx950's scaled MFMA applies by itself.
; A workgroup of four waves makes a 128 x 128 tile of C, and each wave a 64 x 64 quarter, from tiles that are 128 deep.
;
; LDS is a circular buffer of STAGES stages, each of K_GROUP_SIZE tiles. Loads go there directly, and run STAGES - 1
; stages ahead. One barrier a turn says both that a stage is full and that the one before it is free. With 3 stages:
;
;     turn                0   1   2   3   4   5
;     starts to fill      0   1   2   0   1   2
;     multiplies                  0   1   2   0
;
; For 16 rows m of A, lane l holds 32 elements of row 16*m + l%16 and the scale of its block l/16; B is alike.
; block_scaled_payload.inc says which elements. In the end the lane holds C[16*m + l%16][16*n + 4*(l/16) + 0..3].
;
; Launch: ceil(n / 128) x ceil(m / 128) workgroups of 256 threads. k is a multiple of 128. a is m x k and b is n x k,
; tightly packed. sfa is m x k/32 and sfb is n x k/32, plain row-major E8M0. c is m x n f32.

.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
.include "block_scaled_payload.inc"
.include "buffer_resource.inc"
.include "accumulators.inc"

default A_TYPE, FP8
default B_TYPE, A_TYPE
default STAGES, 3
default K_GROUP_SIZE, 1

payload_init A_TYPE, B_TYPE, a_rows=128, a_columns=128, b_rows=128, b_columns=128, sfa_dim0=32, sfa_dim1=16, sfb_dim0=32, sfb_dim1=16, num_pipeline_stages=STAGES*K_GROUP_SIZE

.set CHUNK_BYTES, 256 * 16                          ; what the workgroup moves with one load each
.set A_CHUNKS, payload.a_tile_bytes / CHUNK_BYTES
.set B_CHUNKS, payload.b_tile_bytes / CHUNK_BYTES
.set LOADS_PER_STAGE, K_GROUP_SIZE * (A_CHUNKS + B_CHUNKS + 2)

sgpr s_a, 2
sgpr s_b, 2
sgpr s_sfa, 2
sgpr s_sfb, 2
sgpr s_c, 2
sgpr s_m
sgpr s_n
sgpr s_k
sgpr s_k_tiles                                      ; k / 128
sgpr s_a_resource, 4
sgpr s_b_resource, 4
sgpr s_sfa_resource, 4
sgpr s_sfb_resource, 4
sgpr s_a_tile                                       ; what payload_get_tile gives: four LDS addresses
sgpr s_b_tile
sgpr s_sfa_tile
sgpr s_sfb_tile
sgpr s_block_row                                    ; where the workgroup's tile starts in C
sgpr s_block_column
sgpr s_wave
sgpr s_wave_row                                     ; where the wave's quarter starts in that tile
sgpr s_wave_column
sgpr s_fill_stage                                   ; the producer: its stage, and the tile of K that comes next
sgpr s_fill_tile
sgpr s_stage                                        ; the consumer
sgpr s_tiles_left
sgpr s_k_idx
sgpr s_source_tile                                  ; the tile of K that is being loaded
sgpr s_source_offset
sgpr s_wave_share                                   ; where the wave's slots start in a chunk or a scale tile
sgpr s_last_row
sgpr s_row_stride                                   ; in memory, in bytes
sgpr s_num_records

vgpr v_lane
vgpr v_row
vgpr v_column
vgpr v_a_source, A_CHUNKS                           ; where the thread's loads start, for the first tile of K
vgpr v_b_source, B_CHUNKS
vgpr v_sfa_source
vgpr v_sfb_source
vgpr v_a_offset                                     ; where the lane's first fragment and scale are in a tile
vgpr v_b_offset
vgpr v_sfa_offset
vgpr v_sfb_offset
vgpr v_address
vgpr v_a, 4 * payload.a_bits                        ; four fragments
vgpr v_b, 4 * payload.b_bits
vgpr v_sfa, 4
vgpr v_sfb, 4
vgpr v_c, 64

; In the next four macros x is a or b, so that s_\x\()_tile reads as s_a_tile or s_b_tile.

; The descriptors of an operand and its scales, and the offsets that this thread loads from. Rows past the end repeat
; the last row; their results are never stored.
.macro set_up_loads x, rows, first_row, chunks
    s_sub_u32 s[s_last_row], \rows, 1
    s_mul_i32 s[s_num_records], \rows, s[s_k_tiles]
    resource_init s_sf\x\()_resource, s_sf\x, I32, s[s_num_records]
    s_mul_i32 s[s_num_records], s[s_num_records], payload.\x\()_row_bytes
    resource_init s_\x\()_resource, s_\x, I8, s[s_num_records]

    ; Thread t fills vector 256 * chunk + t of a tile.
    s_mul_i32 s[s_row_stride], s[s_k_tiles], payload.\x\()_row_bytes
    .set chunk, 0
    .rept \chunks
        v_add_u32 v[v_column], 256 * chunk, v[v_thread]
        divide v_row, v_column, v[v_column], payload.\x\()_row_bytes/16
        v_add_u32 v[v_row], \first_row, v[v_row]
        v_min_u32 v[v_row], s[s_last_row], v[v_row]
        v_mul_lo_u32 v[v_row], v[v_row], s[s_row_stride]
        v_lshl_add_u32 v[v_\x\()_source+chunk], v[v_column], 4, v[v_row]
        .set chunk, chunk + 1
    .endr

    ; Lane l < 32 of wave w fills dword d = 32 * w + l of a scale tile: the four scales of row d / 4 + 32 * (d % 4).
    v_lshl_add_u32 v[v_column], s[s_wave], 5, v[v_lane]
    divide v_row, v_column, v[v_column], 4
    v_lshl_add_u32 v[v_row], v[v_column], 5, v[v_row]
    v_add_u32 v[v_row], \first_row, v[v_row]
    v_min_u32 v[v_row], s[s_last_row], v[v_row]
    v_mul_lo_u32 v[v_sf\x\()_source], v[v_row], s[s_k_tiles]
.endm

.macro set_up_reads x, first_row
    divide v_column, v_row, v[v_lane], 16
    v_add_u32 v[v_row], \first_row, v[v_row]
    payload_fragment_offset v_\x\()_offset, \x, v[v_row], v[v_column]
    payload_scale_offset v_sf\x\()_offset, sf\x, v[v_row], v[v_column]
.endm

; Issues this wave's share of the loads for tile s_source_tile of K.
.macro load_tile x, chunks
    s_mul_i32 s[s_source_offset], s[s_source_tile], payload.\x\()_row_bytes
    s_mul_i32 s[s_wave_share], s[s_wave], 64 * 16
    s_add_u32 s[s_\x\()_tile], s[s_\x\()_tile], s[s_wave_share]
    .set chunk, 0
    .rept \chunks
        resource_load_to_lds s[s_\x\()_tile], s_\x\()_resource, I8, 16, v[v_\x\()_source+chunk], s[s_source_offset]
        s_add_u32 s[s_\x\()_tile], s[s_\x\()_tile], CHUNK_BYTES
        .set chunk, chunk + 1
    .endr

    s_mul_i32 s[s_wave_share], s[s_wave], 32 * 4
    s_add_u32 s[s_sf\x\()_tile], s[s_sf\x\()_tile], s[s_wave_share]
    s_mov_b32 exec_hi, 0                            ; half of each wave is enough for 128 dwords
    resource_load_to_lds s[s_sf\x\()_tile], s_sf\x\()_resource, I32, 1, v[v_sf\x\()_source], s[s_source_tile]
    s_mov_b32 exec_hi, -1
.endm

; Issues the reads of the wave's four fragments, 16 rows apart, and of their scales.
.macro read_tile x
    v_add_u32 v[v_address], s[s_\x\()_tile], v[v_\x\()_offset]
    .irp i, 0, 1, 2, 3
        payload_read_fragment v_\x+\i*payload.\x\()_bits, \x, v[v_address], 16*\i*payload.\x\()_row_bytes
    .endr
    v_add_u32 v[v_address], s[s_sf\x\()_tile], v[v_sf\x\()_offset]
    .irp i, 0, 1, 2, 3
        .set row, 16 * \i                           ; the scale layout, within one atom
        ds_read_u8 v[v_sf\x+\i], v[v_address] offset:row % 32 * 16 + row / 32 * 4
    .endr
.endm

.macro next_stage stage
    s_add_u32 s[\stage], s[\stage], 1
    s_cmp_eq_u32 s[\stage], STAGES
    s_cselect_b32 s[\stage], 0, s[\stage]
.endm

kernel_begin block_scaled_gemm
    s_load_dwordx8 s[s_a:s_sfb+1], s[0:1], 0
    s_load_dwordx4 s[s_c:s_n], s[0:1], 32
    s_load_dword s[s_k], s[0:1], 48
    lane_id v_lane
    wave_id s_wave
    s_lshl_b32 s[s_block_row], s[s_group_y], 7
    s_lshl_b32 s[s_block_column], s[s_group_x], 7
    s_lshr_b32 s[s_wave_row], s[s_wave], 1
    s_lshl_b32 s[s_wave_row], s[s_wave_row], 6
    s_and_b32 s[s_wave_column], s[s_wave], 1
    s_lshl_b32 s[s_wave_column], s[s_wave_column], 6
    set_up_reads a, s[s_wave_row]
    set_up_reads b, s[s_wave_column]
    clear_vgprs v_c, 64
    s_waitcnt lgkmcnt(0)

    s_lshr_b32 s[s_k_tiles], s[s_k], 7
    set_up_loads a, s[s_m], s[s_block_row], A_CHUNKS
    set_up_loads b, s[s_n], s[s_block_column], B_CHUNKS
    s_mov_b32 s[s_fill_stage], 0
    s_mov_b32 s[s_fill_tile], 0
    s_mov_b32 s[s_stage], 0
    s_mov_b32 s[s_tiles_left], s[s_k_tiles]

next_turn:
    s_waitcnt vmcnt((STAGES - 2) * LOADS_PER_STAGE) ; loads finish in order: only those of later stages are left
    s_barrier

    ; Produce: fill the stage that the last turn multiplied. Past the end of K, the last tile is loaded again, so that
    ; every stage has as many loads and the one s_waitcnt suits every turn.
    s_mov_b32 s[s_k_idx], 0
fill_tile:
    s_sub_u32 s[s_source_tile], s[s_k_tiles], 1
    s_min_u32 s[s_source_tile], s[s_source_tile], s[s_fill_tile]
    payload_get_tile s_a_tile, K_GROUP_SIZE, s[s_fill_stage], s[s_k_idx]
    load_tile a, A_CHUNKS
    load_tile b, B_CHUNKS
    s_add_u32 s[s_fill_tile], s[s_fill_tile], 1
    s_add_u32 s[s_k_idx], s[s_k_idx], 1
    s_cmp_lt_u32 s[s_k_idx], K_GROUP_SIZE
    s_cbranch_scc1 fill_tile
    next_stage s_fill_stage

    s_cmp_lt_u32 s[s_fill_tile], STAGES * K_GROUP_SIZE
    s_cbranch_scc1 next_turn                        ; the first turns only fill

    ; Consume: multiply the oldest stage.
    s_mov_b32 s[s_k_idx], 0
multiply_tile:
    payload_get_tile s_a_tile, K_GROUP_SIZE, s[s_stage], s[s_k_idx]
    read_tile a
    read_tile b
    s_waitcnt lgkmcnt(0)
    .irp n, 0, 1, 2, 3
        .irp m, 0, 1, 2, 3
            payload_mma v_c+4*(4*\n+\m), v_a+\m*payload.a_bits, v_b+\n*payload.b_bits, v_sfa+\m, v_sfb+\n
        .endr
    .endr

    s_sub_u32 s[s_tiles_left], s[s_tiles_left], 1
    s_cmp_eq_u32 s[s_tiles_left], 0
    s_cbranch_scc1 write_out
    s_add_u32 s[s_k_idx], s[s_k_idx], 1
    s_cmp_lt_u32 s[s_k_idx], K_GROUP_SIZE
    s_cbranch_scc1 multiply_tile
    next_stage s_stage
    s_branch next_turn

write_out:
    s_add_u32 s[s_wave_row], s[s_wave_row], s[s_block_row]
    s_add_u32 s[s_wave_column], s[s_wave_column], s[s_block_column]
    store_accumulators v_c, s_c, s[s_m], s[s_n], s[s_wave_row], s[s_wave_column], 64, 64
    s_endpgm
kernel_end block_scaled_gemm, buffers="a b sfa sfb c", integers="m n k", max_threads=256

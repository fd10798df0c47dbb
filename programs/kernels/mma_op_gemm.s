; mma_op_gemm: C = A @ B.T (or A @ B) in f16 or bf16, through swizzled LDS, for any M, N and K (MmaOpAMD).
;
; A workgroup of four waves makes a BLOCK_M x BLOCK_N tile of C, and each wave a quarter of that:
;
;     wave 0   wave 1
;     wave 2   wave 3
;
; Each turn of the loop takes BLOCK_K of K along this path, while the next turn's loads are already in flight:
;
;     memory  -- ScatterGatherAmd -->  registers  -- ds_write -->  LDS  -- load_tile_from_smem -->  fragments  -- mma
;
;     on the way in     thread t holds tile[t/4 + 64*i][32*j + 8*(t%4) + 0..7]
;     as a fragment     lane l holds   A[16*m + l%16][32*k_tile + 8*(l/16) + 0..7], and B likewise
;     in the end        lane l holds   C[16*m + l%16][16*n + 4*(l/16) + 0..3]
;
; There is one buffer in LDS, so a turn has two barriers: one when it is full, and one when it has been read.
; mma_op.inc describes its layout. SWIZZLE=0 gives the same result, and `cdna-emu profile` shows what that costs.
; The swizzle suits gfx942's 32 banks. On gfx950 the reads conflict two ways with it or without.
;
; Launch: ceil(n / BLOCK_N) x ceil(m / BLOCK_M) workgroups of 256 threads. a is m x lda. b is n x ldb, or k x ldb
; with TRANSPOSE_B=0. lda and ldb are multiples of 8, and the padding may hold anything. c is m x n f32.

.include "mma_op.inc"
.include "scatter_gather.inc"
.include "accumulators.inc"

default DTYPE, F16
default TRANSPOSE_B, 1
default SWIZZLE, 1
default BLOCK_M, 64
default BLOCK_N, 64
default BLOCK_K, 64
.if CDNA == 4
    default K_GROUP_SIZE, 1
.else
    default K_GROUP_SIZE, 2
.endif

.set WARP_M, BLOCK_M / 2
.set WARP_N, BLOCK_N / 2
.set K_TILES, BLOCK_K / K_TILE_SIZE
.if TRANSPOSE_B
    .set B_ROWS, BLOCK_N
    .set B_COLUMNS, BLOCK_K
.else
    .set B_ROWS, BLOCK_K
    .set B_COLUMNS, BLOCK_N
.endif

lds_array A_TILE, 2 * BLOCK_M * BLOCK_K
lds_array B_TILE, 2 * BLOCK_N * BLOCK_K

sgpr s_a, 2
sgpr s_b, 2
sgpr s_c, 2
sgpr s_m
sgpr s_n
sgpr s_k
sgpr s_lda
sgpr s_ldb
sgpr s_block_row                                    ; where the workgroup's tile starts in C
sgpr s_block_column
sgpr s_wave
sgpr s_wave_row                                     ; where the wave's part starts in that tile
sgpr s_wave_column
sgpr s_k_start                                      ; of the tiles that are being loaded
sgpr s_k_left                                       ; k - k_start

vgpr v_write_address
vgpr v_a_incoming, BLOCK_M * BLOCK_K / 512          ; 256 threads, two elements to a register
vgpr v_b_incoming, BLOCK_N * BLOCK_K / 512

mma_op_init DTYPE, K_TILE_SIZE/K_GROUP_SIZE, TRANSPOSE_B, K_GROUP_SIZE, K_TILES, WARP_M/16, WARP_N/16, bk=BLOCK_K, wk=BLOCK_K, swizzle=SWIZZLE

.macro load_from_memory
    scatter_gather_load a_tensor, v_a_incoming, BLOCK_M, BLOCK_K, SIMD_WIDTH, s[s_block_row], s[s_k_start]
    .if TRANSPOSE_B
        scatter_gather_load b_tensor, v_b_incoming, B_ROWS, B_COLUMNS, SIMD_WIDTH, s[s_block_column], s[s_k_start]
    .else
        scatter_gather_load b_tensor, v_b_incoming, B_ROWS, B_COLUMNS, SIMD_WIDTH, s[s_k_start], s[s_block_column]
    .endif
.endm

; A thread's fragments go down a slab and then on to the next slab, so in LDS each is 64 rows after the one before.
.macro write_to_lds tile, incoming, elements
    .set fragment, 0
    .rept \elements / (256 * SIMD_WIDTH)
        .set first, \incoming + 4 * fragment
        ds_write_b128 v[v_write_address], v[first:first+3] offset:\tile + fragment * 64 * SLAB_ROW_BYTES
        .set fragment, fragment + 1
    .endr
.endm

kernel_begin mma_op_gemm
    s_load_dwordx8 s[s_a:s_n], s[0:1], 0
    s_load_dwordx2 s[s_k:s_lda], s[0:1], 32
    s_load_dword s[s_ldb], s[0:1], 40
    s_mul_i32 s[s_block_row], s[s_group_y], BLOCK_M
    s_mul_i32 s[s_block_column], s[s_group_x], BLOCK_N
    wave_id s_wave
    s_lshr_b32 s[s_wave_row], s[s_wave], 1
    s_mul_i32 s[s_wave_row], s[s_wave_row], WARP_M
    s_and_b32 s[s_wave_column], s[s_wave], 1
    s_mul_i32 s[s_wave_column], s[s_wave_column], WARP_N
    s_waitcnt lgkmcnt(0)

    ; Start the first loads. Rows past the end of a tensor come back as zeros.
    scatter_gather_init a_tensor, s_a, DTYPE, s[s_m], s[s_lda], s[s_lda], layout_rows=64, layout_columns=4
    .if TRANSPOSE_B
        scatter_gather_init b_tensor, s_b, DTYPE, s[s_n], s[s_ldb], s[s_ldb], layout_rows=64, layout_columns=4
    .else
        scatter_gather_init b_tensor, s_b, DTYPE, s[s_k], s[s_ldb], s[s_ldb], layout_rows=64, layout_columns=4
    .endif
    s_mov_b32 s[s_k_start], 0
    s_mov_b32 s[s_k_left], s[s_k]
    load_from_memory

    ; Meanwhile, work out where this thread writes to LDS, and where it reads.
    v_mul_u32_u24 v[v_write_address], SIMD_WIDTH, v[a_tensor.column]
    mma_op_smem_offset v_write_address, v[a_tensor.row], v[v_write_address], BLOCK_M
    mma_op_a_warp_tile a_warp_tile, A_TILE, BLOCK_M, s[s_wave_row]
    mma_op_b_warp_tile b_warp_tile, B_TILE, BLOCK_N, s[s_wave_column]
    mma_op_reset_accumulator

next_turn:
    s_waitcnt vmcnt(0)

    ; In the last turn, columns past k hold padding or the next row.
    s_cmp_ge_i32 s[s_k_left], BLOCK_K
    s_cbranch_scc1 fill_lds
    scatter_gather_clear_columns a_tensor, v_a_incoming, BLOCK_M, BLOCK_K, SIMD_WIDTH, s[s_k_left]
    .if TRANSPOSE_B
        scatter_gather_clear_columns b_tensor, v_b_incoming, BLOCK_N, BLOCK_K, SIMD_WIDTH, s[s_k_left]
    .endif

fill_lds:
    write_to_lds A_TILE, v_a_incoming, BLOCK_M*BLOCK_K
    write_to_lds B_TILE, v_b_incoming, BLOCK_N*BLOCK_K
    s_waitcnt lgkmcnt(0)
    s_barrier                                       ; the tiles are complete

    s_add_u32 s[s_k_start], s[s_k_start], BLOCK_K
    s_sub_i32 s[s_k_left], s[s_k_left], BLOCK_K
    s_cmp_le_i32 s[s_k_left], 0
    s_cbranch_scc1 multiply
    load_from_memory

multiply:
    ; LDS reads finish in order, so one k tile can be multiplied while the reads of the next are in flight.
    mma_op_load_tile_from_smem 0, a_warp_tile, b_warp_tile
    .set k_tile, 0
    .rept K_TILES - 1
        mma_op_load_tile_from_smem k_tile+1, a_warp_tile, b_warp_tile
        s_waitcnt lgkmcnt(WARP_M / 16 + WARP_N / 16)
        mma_op_mma k_tile
        .set k_tile, k_tile + 1
    .endr
    s_waitcnt lgkmcnt(0)
    s_barrier                                       ; every wave has its fragments, so the tiles may be overwritten
    mma_op_mma K_TILES-1

    s_cmp_gt_i32 s[s_k_left], 0
    s_cbranch_scc1 next_turn

    s_add_u32 s[s_wave_row], s[s_wave_row], s[s_block_row]
    s_add_u32 s[s_wave_column], s[s_wave_column], s[s_block_column]
    store_accumulators v_out_reg_tile, s_c, s[s_m], s[s_n], s[s_wave_row], s[s_wave_column], WARP_M, WARP_N
    s_endpgm
kernel_end mma_op_gemm, buffers="a b c", integers="m n k lda ldb", max_threads=256

; load_matrix: D = A @ B, with the MFMA's operands loaded straight from memory (load_matrix_a_amd).
;
; One wave makes one tile of D, and walks along K. Each operand is a window of a larger row-major array: it starts at
; (tile_row, tile_col), and has a leading dimension of its own. Lane l holds, for i = 0..3:
;
;                                  A                       B                       D
;     F32, 16x16x4                 [l%16][l/16]            [l/16][l%16]            [4*(l/16) + i][l%16]
;     F16 or BF16, 16x16x16        [l%16][4*(l/16) + i]    [4*(l/16) + i][l%16]    [4*(l/16) + i][l%16]
;     the same, 4x4x4, 16 blocks   [l%4][i]                [i][l%4]                [i][l%4]
;
; With N_BLOCKS=16, each window is a stack of 16 matrices, and lane l works on number l/4.
;
; Launch: m / TILE x n / TILE workgroups of 64 threads. m, n and k are whole numbers of tiles: nothing is range-checked.

.include "load_matrix.inc"

default DTYPE, F16
default N_BLOCKS, 1

.if N_BLOCKS == 16
    .set TILE, 4
    .set TILE_K, 4
.elseif DTYPE == F32
    .set TILE, 16
    .set TILE_K, 4
.else
    .set TILE, 16
    .set TILE_K, 16
.endif

sgpr s_a, 2
sgpr s_b, 2
sgpr s_d, 2
sgpr s_m
sgpr s_k
sgpr s_lda
sgpr s_ldb
sgpr s_ldd
sgpr s_tile_row
sgpr s_tile_col
sgpr s_m_tiles                                      ; Mojo's grid_dim.x
sgpr s_k_tiles                                      ; Mojo's tile_loops
sgpr s_k_left
sgpr s_row                                          ; of A and D
sgpr s_column                                       ; of B and D
sgpr s_a_column
sgpr s_b_row

vgpr v_a, 2
vgpr v_b, 2
vgpr v_d, 4

kernel_begin load_matrix
    s_load_dwordx8 s[s_a:s_k], s[0:1], 0
    s_load_dwordx4 s[s_lda:s_tile_row], s[0:1], 32
    s_load_dword s[s_tile_col], s[0:1], 48
    clear_vgprs v_d, 4
    s_mul_i32 s[s_row], s[s_group_x], TILE
    s_mul_i32 s[s_column], s[s_group_y], TILE
    s_waitcnt lgkmcnt(0)

    s_add_u32 s[s_row], s[s_row], s[s_tile_row]
    s_add_u32 s[s_column], s[s_column], s[s_tile_col]
    s_mov_b32 s[s_a_column], s[s_tile_col]
    s_mov_b32 s[s_b_row], s[s_tile_row]
    s_lshr_b32 s[s_m_tiles], s[s_m], 2              ; only a stack of 4 x 4 tiles needs these two
    s_lshr_b32 s[s_k_tiles], s[s_k], 2
    s_mov_b32 s[s_k_left], s[s_k]

next_tile:
    load_matrix_a_amd v_a, s_a, s[s_row], s[s_a_column], s[s_lda], DTYPE, TILE, TILE, TILE_K, N_BLOCKS, s[s_m_tiles]
    load_matrix_b_amd v_b, s_b, s[s_b_row], s[s_column], s[s_ldb], DTYPE, TILE, TILE, TILE_K, N_BLOCKS, s[s_k_tiles]
    matrix_mma v_d, v_a, v_b, v_d, DTYPE, TILE, TILE, TILE_K, N_BLOCKS
    s_add_u32 s[s_a_column], s[s_a_column], TILE_K
    s_add_u32 s[s_b_row], s[s_b_row], TILE_K
    s_sub_i32 s[s_k_left], s[s_k_left], TILE_K
    s_cmp_gt_i32 s[s_k_left], 0
    s_cbranch_scc1 next_tile

    store_matrix_d v_d, s_d, s[s_row], s[s_column], s[s_ldd], DTYPE, TILE, TILE, TILE_K, N_BLOCKS, s[s_m_tiles]
    s_endpgm
kernel_end load_matrix, buffers="a b d", integers="m k lda ldb ldd tile_row tile_col", max_threads=64

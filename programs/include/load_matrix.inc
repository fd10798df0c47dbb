; load_matrix.inc: Mojo's load_matrix_a_amd, with the B load, the MFMA and the D store that go with it.
;
; The operands are row-major in global memory, and nothing is range-checked. Counted from (tile_row, tile_col), lane l
; holds these elements, for i = 0..3:
;
;     dtype       m, n, k      n_blocks   A                        B                        D, always f32
;     F32         16, 16, 4    1          [l%16][l/16]             [l/16][l%16]             [4*(l/16) + i][l%16]
;     F16, BF16   16, 16, 16   1          [l%16][4*(l/16) + i]     [4*(l/16) + i][l%16]     [4*(l/16) + i][l%16]
;     F16, BF16   4, 4, 4      16         [l%4][i]                 [i][l%4]                 [i][l%4]
;
; Any other shape is refused. An f32 operand is one register, and a 16-bit one is two, low half first. D is four.
; With 16 blocks, lane l works on matrix l/4 of a stack, and each matrix is `tiles` tiles high. Mojo takes that number
; from grid_dim.x for A and D, and from tile_loops for B.
;
; `pointer` is an SGPR pair. tile_row and tile_col are scalars or VGPRs; ldm and tiles are scalars. A matrix must lie
; within 4 GiB of its pointer. The macros include their waits, so they can follow one another directly.

.ifndef LOAD_MATRIX_INCLUDED
.set LOAD_MATRIX_INCLUDED, 1
.include "kernel.inc"

.macro load_matrix_a_amd dst:req, pointer:req, tile_row:req, tile_col:req, ldm:req, dtype:req, m:req, n:req, k:req, n_blocks=1, tiles
    _check_shape \dtype, \m, \n, \k, \n_blocks
    _place_lane index=v_temp, first=v_temp+1, m=\m, run=_run, n_blocks=\n_blocks, tiles=\tiles
    _byte_offset \tile_row, \tile_col, \ldm, \dtype
    _load_run \dst, \pointer, \dtype, step=1
.endm

.macro load_matrix_b_amd dst:req, pointer:req, tile_row:req, tile_col:req, ldm:req, dtype:req, m:req, n:req, k:req, n_blocks=1, tiles
    _check_shape \dtype, \m, \n, \k, \n_blocks
    _place_lane index=v_temp+1, first=v_temp, m=\m, run=_run, n_blocks=\n_blocks, tiles=\tiles
    _byte_offset \tile_row, \tile_col, \ldm, \dtype
    _load_run \dst, \pointer, \dtype, step=\ldm
.endm

; d = a @ b + c.
.macro matrix_mma d:req, a:req, b:req, c:req, dtype:req, m:req, n:req, k:req, n_blocks=1
    _check_shape \dtype, \m, \n, \k, \n_blocks
    s_nop 1                                         ; an MFMA may read a VALU result after 2 wait states
    .if \dtype == F32
        _mfma v_mfma_f32_16x16x4_f32, v_mfma_f32_16x16x4f32, \d, \a, \b, \c, 1
    .elseif \dtype == F16 && \n_blocks == 1
        _mfma v_mfma_f32_16x16x16_f16, v_mfma_f32_16x16x16f16, \d, \a, \b, \c, 2
    .elseif \dtype == BF16 && \n_blocks == 1
        _mfma v_mfma_f32_16x16x16_bf16, v_mfma_f32_16x16x16bf16_1k, \d, \a, \b, \c, 2
    .elseif \dtype == F16
        _mfma v_mfma_f32_4x4x4_16b_f16, v_mfma_f32_4x4x4f16, \d, \a, \b, \c, 2
    .else
        _mfma v_mfma_f32_4x4x4_16b_bf16, v_mfma_f32_4x4x4bf16_1k, \d, \a, \b, \c, 2
    .endif
.endm

; `dtype` is that of A and B. The address arithmetic outlasts the 11 wait states of the slowest MFMA above.
.macro store_matrix_d src:req, pointer:req, tile_row:req, tile_col:req, ldm:req, dtype:req, m:req, n:req, k:req, n_blocks=1, tiles
    _check_shape \dtype, \m, \n, \k, \n_blocks
    _place_lane index=v_temp+1, first=v_temp, m=\m, run=4, n_blocks=\n_blocks, tiles=\tiles
    _byte_offset \tile_row, \tile_col, \ldm, F32
    s_mul_i32 s[s_temp], 4, \ldm
    .irp i, 0, 1, 2, 3
        global_store_dword v[v_temp], v[\src+\i], s[\pointer:\pointer+1]
        v_add_u32 v[v_temp], s[s_temp], v[v_temp]
    .endr
.endm

; ---- Parts ----------------------------------------------------------------------------------------------------------

; Also sets _run, the number of elements of A or B in a lane.
.macro _check_shape dtype, m, n, k, n_blocks
    .if CDNA == 1
        .error "these macros need gfx90a or later, where an MFMA can accumulate in VGPRs"
    .elseif \dtype == F32
        .if \m != 16 || \n != 16 || \k != 4 || \n_blocks != 1
            .error "for F32, the tile must be m=16, n=16, k=4"
        .endif
    .elseif \dtype == F16 || \dtype == BF16
        .if \m != \n || \m != \k || !((\m == 16 && \n_blocks == 1) || (\m == 4 && \n_blocks == 16))
            .error "for F16 and BF16, the tile must be m=16, n=16, k=16, n_blocks=1, or m=4, n=4, k=4, n_blocks=16"
        .endif
    .else
        .error "the dtype must be F32, F16 or BF16"
    .endif
    .set _run, (\m) * (\k) * (\n_blocks) / 64
.endm

; The row (v_temp) and the column (v_temp+1) of the lane's first element. One of the two, `index`, is l % m. The other,
; `first`, is where the lane's run of elements starts.
.macro _place_lane index, first, m, run, n_blocks, tiles
    lane_id v_temp+2
    divide v_temp+3, \index, v[v_temp+2], \m
    .if \n_blocks == 1
        v_mul_u32_u24 v[\first], \run, v[v_temp+3]
    .else
        .ifb \tiles
            .error "with 16 blocks, `tiles` must say how many tiles high each matrix of the stack is"
        .endif
        v_mov_b32 v[\first], 0
        s_mul_i32 s[s_temp], 4, \tiles
        v_mad_u32_u24 v[v_temp], s[s_temp], v[v_temp+3], v[v_temp]
    .endif
.endm

; From that row and column to a byte offset, in v_temp.
.macro _byte_offset tile_row, tile_col, ldm, dtype
    v_add_u32 v[v_temp], \tile_row, v[v_temp]
    v_add_u32 v[v_temp+1], \tile_col, v[v_temp+1]
    s_mov_b32 s[s_temp], \ldm
    v_mul_lo_u32 v[v_temp], v[v_temp], s[s_temp]
    v_add_lshl_u32 v[v_temp], v[v_temp], v[v_temp+1], \dtype % 16 / 2
.endm

; Loads the lane's elements, which are `step` apart. Halves come one at a time, so any ldm and tile_col will do.
.macro _load_run dst, pointer, dtype, step
    .if \dtype == F32
        global_load_dword v[\dst], v[v_temp], s[\pointer:\pointer+1]
        s_waitcnt vmcnt(0)
    .else
        s_mul_i32 s[s_temp], 2, \step
        .irp half, \dst, v_temp+4, \dst+1, v_temp+5
            global_load_ushort v[\half], v[v_temp], s[\pointer:\pointer+1]
            v_add_u32 v[v_temp], s[s_temp], v[v_temp]
        .endr
        s_waitcnt vmcnt(0)
        v_lshl_or_b32 v[\dst], v[v_temp+4], 16, v[\dst]
        v_lshl_or_b32 v[\dst+1], v[v_temp+5], 16, v[\dst+1]
    .endif
.endm

.macro _mfma name, gfx90a_name, d, a, b, c, registers
    .if CDNA == 2
        \gfx90a_name v[\d:\d+3], v[\a:\a+\registers-1], v[\b:\b+\registers-1], v[\c:\c+3]
    .else
        \name v[\d:\d+3], v[\a:\a+\registers-1], v[\b:\b+\registers-1], v[\c:\c+3]
    .endif
.endm

.endif

; mma_op.inc: Mojo's MmaOpAMD, one wave's share of C = A @ B.T (or A @ B) from tiles in LDS. A kernel has one.
;
; LDS. A tile is cut into slabs of 32 columns, stored one after another, so a row of a slab is four vectors of 16 bytes.
; Swizzle(3, 0, 1) then moves vector u to u ^ ((u >> 1) & 7), which spreads the reads over the banks. It repeats every
; four rows:
;
;     row 0    0  1  3  2
;     row 1    6  7  5  4
;     row 2   12 13 15 14
;     row 3   10 11  9  8
;
; Registers. A k tile is 32 deep. For k tile t, lane l holds a fragment of 8 elements for each 16 rows:
;
;     v_a_reg_tile, fragment t * num_m_mmas + m      A[16*m + l%16][32*t + 8*(l/16) + 0..7]
;     v_b_reg_tile, fragment t * num_n_mmas + n      B[16*n + l%16][32*t + 8*(l/16) + 0..7], where B is N x K
;     v_out_reg_tile, fragment n * num_m_mmas + m    C[16*m + l%16][16*n + 4*(l/16) + 0..3]
;
; K groups. A 16x16x16 MFMA takes only 4 elements from a lane, so one fragment feeds a group of two. That takes k out of
; order, but A and B agree, and the sum is the same. gfx950's 16x16x32 takes all 8: a group of one.
;
; B is the MFMA's first source and A its second. That transposes the result, and leaves each lane with four neighbours
; in a row of C, which it can store at once.

.ifndef K_TILE_SIZE
.include "kernel.inc"

.set SIMD_WIDTH, 8                                  ; elements in a fragment
.set K_TILE_SIZE, 32
.set SLAB_ROW_BYTES, 2 * K_TILE_SIZE

; MmaOpAMD[...](): checks the parameters and allocates the three register tiles. It emits no instruction.
; The MFMA's shape is mma_m x mma_n x mma_k. bk is the depth of the tiles in LDS, and wk the part of it that one wave
; takes. swizzle=0, which Mojo does not have, leaves the vectors in order.
.macro mma_op_init in_type:req, mma_k:req, transpose_b:req, k_group_size:req, num_k_tiles:req, num_m_mmas:req, num_n_mmas:req, bk:req, wk:req, out_type=F32, mma_m=16, mma_n=16, swizzle=1
    .if CDNA < 3
        .error "mma_op needs gfx942 or gfx950"
    .elseif \out_type != F32 || (\in_type != F16 && \in_type != BF16)
        .error "in_type must be F16 or BF16, and out_type F32"
    .elseif \mma_m != 16 || \mma_n != 16 || !(\mma_k == 16 || (\mma_k == 32 && CDNA == 4))
        .error "the shape must be 16x16x16, or 16x16x32 on gfx950"
    .elseif (\mma_k) * (\k_group_size) != K_TILE_SIZE
        .error "k_group_size must be 2 for 16x16x16 and 1 for 16x16x32, so that a group uses a whole fragment"
    .elseif \wk != (\num_k_tiles) * K_TILE_SIZE || (\bk) % (\wk)
        .error "wk must be 32 * num_k_tiles, and bk a multiple of wk"
    .endif
    .set mma_op.in_type, \in_type
    .set mma_op.transpose_b, \transpose_b
    .set mma_op.k_group_size, \k_group_size
    .set mma_op.num_m_mmas, \num_m_mmas
    .set mma_op.num_n_mmas, \num_n_mmas
    .set mma_op.bk, \bk
    .set mma_op.wk, \wk
    .set mma_op.swizzle, \swizzle
    vgpr v_a_reg_tile, 4*(\num_k_tiles)*(\num_m_mmas)
    vgpr v_b_reg_tile, 4*(\num_k_tiles)*(\num_n_mmas)
    vgpr v_out_reg_tile, 4*(\num_m_mmas)*(\num_n_mmas)
.endm

; get_smem_layout[block_rows, k_tile_size], and then the swizzle: the byte at which element (row, column) of a tile is.
; row and column are VGPRs. Four rows further on is a constant step, as is the next slab.
.macro mma_op_smem_offset dst:req, row:req, column:req, block_rows:req, k_tile_size=K_TILE_SIZE
    divide v_temp+6, v_temp+7, \column, \k_tile_size
    v_mul_u32_u24 v[v_temp+6], \block_rows, v[v_temp+6]
    v_add_u32 v[v_temp+6], \row, v[v_temp+6]        ; the row, counted through all the slabs
    v_mul_u32_u24 v[v_temp+6], \k_tile_size, v[v_temp+6]
    v_add_lshl_u32 v[\dst], v[v_temp+6], v[v_temp+7], 1
    .if mma_op.swizzle
        v_lshrrev_b32 v[v_temp+6], 1, v[\dst]
        v_and_b32 v[v_temp+6], 7 * 16, v[v_temp+6]
        v_xor_b32 v[\dst], v[\dst], v[v_temp+6]
    .endif
.endm

; Names a wave's part of A's tile, which is block_rows x bk at the LDS address `tile`. The part starts at first_row and
; at column warp_k * wk. tile, first_row and warp_k are scalars.
.macro mma_op_a_warp_tile self:req, tile:req, block_rows:req, first_row:req, warp_k=0
    .set \self\().slab_bytes, (\block_rows) * SLAB_ROW_BYTES
    vgpr \self\().address
    _first_fragment \first_row, \warp_k
    mma_op_smem_offset \self\().address, v[v_temp], v[v_temp+1], \block_rows
    v_add_u32 v[\self\().address], \tile, v[\self\().address]
.endm

; The same for B, whose tile is block_n x bk if transpose_b is set, and otherwise bk x block_n.
.macro mma_op_b_warp_tile self:req, tile:req, block_n:req, first_n:req, warp_k=0
    .if mma_op.transpose_b
        mma_op_a_warp_tile \self, \tile, \block_n, \first_n, \warp_k
    .else
        ; A fragment now runs down a column, and the swizzle gives each of four rows an address of its own.
        vgpr \self\().address, 4*mma_op.num_n_mmas
        _first_fragment \first_n, \warp_k
        .set _address, 0
        .rept 4 * mma_op.num_n_mmas
            v_add_u32 v[v_temp+2], _address % 4, v[v_temp+1]
            v_add_u32 v[v_temp+3], _address / 4 * 16, v[v_temp]
            mma_op_smem_offset v_temp+2, v[v_temp+2], v[v_temp+3], mma_op.bk
            v_add_u32 v[\self\().address+_address], \tile, v[v_temp+2]
            .set _address, _address + 1
        .endr
    .endif
.endm

; Reads the fragments of one k tile from two warp tiles. The caller waits on lgkmcnt before mma_op_mma. With transpose_b
; this is num_m_mmas + num_n_mmas reads, which may stay in flight. Without it, the macro itself waits for B.
.macro mma_op_load_tile_from_smem k_tile_idx:req, a_tile:req, b_tile:req
    .if mma_op.transpose_b
        _read_rows v_b_reg_tile, \b_tile, mma_op.num_n_mmas, \k_tile_idx
    .else
        _read_columns v_b_reg_tile, \b_tile, mma_op.num_n_mmas, \k_tile_idx
    .endif
    _read_rows v_a_reg_tile, \a_tile, mma_op.num_m_mmas, \k_tile_idx
.endm

; Adds one k tile's product to v_out_reg_tile. Anything but an MFMA must let 8 wait states pass before it touches that.
.macro mma_op_mma k_tile_idx:req
    .set _group, 0
    .rept mma_op.k_group_size
        .set _out, 0
        .rept mma_op.num_n_mmas * mma_op.num_m_mmas
            .set _a, v_a_reg_tile + 4 * ((\k_tile_idx) * mma_op.num_m_mmas + _out % mma_op.num_m_mmas) + 2 * _group
            .set _b, v_b_reg_tile + 4 * ((\k_tile_idx) * mma_op.num_n_mmas + _out / mma_op.num_m_mmas) + 2 * _group
            .set _c, v_out_reg_tile + 4 * _out
            .if mma_op.k_group_size == 2 && mma_op.in_type == F16
                v_mfma_f32_16x16x16_f16 v[_c:_c+3], v[_b:_b+1], v[_a:_a+1], v[_c:_c+3]
            .elseif mma_op.k_group_size == 2
                v_mfma_f32_16x16x16_bf16 v[_c:_c+3], v[_b:_b+1], v[_a:_a+1], v[_c:_c+3]
            .elseif mma_op.in_type == F16
                v_mfma_f32_16x16x32_f16 v[_c:_c+3], v[_b:_b+3], v[_a:_a+3], v[_c:_c+3]
            .else
                v_mfma_f32_16x16x32_bf16 v[_c:_c+3], v[_b:_b+3], v[_a:_a+3], v[_c:_c+3]
            .endif
            .set _out, _out + 1
        .endr
        .set _group, _group + 1
    .endr
.endm

; Zeroes v_out_reg_tile. An MFMA may read it after 2 wait states.
.macro mma_op_reset_accumulator
    clear_vgprs v_out_reg_tile, 4*mma_op.num_m_mmas*mma_op.num_n_mmas
.endm

; ---- Parts ----------------------------------------------------------------------------------------------------------

; Where the lane's first fragment starts: along M or N in v_temp, and along K in v_temp+1.
.macro _first_fragment first, warp_k
    lane_id v_temp
    divide v_temp+1, v_temp, v[v_temp], 16
    v_add_u32 v[v_temp], \first, v[v_temp]
    s_mul_i32 s[s_temp], mma_op.wk, \warp_k
    v_mad_u32_u24 v[v_temp+1], v[v_temp+1], SIMD_WIDTH, s[s_temp]
.endm

.macro _read_rows reg_tile, warp_tile, num_mmas, k_tile_idx
    .set _mma, 0
    .rept \num_mmas
        .set _to, \reg_tile + 4 * ((\k_tile_idx) * \num_mmas + _mma)
        .set _from, (\k_tile_idx) * \warp_tile\().slab_bytes + 16 * _mma * SLAB_ROW_BYTES
        ds_read_b128 v[_to:_to+3], v[\warp_tile\().address] offset:_from
        .set _mma, _mma + 1
    .endr
.endm

; Eight reads of one element for each fragment. The odd elements wait in temporaries, and then become the high halves.
.macro _read_columns reg_tile, warp_tile, num_mmas, k_tile_idx
    .set _mma, 0
    .rept \num_mmas
        .set _to, \reg_tile + 4 * ((\k_tile_idx) * \num_mmas + _mma)
        .irp pair, 0, 1, 2, 3
            .set _address, \warp_tile\().address + 4 * _mma + \pair % 2 * 2
            .set _from, ((\k_tile_idx) * K_TILE_SIZE + \pair / 2 * 4) * SLAB_ROW_BYTES
            ds_read_u16 v[_to+\pair], v[_address] offset:_from
            ds_read_u16 v[v_temp+\pair], v[_address+1] offset:_from
        .endr
        s_waitcnt lgkmcnt(0)
        .irp pair, 0, 1, 2, 3
            v_lshl_or_b32 v[_to+\pair], v[v_temp+\pair], 16, v[_to+\pair]
        .endr
        .set _mma, _mma + 1
    .endr
.endm

.endif

; block_scaled_payload.inc: a counterpart for gfx950 of Mojo's BlockScaledTilePayload, which was written for NVIDIA's
; SM100. A kernel has one.
;
; The payload is four arrays in LDS: tiles of A, of B, and of their scales SFA and SFB. Each array holds
; num_pipeline_stages tiles, and a stage of the circular buffer is k_group_size of them. The payload only gives
; addresses. Wrapping round, waiting and barriers are up to the kernel.
;
; A and B tiles are row-major and tightly packed, with the first element in the lowest bits. A scale is one E8M0 byte,
; worth 2^(byte - 127), for a block of 32 elements of a row. Scales are stored in atoms of 512 bytes, which cover
; 128 rows by 4 blocks. A scale tile has dim0 = rows / 4 and dim1 = 4 * blocks, and row r, block b is at
;
;     (r / 128) * 32 * dim1  +  (b / 4) * 512  +  (r % 32) * 16  +  (r % 128 / 32) * 4  +  b % 4
;
; For v_mfma_scale_f32_16x16x128_f8f6f4, lane l holds row l % 16. With g = l / 16, it has the scale of block g, and
;
;     FP4, FP6, BF6    k = 32*g + 0..31                              4 or 6 registers
;     FP8, BF8         k = 16*g + 0..15, then 64 + 16*g + 0..15      8 registers: not the block that it has the scale of

.ifndef E8M0
.include "kernel.inc"

; Element formats, numbered as the MFMA's cbsz and blgp fields. One has 8 - format / 2 * 2 bits.
.set FP8, 0                                         ; E4M3
.set BF8, 1                                         ; E5M2
.set FP6, 2                                         ; E2M3
.set BF6, 3                                         ; E3M2
.set FP4, 4                                         ; E2M1
.set E8M0, 8                                        ; scales

; BlockScaledTilePayload[...](a_tiles, b_tiles, sfa_tiles, sfb_tiles). It emits no instruction.
; The last four are the arrays' LDS addresses; one that is left out is allocated here.
.macro payload_init a_type:req, b_type:req, a_rows:req, a_columns:req, b_rows:req, b_columns:req, sfa_dim0:req, sfa_dim1:req, sfb_dim0:req, sfb_dim1:req, num_pipeline_stages:req, sfa_type=E8M0, sfb_type=E8M0, a_tiles, b_tiles, sfa_tiles, sfb_tiles
    .if CDNA < 4
        .error "the block-scaled payload needs gfx950"
    .elseif \a_type > FP4 || \b_type > FP4
        .error "a_type and b_type must be FP8, BF8, FP6, BF6 or FP4"
    .elseif \sfa_type != E8M0 || \sfb_type != E8M0
        .error "sfa_type and sfb_type must be E8M0, the only scales that gfx950 has"
    .elseif (\sfa_dim0) % 32 || (\sfb_dim0) % 32 || (\sfa_dim1) % 16 || (\sfb_dim1) % 16
        .error "a scale tile is made of whole atoms: dim0 must be a multiple of 32, and dim1 of 16"
    .endif
    _data_array a, \a_type, \a_rows, \a_columns, \num_pipeline_stages, \a_tiles
    _data_array b, \b_type, \b_rows, \b_columns, \num_pipeline_stages, \b_tiles
    _scale_array sfa, \sfa_dim0, \sfa_dim1, \num_pipeline_stages, \sfa_tiles
    _scale_array sfb, \sfb_dim0, \sfb_dim1, \num_pipeline_stages, \sfb_tiles
    .if LDS_USED > 160 * 1024
        .error "the tiles do not fit in the 160 KiB of LDS; use fewer stages or smaller tiles"
    .endif
.endm

; The LDS addresses of the A, B, SFA and SFB tiles, into four SGPRs. stage and k_idx are scalars.
.macro payload_get_tile dst:req, k_group_size:req, stage:req, k_idx:req
    payload_get_a_tile \dst, \k_group_size, \stage, \k_idx
    payload_get_b_tile \dst+1, \k_group_size, \stage, \k_idx
    payload_get_sfa_tile \dst+2, \k_group_size, \stage, \k_idx
    payload_get_sfb_tile \dst+3, \k_group_size, \stage, \k_idx
.endm

.macro payload_get_a_tile dst:req, k_group_size:req, stage:req, k_idx:req
    _tile_address \dst, a, \k_group_size, \stage, \k_idx
.endm

.macro payload_get_b_tile dst:req, k_group_size:req, stage:req, k_idx:req
    _tile_address \dst, b, \k_group_size, \stage, \k_idx
.endm

.macro payload_get_sfa_tile dst:req, k_group_size:req, stage:req, k_idx:req
    _tile_address \dst, sfa, \k_group_size, \stage, \k_idx
.endm

.macro payload_get_sfb_tile dst:req, k_group_size:req, stage:req, k_idx:req
    _tile_address \dst, sfb, \k_group_size, \stage, \k_idx
.endm

; sfa_layout and sfb_layout: where in a tile the scale of a row and a block is. `array` is sfa or sfb; row and block are
; VGPRs.
.macro payload_scale_offset dst:req, array:req, row:req, block:req
    divide v_temp+4, v_temp+5, \row, 128
    divide v_temp+6, v_temp+7, \block, 4
    v_mul_u32_u24 v[v_temp+4], 32 * payload.\array\()_dim1, v[v_temp+4]
    v_lshl_add_u32 v[v_temp+6], v[v_temp+6], 9, v[v_temp+7]
    v_add_u32 v[\dst], v[v_temp+4], v[v_temp+6]
    divide v_temp+4, v_temp+5, v[v_temp+5], 32
    v_lshl_add_u32 v[\dst], v[v_temp+5], 4, v[\dst]
    v_lshl_add_u32 v[\dst], v[v_temp+4], 2, v[\dst]
.endm

; ---- From the tiles to the MFMA. These take the place of what SM100's tensor core does by itself. -------------------

; Where in a tile a lane's fragment starts. `array` is a or b; row and group (l / 16) are VGPRs.
.macro payload_fragment_offset dst:req, array:req, row:req, group:req
    v_mul_u32_u24 v[v_temp+4], payload.\array\()_row_bytes, \row
    .if payload.\array\()_bits == 6
        v_mad_u32_u24 v[\dst], \group, 24, v[v_temp+4]
    .else
        v_mad_u32_u24 v[\dst], \group, 16, v[v_temp+4]
    .endif
.endm

; Issues the reads of a fragment from the VGPR `address` plus a constant. The caller waits on lgkmcnt.
.macro payload_read_fragment dst:req, array:req, address:req, offset=0
    .if payload.\array\()_bits == 8
        ds_read_b128 v[\dst:\dst+3], \address offset:\offset
        ds_read_b128 v[\dst+4:\dst+7], \address offset:\offset+64
    .elseif payload.\array\()_bits == 6             ; 24 bytes, which are aligned only to 8
        ds_read_b64 v[\dst:\dst+1], \address offset:\offset
        ds_read_b64 v[\dst+2:\dst+3], \address offset:\offset+8
        ds_read_b64 v[\dst+4:\dst+5], \address offset:\offset+16
    .else
        ds_read_b128 v[\dst:\dst+3], \address offset:\offset
    .endif
.endm

; c += A @ B.T for 16 x 16 x 128, with the scales in the low bytes of sfa and sfb. B is the first source, so that lane l
; ends up with C[l % 16][4 * (l / 16) + 0..3]. Anything but an MFMA must let 12 wait states pass before it touches c.
.macro payload_mma c:req, a:req, b:req, sfa:req, sfb:req
    .set _a_last, \a + payload.a_bits - 1           ; 32 elements of n bits fill n registers
    .set _b_last, \b + payload.b_bits - 1
    v_mfma_scale_f32_16x16x128_f8f6f4 v[\c:\c+3], v[\b:_b_last], v[\a:_a_last], v[\c:\c+3], v[\sfb], v[\sfa] op_sel_hi:[0,0,0] cbsz:payload.b_type blgp:payload.a_type
.endm

; ---- Parts ----------------------------------------------------------------------------------------------------------

.macro _data_array array, type, rows, columns, count, address
    .set payload.\array\()_type, \type
    .set payload.\array\()_bits, 8 - (\type) / 2 * 2
    .set payload.\array\()_row_bytes, (\columns) * payload.\array\()_bits / 8
    _tile_array \array, (\rows)*payload.\array\()_row_bytes, \count, \address
.endm

.macro _scale_array array, dim0, dim1, count, address
    .set payload.\array\()_dim1, \dim1
    _tile_array \array, (\dim0)*(\dim1), \count, \address
.endm

.macro _tile_array array, tile_bytes, count, address
    .set payload.\array\()_tile_bytes, \tile_bytes
    .ifb \address
        lds_array payload.\array\()_tiles, (\count)*\tile_bytes, align=128
    .else
        .set payload.\array\()_tiles, \address
    .endif
.endm

; Tile stage * k_group_size + k_idx. As in Mojo, it is neither wrapped nor checked.
.macro _tile_address dst, array, k_group_size, stage, k_idx
    s_mul_i32 s[s_temp], \k_group_size, \stage
    s_add_u32 s[s_temp], s[s_temp], \k_idx
    s_mul_i32 s[s_temp], s[s_temp], payload.\array\()_tile_bytes
    s_add_u32 s[\dst], s[s_temp], payload.\array\()_tiles
.endm

.endif

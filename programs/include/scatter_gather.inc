; scatter_gather.inc: Mojo's ScatterGatherAmd, which copies tiles between a row-major tensor and registers.
;
; A tile is cut into vectors of `width` elements. The thread layout, TR x TC workers, is laid over the vectors again
; and again. With a 2 x 4 layout, the workers that hold a tile of 4 x 8 vectors are:
;
;     ROW_MAJOR   0 1 2 3 0 1 2 3        COL_MAJOR   0 2 4 6 0 2 4 6        fragment   0 0 0 0 2 2 2 2
;                 4 5 6 7 4 5 6 7                    1 3 5 7 1 3 5 7                   0 0 0 0 2 2 2 2
;                 0 1 2 3 0 1 2 3                    0 2 4 6 0 2 4 6                   1 1 1 1 3 3 3 3
;                 4 5 6 7 4 5 6 7                    1 3 5 7 1 3 5 7                   1 1 1 1 3 3 3 3
;
; The worker at (r, c) holds FM x FN fragments. Fragment (i, j) is the vector at row r + i * TR, column c + j * TC, and
; is number i + j * FM in its registers. A fragment takes whole registers, one at least.
;
; The tensor has one descriptor, and so one limit: its last element. Rows past the end read as zero and are not stored.
; Columns past the end are not caught, and run on into the next row. `valid_columns` and scatter_gather_clear_columns,
; which Mojo does not have, stop them.

.ifndef ROW_MAJOR
.include "buffer_resource.inc"

.set ROW_MAJOR, 0                                   ; thread layouts
.set COL_MAJOR, 1
.set BLOCK, 0                                       ; thread scopes: a worker is a thread of the workgroup,
.set WARP, 1                                        ; or a lane of the wave

; ScatterGatherAmd[thread_layout, num_threads, thread_scope, block_dim_count](tensor), under the name `self`.
; The tensor is at the SGPR pair `pointer`; rows, columns and ld (elements from one row to the next) are scalars.
; If num_threads is more than the layout has, the rest are idle. block_x and block_y are the workgroup's size, and are
; needed from block_dim_count 2 and 3 on.
.macro scatter_gather_init self:req, pointer:req, dtype:req, rows:req, columns:req, ld:req, layout_rows:req, layout_columns:req, layout=ROW_MAJOR, num_threads=0, thread_scope=BLOCK, block_dim_count=1, block_x, block_y
    .set \self\().dtype, \dtype
    .set \self\().layout_rows, \layout_rows
    .set \self\().layout_columns, \layout_columns
    .set \self\().has_idle_threads, (\num_threads) > (\layout_rows) * (\layout_columns)
    sgpr \self\().buffer, 4
    sgpr \self\().workers, 2                        ; the lanes that are not idle
    sgpr \self\().ld
    vgpr \self\().row                               ; r
    vgpr \self\().column                            ; c
    vgpr \self\().row_start                         ; r * ld

    ; The descriptor ends at the last element: (rows - 1) * ld + columns, or 0 if the tensor is empty.
    s_mov_b32 s[\self\().ld], \ld
    s_sub_u32 s[s_temp], \rows, 1
    s_mul_i32 s[s_temp], s[s_temp], s[\self\().ld]
    s_add_u32 s[s_temp], s[s_temp], \columns
    s_mov_b32 s[s_temp+1], \rows
    s_min_u32 s[s_temp+1], s[s_temp+1], \columns
    s_cmp_eq_u32 s[s_temp+1], 0
    s_cselect_b32 s[s_temp], 0, s[s_temp]
    resource_init \self\().buffer, \pointer, \dtype, s[s_temp]

    .if \thread_scope == WARP
        lane_id v_temp
    .else
        thread_index v_temp, \block_dim_count, \block_x, \block_y
    .endif
    .if \self\().has_idle_threads
        v_cmp_gt_u32 vcc, (\layout_rows) * (\layout_columns), v[v_temp]
        s_mov_b64 s[\self\().workers:\self\().workers+1], vcc
    .endif
    .if \layout == ROW_MAJOR
        divide v_temp+1, \self\().column, v[v_temp], \layout_columns
        divide v_temp, \self\().row, v[v_temp+1], \layout_rows
    .else
        divide v_temp+1, \self\().row, v[v_temp], \layout_rows
        divide v_temp, \self\().column, v[v_temp+1], \layout_columns
    .endif
    v_mul_lo_u32 v[\self\().row_start], v[\self\().row], s[\self\().ld]
.endm

; copy(dst_reg_tile, src_gmem_tile, offset): issues the loads of a tile of tile_rows x tile_columns elements that starts
; at the scalars (row, column). `offset`, a scalar, gives that start in elements instead. The caller waits on vmcnt.
.macro scatter_gather_load self:req, dst:req, tile_rows:req, tile_columns:req, width:req, row=0, column=0, offset
    _begin_tile \self, \self\().dtype, \tile_rows, \tile_columns, \width
    _first_vector \self, \width, \row, \column, \offset
    .set _fragment, 0
    .rept _fragment_rows * _fragment_columns
        s_mul_i32 s[s_temp+1], _fragment % _fragment_rows * \self\().layout_rows, s[\self\().ld]
        s_add_u32 s[s_temp+1], s[s_temp+1], _fragment / _fragment_rows * _column_step
        .set _register, \dst + _fragment * _fragment_registers
        resource_load _register, \self\().buffer, \self\().dtype, \width, v[v_temp+1], s[s_temp+1]
        .set _fragment, _fragment + 1
    .endr
    _end_tile
.endm

; copy(dst_gmem_tile, src_reg_tile): stores a tile, cast from src_dtype if that is given (F32, F16 and BF16 can be).
; With valid_columns, a scalar, only so many columns of the tile are stored, an element at a time.
.macro scatter_gather_store self:req, src:req, tile_rows:req, tile_columns:req, width:req, row=0, column=0, src_dtype, valid_columns
    .set _src_dtype, \self\().dtype
    .ifnb \src_dtype
        .set _src_dtype, \src_dtype
    .endif
    _begin_tile \self, _src_dtype, \tile_rows, \tile_columns, \width
    _first_vector \self, \width, \row, \column
    s_mul_i32 s[s_temp+1], \self\().layout_rows, s[\self\().ld]
    .ifb \valid_columns
        .set _j, 0
        .rept _fragment_columns
            _store_column \self, \src, _j, 0, \width
            .set _j, _j + 1
        .endr
    .else
        _count_valid_columns \self, \width, \valid_columns
        .set _slot, 0
        .rept _fragment_columns * (\width)          ; left to right, so that a lane that goes off stays off
            .set _j, _slot / (\width)
            v_cmp_lt_i32 vcc, _j * _column_step + _slot % (\width), v[v_temp+2]
            s_and_b64 exec, exec, vcc
            _store_column \self, \src, _j, _slot%(\width), 1
            .set _slot, _slot + 1
        .endr
    .endif
    _end_tile
.endm

; In a tile that has been loaded and waited for, zeroes all but the first valid_columns columns.
.macro scatter_gather_clear_columns self:req, tile:req, tile_rows:req, tile_columns:req, width:req, valid_columns:req
    _begin_tile \self, \self\().dtype, \tile_rows, \tile_columns, \width
    _count_valid_columns \self, \width, \valid_columns
    .set _slot, _fragment_columns * (\width)
    .rept _slot                                     ; right to left, so that a lane that goes off stays off
        .set _slot, _slot - 1
        .set _j, _slot / (\width)
        .set _byte, _slot % (\width) * _bytes
        v_cmp_ge_i32 vcc, _j * _column_step + _slot % (\width), v[v_temp+2]
        s_and_b64 exec, exec, vcc
        .set _register, \tile + _j * _fragment_rows * _fragment_registers + _byte / 4
        .rept _fragment_rows
            .if _bytes == 8
                v_mov_b32 v[_register+1], 0
            .endif
            v_and_b32 v[_register], (1 << (_byte % 4 * 8)) - 1, v[_register]    ; keeps the bytes below this element
            .set _register, _register + _fragment_registers
        .endr
    .endr
    _end_tile
.endm

; ---- Parts of the copies --------------------------------------------------------------------------------------------

; Works out the shape of the register tile, saves EXEC, and turns the idle threads off.
.macro _begin_tile self, dtype, tile_rows, tile_columns, width
    .set _bytes, \dtype % 16
    .set _column_step, \self\().layout_columns * (\width)
    .if (\tile_rows) % \self\().layout_rows || (\tile_columns) % _column_step
        .error "the tile must be a whole number of thread layouts, each way"
    .endif
    .set _fragment_rows, (\tile_rows) / \self\().layout_rows
    .set _fragment_columns, (\tile_columns) / _column_step
    .set _fragment_registers, (_bytes * (\width) + 3) / 4
    s_mov_b64 s[s_temp+2:s_temp+3], exec
    .if \self\().has_idle_threads
        s_and_b64 exec, exec, s[\self\().workers:\self\().workers+1]
    .endif
.endm

.macro _end_tile
    s_mov_b64 exec, s[s_temp+2:s_temp+3]
.endm

; v_temp+1 = the offset, in elements, of the worker's fragment (0, 0).
.macro _first_vector self, width, row, column, offset
    .ifb \offset
        s_mul_i32 s[s_temp+1], \row, s[\self\().ld]
        s_add_u32 s[s_temp+1], s[s_temp+1], \column
    .else
        s_mov_b32 s[s_temp+1], \offset
    .endif
    v_mad_u32_u24 v[v_temp+1], v[\self\().column], \width, v[\self\().row_start]
    v_add_u32 v[v_temp+1], s[s_temp+1], v[v_temp+1]
.endm

; v_temp+2 = the valid columns from the worker's first one on.
.macro _count_valid_columns self, width, valid_columns
    v_mul_u32_u24 v[v_temp+2], \width, v[\self\().column]
    v_sub_u32 v[v_temp+2], \valid_columns, v[v_temp+2]
.endm

; Stores `count` elements, from element `first` on, of each fragment (i, j). s_temp+1 holds the step from i to i + 1.
.macro _store_column self, src, j, first, count
    .set _register, \src + \j * _fragment_rows * _fragment_registers
    .set _byte, (\first) * _bytes
    v_add_u32 v[v_temp+3], \j * _column_step + \first, v[v_temp+1]
    .rept _fragment_rows
        .if _src_dtype == \self\().dtype && _byte % 4 == 0
            resource_store _register+_byte/4, \self\().buffer, _src_dtype, \count, v[v_temp+3]
        .else
            _repack v_temp+4, \self\().dtype, _register, _src_dtype, _byte, \count
            resource_store v_temp+4, \self\().buffer, \self\().dtype, \count, v[v_temp+3]
        .endif
        v_add_u32 v[v_temp+3], s[s_temp+1], v[v_temp+3]
        .set _register, _register + _fragment_registers
    .endr
.endm

; Casts `count` elements, from byte `first_byte` of src on, and packs them from the low end of dst.
.macro _repack dst, dst_dtype, src, src_dtype, first_byte, count
    .set _from, \first_byte
    .set _to, 0
    .rept \count
        v_lshrrev_b32 v[v_temp+8], _from % 4 * 8, v[\src+_from/4]
        .if \src_dtype != \dst_dtype
            _cast v_temp+8, \src_dtype, \dst_dtype
        .endif
        .if _to % 4 == 0
            v_mov_b32 v[\dst+_to/4], v[v_temp+8]
        .else
            v_lshl_or_b32 v[\dst+_to/4], v[v_temp+8], 16, v[\dst+_to/4]
        .endif
        .set _from, _from + \src_dtype % 16
        .set _to, _to + \dst_dtype % 16
    .endr
.endm

; Casts the low end of a register by way of f32, rounding to nearest even. A 16-bit result has zeros above it.
.macro _cast value, from, to
    .if \from == F16
        v_cvt_f32_f16 v[\value], v[\value]
    .elseif \from == BF16
        v_lshlrev_b32 v[\value], 16, v[\value]
    .elseif \from != F32
        .error "a store can cast only from F32, F16 or BF16"
    .endif
    .if \to == F16
        v_cvt_f16_f32 v[\value], v[\value]
    .elseif \to == BF16
        v_cmp_o_f32 vcc, v[\value], v[\value]
        v_bfe_u32 v[v_temp], v[\value], 16, 1       ; adding 0x7fff and the last bit that is kept rounds ties to even
        v_add_u32 v[v_temp], 0x7fff, v[v_temp]
        v_add_u32 v[v_temp], v[v_temp], v[\value]
        v_lshrrev_b32 v[v_temp], 16, v[v_temp]
        v_mov_b32 v[\value], 0x7fc0                 ; that could turn a NaN into a number
        v_cndmask_b32 v[\value], v[\value], v[v_temp], vcc
    .elseif \to != F32
        .error "a store can cast only to F32, F16 or BF16"
    .endif
.endm

.endif

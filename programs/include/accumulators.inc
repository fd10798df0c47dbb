; accumulators.inc: the end of a GEMM, where a wave writes its part of C.
;
; Both GEMMs leave C[16*m + l%16][16*n + 4*(l/16) + 0..3] in lane l, as fragment n * (rows / 16) + m. That is just what
; a ScatterGatherAmd with warp scope, a column-major 16 x 4 thread layout and vectors of four would have loaded.

.ifndef ACCUMULATORS_INCLUDED
.set ACCUMULATORS_INCLUDED, 1
.include "scatter_gather.inc"

; Stores a wave's tile_rows x tile_columns f32 accumulators at (row, column) of C, which is m x n at the SGPR pair
; `pointer`. row, column, m and n are SGPRs. The set-up outlasts the wait states of an MFMA just before it.
.macro store_accumulators src:req, pointer:req, m:req, n:req, row:req, column:req, tile_rows:req, tile_columns:req
    scatter_gather_init _c_tensor, \pointer, F32, \m, \n, \n, 16, 4, COL_MAJOR, thread_scope=WARP
    sgpr _c_valid_columns

    ; The descriptor drops rows past the end. A tile that crosses the last column has to go an element at a time.
    s_sub_i32 s[_c_valid_columns], \n, \column
    s_cmp_lt_i32 s[_c_valid_columns], \tile_columns
    s_cbranch_scc1 .Lright_edge\@
    scatter_gather_store _c_tensor, \src, \tile_rows, \tile_columns, 4, \row, \column
    s_branch .Lstored\@
.Lright_edge\@:
    scatter_gather_store _c_tensor, \src, \tile_rows, \tile_columns, 4, \row, \column, valid_columns=s[_c_valid_columns]
.Lstored\@:
.endm

.endif

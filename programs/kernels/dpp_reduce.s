; dpp_reduce: the sum of each row of a matrix, one wave to a row.
;
; Lane l first adds up elements l, l + 64, ... by itself. The 64 partial sums are then added with DPP, a modifier that
; makes an instruction take its first source from another lane. DPP sees the wave as four rows of 16 lanes:
;
;     step            lane l adds lane          afterwards
;     row_shr:1       l - 1, in its row         lane l has the sum of the 2 lanes of its row that end at l
;     row_shr:2       l - 2                     ... of 4
;     row_shr:4       l - 4                     ... of 8
;     row_shr:8       l - 8                     lanes 15, 31, 47 and 63 have the sums of their rows
;     row_bcast:15    15 or 47 (rows 1, 3)      lanes 31 and 63 have the sums of their halves
;     row_bcast:31    31 (rows 2, 3)            lane 63 has the total
;
; A lane whose source would be outside its row, or whose row is not in row_mask, keeps its value.
;
; Launch: one workgroup of 64 threads for each row. src is rows x columns f32, and sums is rows f32.

.include "kernel.inc"

sgpr s_src, 2
sgpr s_sums, 2
sgpr s_columns
sgpr s_row_start

vgpr v_column
vgpr v_offset
vgpr v_value
vgpr v_sum

kernel_begin dpp_reduce
    s_load_dwordx4 s[s_src:s_sums+1], s[0:1], 0
    s_load_dword s[s_columns], s[0:1], 16
    v_mov_b32 v[v_sum], 0
    v_mov_b32 v[v_column], v[v_thread]
    s_waitcnt lgkmcnt(0)
    s_mul_i32 s[s_row_start], s[s_group_x], s[s_columns]

next_64:
    v_cmp_lt_u32 vcc, v[v_column], s[s_columns]
    s_and_b64 exec, exec, vcc
    s_cbranch_execz reduce
    v_add_lshl_u32 v[v_offset], s[s_row_start], v[v_column], 2
    global_load_dword v[v_value], v[v_offset], s[s_src:s_src+1]
    s_waitcnt vmcnt(0)
    v_add_f32 v[v_sum], v[v_sum], v[v_value]
    v_add_u32 v[v_column], 64, v[v_column]
    s_branch next_64

reduce:
    s_mov_b64 exec, -1                              ; DPP cannot read from a lane that is off

    ; DPP may read a VALU result only after 2 wait states, and hardware does not check. `s_nop 1` gives those two.
    v_add_f32 v[v_sum], v[v_sum], v[v_sum] row_shr:1
    s_nop 1
    v_add_f32 v[v_sum], v[v_sum], v[v_sum] row_shr:2
    s_nop 1
    v_add_f32 v[v_sum], v[v_sum], v[v_sum] row_shr:4
    s_nop 1
    v_add_f32 v[v_sum], v[v_sum], v[v_sum] row_shr:8
    s_nop 1
    v_add_f32 v[v_sum], v[v_sum], v[v_sum] row_bcast:15 row_mask:0b1010
    s_nop 1
    v_add_f32 v[v_sum], v[v_sum], v[v_sum] row_bcast:31 row_mask:0b1100

    s_lshl_b64 exec, 1, 63                          ; only lane 63 stores
    v_lshlrev_b32 v[v_offset], 2, s[s_group_x]
    global_store_dword v[v_offset], v[v_sum], s[s_sums:s_sums+1]
    s_endpgm
kernel_end dpp_reduce, buffers="src sums", integers="columns", max_threads=64

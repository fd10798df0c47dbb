; first_mfma: one matrix instruction, D = A @ B + C.
;
; An MFMA is the work of a whole wave. No lane holds a matrix: each holds a few elements, and the hardware takes them
; from all 64 lanes at once. For v_mfma_f32_16x16x16_f16, lane l holds four elements (i = 0..3) of each operand:
;
;     A[l % 16][4 * (l / 16) + i]      f16, two to a register, the low half first
;     B[4 * (l / 16) + i][l % 16]      f16, likewise
;     C[4 * (l / 16) + i][l % 16]      f32, in register i; D is laid out as C
;
; So A's four are neighbours in a row, and those of B, C and D are neighbours in a column.
; `cdna-emu layout v_mfma_f32_16x16x16_f16` draws this.
;
; Launch: one workgroup of 64 threads. a and b are 16 x 16 f16, c and d are 16 x 16 f32, and all are row-major.

.include "kernel.inc"

sgpr s_a, 2
sgpr s_b, 2
sgpr s_c, 2
sgpr s_d, 2

vgpr v_index                                        ; l % 16: the row of A, and the column of B, C and D
vgpr v_first                                        ; 4 * (l / 16): where the lane's four elements start
vgpr v_a_offset                                     ; offsets are in bytes
vgpr v_b_offset
vgpr v_c_offset
vgpr v_a, 2
vgpr v_b, 2
vgpr v_b_high, 2                                    ; B's elements 1 and 3, until they are packed
vgpr v_c, 4
vgpr v_d, 4

kernel_begin first_mfma
    s_load_dwordx8 s[s_a:s_d+1], s[0:1], 0          ; all four pointers

    v_and_b32 v[v_index], 15, v[v_thread]
    v_lshrrev_b32 v[v_first], 4, v[v_thread]
    v_lshlrev_b32 v[v_first], 2, v[v_first]
    v_mad_u32_u24 v[v_a_offset], v[v_index], 16, v[v_first]
    v_lshlrev_b32 v[v_a_offset], 1, v[v_a_offset]
    v_mad_u32_u24 v[v_b_offset], v[v_first], 16, v[v_index]
    v_lshlrev_b32 v[v_b_offset], 1, v[v_b_offset]
    v_lshlrev_b32 v[v_c_offset], 1, v[v_b_offset]   ; the same element, twice as wide
    s_waitcnt lgkmcnt(0)                            ; the pointers have arrived

    ; B is read down a column, a row of 32 bytes at a time.
    global_load_ushort v[v_b], v[v_b_offset], s[s_b:s_b+1]
    global_load_ushort v[v_b_high], v[v_b_offset], s[s_b:s_b+1] offset:32
    global_load_ushort v[v_b+1], v[v_b_offset], s[s_b:s_b+1] offset:64
    global_load_ushort v[v_b_high+1], v[v_b_offset], s[s_b:s_b+1] offset:96
    global_load_dwordx2 v[v_a:v_a+1], v[v_a_offset], s[s_a:s_a+1]
    global_load_dword v[v_c], v[v_c_offset], s[s_c:s_c+1]
    global_load_dword v[v_c+1], v[v_c_offset], s[s_c:s_c+1] offset:64
    global_load_dword v[v_c+2], v[v_c_offset], s[s_c:s_c+1] offset:128
    global_load_dword v[v_c+3], v[v_c_offset], s[s_c:s_c+1] offset:192

    s_waitcnt vmcnt(5)                              ; loads finish in order: with five left, B is here
    v_lshl_or_b32 v[v_b], v[v_b_high], 16, v[v_b]
    v_lshl_or_b32 v[v_b+1], v[v_b_high+1], 16, v[v_b+1]

    ; Hardware does not stall around an MFMA; the program must. An MFMA may read a VALU result after 2 wait states.
    ; Any instruction is one wait state, and `s_nop N` is N + 1.
    s_waitcnt vmcnt(0)                              ; A and C are here
    s_nop 0
    v_mfma_f32_16x16x16_f16 v[v_d:v_d+3], v[v_a:v_a+1], v[v_b:v_b+1], v[v_c:v_c+3]
    s_nop 7                                         ; D is ready after 7 wait states on gfx942, and 8 on gfx950

    global_store_dword v[v_c_offset], v[v_d], s[s_d:s_d+1]
    global_store_dword v[v_c_offset], v[v_d+1], s[s_d:s_d+1] offset:64
    global_store_dword v[v_c_offset], v[v_d+2], s[s_d:s_d+1] offset:128
    global_store_dword v[v_c_offset], v[v_d+3], s[s_d:s_d+1] offset:192
    s_endpgm
kernel_end first_mfma, buffers="a b c d", max_threads=64

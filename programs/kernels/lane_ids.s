; lane_ids: each thread writes down who it is.
;
; A workgroup is cut into waves of 64 threads, and a wave runs one instruction at a time for all its 64 lanes.
; An SGPR (s0, s1, ...) holds one value for the whole wave, and s_ instructions work on those. A VGPR (v0, v1, ...)
; holds 64 values, one in each lane, and v_ instructions work on those.
;
; Thread t of workgroup g is lane t % 64 of wave t / 64, and writes ids[g][t] = (t % 64, t / 64, t, g).
;
; Launch: any number of workgroups of `threads` threads. ids is groups x threads x 4 i32.

.include "kernel.inc"

; `sgpr` and `vgpr` give a name to the number of the next free register, so s[s_threads] is a register like s14.
sgpr s_ids, 2                                       ; a pointer takes two
sgpr s_threads
sgpr s_first                                        ; the threads in earlier workgroups

vgpr v_ids, 4
vgpr v_offset

kernel_begin lane_ids
    ; The wave starts with the address of the arguments in s[0:1]. These loads only ask for the values.
    s_load_dwordx2 s[s_ids:s_ids+1], s[0:1], 0
    s_load_dword s[s_threads], s[0:1], 8

    ; v_mbcnt counts the bits of a mask that lie below the lane, 32 bits at a time. For all ones, that is the lane.
    v_mbcnt_lo_u32_b32 v[v_ids], -1, 0
    v_mbcnt_hi_u32_b32 v[v_ids], -1, v[v_ids]
    v_lshrrev_b32 v[v_ids+1], 6, v[v_thread]        ; "rev": the shift comes first, so this is thread >> 6
    v_mov_b32 v[v_ids+2], v[v_thread]               ; the hardware put the thread's index here, in v0
    v_mov_b32 v[v_ids+3], s[s_group_x]              ; one scalar, copied to every lane

    s_waitcnt lgkmcnt(0)                            ; no scalar load is outstanding: the arguments can be used
    s_mul_i32 s[s_first], s[s_group_x], s[s_threads]
    v_add_u32 v[v_offset], s[s_first], v[v_thread]
    v_lshlrev_b32 v[v_offset], 4, v[v_offset]       ; 16 bytes for each thread

    ; Each lane stores four registers at the wave's pointer plus its own offset.
    global_store_dwordx4 v[v_offset], v[v_ids:v_ids+3], s[s_ids:s_ids+1]
    s_endpgm
kernel_end lane_ids, buffers="ids", integers="threads"

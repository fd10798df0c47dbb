; exec_divergence: if, else and a loop, when the lanes of a wave disagree.
;
; Lane l of workgroup g holds x = numbers[64 * g + l], and counts its Collatz steps:
;
;     while x > 1:
;         if x is odd: x = 3 * x + 1
;         else:        x = x / 2
;         steps += 1
;
; A wave has one program counter. It runs both sides of the `if`, each with the other side's lanes off in EXEC, and it
; goes round the loop until its slowest lane is done. `cdna-emu profile exec_divergence` shows how many lanes were on.
;
; Launch: ceil(n / 64) workgroups of 64 threads. numbers and steps are n i32.

.include "kernel.inc"

sgpr s_numbers, 2
sgpr s_steps, 2
sgpr s_n
sgpr s_in_range, 2                                  ; masks have one bit for each lane, and so take two SGPRs
sgpr s_looping, 2

vgpr v_element
vgpr v_offset
vgpr v_x
vgpr v_low_bit
vgpr v_steps

kernel_begin exec_divergence
    s_load_dwordx4 s[s_numbers:s_steps+1], s[0:1], 0
    s_load_dword s[s_n], s[0:1], 16
    v_lshl_add_u32 v[v_element], s[s_group_x], 6, v[v_thread]
    v_lshlrev_b32 v[v_offset], 2, v[v_element]
    s_waitcnt lgkmcnt(0)

    v_cmp_lt_u32 s[s_in_range:s_in_range+1], v[v_element], s[s_n]
    s_mov_b64 exec, s[s_in_range:s_in_range+1]
    global_load_dword v[v_x], v[v_offset], s[s_numbers:s_numbers+1]
    v_mov_b32 v[v_steps], 0
    s_waitcnt vmcnt(0)

while:
    v_cmp_lt_u32 vcc, 1, v[v_x]
    s_and_b64 exec, exec, vcc                       ; a lane that has reached 1 stays off, and keeps its registers
    s_cbranch_execz done                            ; only the whole wave can branch

    ; if: remember who is here, and keep the odd lanes.
    v_and_b32 v[v_low_bit], 1, v[v_x]
    v_cmp_eq_u32 vcc, 1, v[v_low_bit]
    s_and_saveexec_b64 s[s_looping:s_looping+1], vcc
    v_mul_lo_u32 v[v_x], v[v_x], 3
    v_add_u32 v[v_x], 1, v[v_x]

    ; else: those who were here, but not in the `if`.
    s_andn2_b64 exec, s[s_looping:s_looping+1], exec
    v_lshrrev_b32 v[v_x], 1, v[v_x]

    ; end if: both sides join.
    s_mov_b64 exec, s[s_looping:s_looping+1]
    v_add_u32 v[v_steps], 1, v[v_steps]
    s_branch while

done:
    s_mov_b64 exec, s[s_in_range:s_in_range+1]      ; every lane that left the loop comes back
    global_store_dword v[v_offset], v[v_steps], s[s_steps:s_steps+1]
    s_endpgm
kernel_end exec_divergence, buffers="numbers steps", integers="n", max_threads=64

; vector_add: c = a + b.
;
; Thread t of workgroup g holds element 256 * g + t, so the lanes of a wave touch 256 adjacent bytes.
;
; It shows the two things that nearly every kernel needs:
;   - A bounds check. There is no branch for one lane; a lane is turned off by clearing its bit in the EXEC mask.
;   - A wait. A load returns at once and fills its register later. Hardware does not stall when that register is read,
;     so the program must wait with s_waitcnt. Delete one of the waits, and cdna-emu names the line that needed it.
;
; Launch: ceil(n / 256) workgroups of 256 threads. a, b and c are n f32.

.include "kernel.inc"

sgpr s_a, 2
sgpr s_b, 2
sgpr s_c, 2
sgpr s_n

vgpr v_element
vgpr v_offset
vgpr v_a
vgpr v_b
vgpr v_c

kernel_begin vector_add
    s_load_dwordx4 s[s_a:s_b+1], s[0:1], 0
    s_load_dwordx2 s[s_c:s_c+1], s[0:1], 16
    s_load_dword s[s_n], s[0:1], 24
    v_lshl_add_u32 v[v_element], s[s_group_x], 8, v[v_thread]
    v_lshlrev_b32 v[v_offset], 2, v[v_element]      ; in bytes
    s_waitcnt lgkmcnt(0)                            ; lgkmcnt counts scalar loads and LDS accesses

    v_cmp_lt_u32 vcc, v[v_element], s[s_n]          ; a compare gives one bit for each lane
    s_and_b64 exec, exec, vcc                       ; lanes past the end do nothing from here on

    global_load_dword v[v_a], v[v_offset], s[s_a:s_a+1]
    global_load_dword v[v_b], v[v_offset], s[s_b:s_b+1]
    s_waitcnt vmcnt(0)                              ; vmcnt counts vector loads and stores
    v_add_f32 v[v_c], v[v_a], v[v_b]
    global_store_dword v[v_offset], v[v_c], s[s_c:s_c+1]
    s_endpgm
kernel_end vector_add, buffers="a b c", integers="n", max_threads=256

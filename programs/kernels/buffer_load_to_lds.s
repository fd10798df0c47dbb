; buffer_load_to_lds: a load from memory to LDS that passes no register (AMDBufferResource.load_to_lds).
;
; Thread t of the grid asks for WIDTH elements of src, from element WIDTH * t + skip on. Each lane chooses where it
; reads, but not where it writes: the wave gives one LDS address, and its lanes fill the slots from there on, in order.
; A slot is 4 bytes, or 16 for gfx950's widest load. One or two bytes are zero-extended, and a lane that is out of range
; writes zeros.
;
; To show that the data is in LDS, thread t of a workgroup then reads slot 255 - t, which another wave loaded, and
; stores it in dst.
;
; Launch: any number of workgroups of 256 threads. src has at least n elements, and dst has a slot for each thread.

.include "buffer_resource.inc"

default DTYPE, F32
default WIDTH, 1
default CACHE_POLICY, ALWAYS

.set SLOT_DWORDS, (DTYPE % 16 * WIDTH + 3) / 4
lds_array SLOTS, 256 * 4 * SLOT_DWORDS

sgpr s_src, 2
sgpr s_dst, 2
sgpr s_n
sgpr s_skip
sgpr s_wave_slots
sgpr s_resource, 4

vgpr v_grid_thread
vgpr v_element
vgpr v_lds_address
vgpr v_slot, 4

kernel_begin buffer_load_to_lds
    s_load_dwordx4 s[s_src:s_dst+1], s[0:1], 0
    s_load_dwordx2 s[s_n:s_skip], s[0:1], 16
    v_lshl_add_u32 v[v_grid_thread], s[s_group_x], 8, v[v_thread]
    v_mul_lo_u32 v[v_element], v[v_grid_thread], WIDTH
    wave_id s_wave_slots
    s_mul_i32 s[s_wave_slots], s[s_wave_slots], 64 * 4 * SLOT_DWORDS
    s_add_u32 s[s_wave_slots], s[s_wave_slots], SLOTS
    s_waitcnt lgkmcnt(0)

    resource_init s_resource, s_src, DTYPE, s[s_n]
    resource_load_to_lds s[s_wave_slots], s_resource, DTYPE, WIDTH, v[v_element], s[s_skip], CACHE_POLICY
    s_waitcnt vmcnt(0)                              ; it writes LDS, but it counts as a vector load
    s_barrier

    v_sub_u32 v[v_lds_address], 255, v[v_thread]
    v_mul_u32_u24 v[v_lds_address], 4 * SLOT_DWORDS, v[v_lds_address]
    .if SLOT_DWORDS == 4
        ds_read_b128 v[v_slot:v_slot+3], v[v_lds_address] offset:SLOTS
    .else
        ds_read_b32 v[v_slot], v[v_lds_address] offset:SLOTS
    .endif
    resource_init s_resource, s_dst, I32
    v_mul_lo_u32 v[v_element], v[v_grid_thread], SLOT_DWORDS
    s_waitcnt lgkmcnt(0)
    resource_store v_slot, s_resource, I32, SLOT_DWORDS, v[v_element]
    s_endpgm
kernel_end buffer_load_to_lds, buffers="src dst", integers="n skip", max_threads=256

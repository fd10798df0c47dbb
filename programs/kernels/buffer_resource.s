; buffer_resource: loads and stores through buffer descriptors (AMDBufferResource), in and out of range.
;
; Thread t of the grid holds WIDTH elements of src, from element WIDTH * t + skip on. WIDTH * t is the vector offset and
; skip the scalar offset. The grid runs on past the end of src, and no lane is ever turned off: the descriptors do all
; the checking.
;
;     loaded[WIDTH*t ...]           what the thread loaded, with zeros for what was out of range
;     stored[WIDTH*t + skip ...]    the same, through a descriptor of n elements, which drops the rest
;     unbound[WIDTH*t ...]          what the thread loaded through the empty descriptor: zeros
;     base_check[0]                 the first byte of src, read with the pointer that get_base_ptr gives back
;
; Launch: any number of workgroups of 64 threads. loaded and unbound have WIDTH elements for each thread, src and stored
; have at least n, and base_check is one i8.

.include "buffer_resource.inc"

default DTYPE, F32
default WIDTH, 1
default CACHE_POLICY, ALWAYS

sgpr s_src, 2
sgpr s_loaded, 2
sgpr s_stored, 2
sgpr s_unbound, 2
sgpr s_base_check, 2
sgpr s_n
sgpr s_skip
sgpr s_base, 2
sgpr s_src_resource, 4
sgpr s_dst_resource, 4
sgpr s_empty_resource, 4

vgpr v_element
vgpr v_data, 4
vgpr v_zeros, 4
vgpr v_zero
vgpr v_first_byte

kernel_begin buffer_resource
    s_load_dwordx8 s[s_src:s_unbound+1], s[0:1], 0
    s_load_dwordx4 s[s_base_check:s_skip], s[0:1], 32
    v_lshl_add_u32 v[v_element], s[s_group_x], 6, v[v_thread]
    v_mul_lo_u32 v[v_element], v[v_element], WIDTH
    v_mov_b32 v[v_zero], 0
    s_waitcnt lgkmcnt(0)

    resource_init s_src_resource, s_src, DTYPE, s[s_n]
    resource_init_empty s_empty_resource
    resource_get_base_ptr s_base, s_src_resource

    resource_load v_data, s_src_resource, DTYPE, WIDTH, v[v_element], s[s_skip], CACHE_POLICY
    resource_load v_zeros, s_empty_resource, DTYPE, WIDTH, v[v_element]
    global_load_ubyte v[v_first_byte], v[v_zero], s[s_base:s_base+1]
    s_waitcnt vmcnt(0)

    ; Without num_records, a descriptor covers nearly 4 GiB.
    resource_init s_dst_resource, s_loaded, DTYPE
    resource_store v_data, s_dst_resource, DTYPE, WIDTH, v[v_element], cache_policy=CACHE_POLICY

    resource_init s_dst_resource, s_stored, DTYPE, s[s_n]
    resource_store v_data, s_dst_resource, DTYPE, WIDTH, v[v_element], s[s_skip], CACHE_POLICY

    resource_init s_dst_resource, s_unbound, DTYPE
    resource_store v_zeros, s_dst_resource, DTYPE, WIDTH, v[v_element]

    ; The empty descriptor's base is a null pointer, and yet this does not fault.
    resource_store v_data, s_empty_resource, DTYPE, WIDTH, v[v_element]

    global_store_byte v[v_zero], v[v_first_byte], s[s_base_check:s_base_check+1]
    s_endpgm
kernel_end buffer_resource, buffers="src loaded stored unbound base_check", integers="n skip", max_threads=64

; kernel.inc: what every kernel needs. Named registers, the descriptor and metadata, and who a thread is.
;
;     .include "kernel.inc"
;     sgpr s_out, 2                                   ; s_out is now the number of the first of two SGPRs
;     vgpr v_lane
;     kernel_begin example
;         s_load_dwordx2 s[s_out:s_out+1], s[0:1], 0
;         lane_id v_lane
;         s_endpgm
;     kernel_end example, buffers="out"
;
; A wave starts with the address of its arguments in s[0:1], its workgroup's id in s2, s3 and s4, and its work-item
; ids in v0 (on gfx908, in v0, v1 and v2).
;
; The macros of the library follow three rules:
;   - A result or a run of registers is given by the number of its first register: `v_lane`.
;   - A single value is given as an operand: `v[v_lane]`, `s[s_rows]` or `16`. A "scalar" is an SGPR or a constant.
;   - Any macro may overwrite SCC, VCC and the temporaries s_temp and v_temp, so do not pass those to one.

.ifndef CDNA

; The generation: 1 is gfx908, 2 is gfx90a, 3 is gfx942 and 4 is gfx950.
.if .amdgcn.gfx_generation_minor == 0
    .set CDNA, 1 + .amdgcn.gfx_generation_stepping / 10
.else
    .set CDNA, .amdgcn.gfx_generation_minor - 1
.endif

; Element types. The low hex digit is the size in bytes, so `type % 16` is sizeof.
.set I8,   0x01
.set I16,  0x02
.set I32,  0x04
.set I64,  0x08
.set F16,  0x12
.set F32,  0x14
.set F64,  0x18
.set BF16, 0x22

; Gives a symbol its value, unless the command line has defined it.
.macro default name:req, value:req
    .ifndef \name
        .set \name, \value
    .endif
.endm

; ---- Named registers and LDS ----------------------------------------------------------------------------------------

.set s_group_x, 2
.set s_group_y, 3
.set s_group_z, 4
.set s_temp, 8                                      ; four of them
.set SGPRS_USED, 12

.set v_thread, 0                                    ; the thread's index, if the workgroup has one dimension
.set v_temp, 4                                      ; nine of them
.set VGPRS_USED, 13

.set LDS_USED, 0

; Names the next `count` SGPRs. Pairs must start on an even register, and longer runs on a multiple of four.
.macro sgpr name:req, count=1
    .if \count > 2
        .set SGPRS_USED, (SGPRS_USED + 3) / 4 * 4
    .elseif \count == 2
        .set SGPRS_USED, (SGPRS_USED + 1) / 2 * 2
    .endif
    .set \name, SGPRS_USED
    .set SGPRS_USED, SGPRS_USED + (\count)
.endm

; Names the next `count` VGPRs. From gfx90a on, a run must start on an even register.
.macro vgpr name:req, count=1
    .if \count > 1
        .set VGPRS_USED, (VGPRS_USED + 1) / 2 * 2
    .endif
    .set \name, VGPRS_USED
    .set VGPRS_USED, VGPRS_USED + (\count)
    .if VGPRS_USED > 256
        .error "\name does not fit: a lane has 256 VGPRs"
    .endif
.endm

; Zeroes `count` VGPRs.
.macro clear_vgprs first:req, count:req
    .set _cleared, 0
    .rept \count
        v_mov_b32 v[\first+_cleared], 0
        .set _cleared, _cleared + 1
    .endr
.endm

; Names the address of the next `bytes` of LDS.
.macro lds_array name:req, bytes:req, align=16
    .set \name, (LDS_USED + \align - 1) / \align * \align
    .set LDS_USED, \name + (\bytes)
.endm

; ---- Lanes and threads ----------------------------------------------------------------------------------------------

; The lane's number, 0 to 63: how many bits of an all-ones mask lie below this lane.
.macro lane_id dst:req
    v_mbcnt_lo_u32_b32 v[\dst], -1, 0
    v_mbcnt_hi_u32_b32 v[\dst], -1, v[\dst]
.endm

; The wave's number within a workgroup of one dimension, into an SGPR.
.macro wave_id dst:req
    v_readfirstlane_b32 s[\dst], v[v_thread]
    s_lshr_b32 s[\dst], s[\dst], 6
.endm

; The work-item id along an axis: 0 is x, 1 is y and 2 is z.
.macro work_item_id dst:req, axis:req
    .if CDNA == 1
        v_mov_b32 v[\dst], v[\axis]
    .else
        v_bfe_u32 v[\dst], v0, 10 * (\axis), 10
    .endif
.endm

; The thread's index in a workgroup of 1, 2 or 3 dimensions, x fastest. block_x and block_y are scalars.
.macro thread_index dst:req, dimensions=1, block_x, block_y
    work_item_id \dst, \dimensions-1
    .if \dimensions == 3
        work_item_id v_temp+8, 1
        v_mul_u32_u24 v[\dst], \block_y, v[\dst]
        v_add_u32 v[\dst], v[\dst], v[v_temp+8]
    .endif
    .if \dimensions >= 2
        work_item_id v_temp+8, 0
        v_mul_u32_u24 v[\dst], \block_x, v[\dst]
        v_add_u32 v[\dst], v[\dst], v[v_temp+8]
    .endif
.endm

; Quotient and remainder of the VGPR `value`, which is below 1024, by a constant. There is no integer divide, so it
; multiplies by 2^20 / divisor, rounded up. `remainder` may be the register that holds `value`.
.macro divide quotient:req, remainder:req, value:req, divisor:req
    v_mul_u32_u24 v[\quotient], (0xfffff + (\divisor)) / (\divisor), \value
    v_lshrrev_b32 v[\quotient], 20, v[\quotient]
    v_mul_u32_u24 v[v_temp+8], \divisor, v[\quotient]
    v_sub_u32 v[\remainder], \value, v[v_temp+8]
.endm

; ---- The descriptor and the metadata --------------------------------------------------------------------------------

.macro kernel_begin name:req
    .text
    .globl \name
    .p2align 8
    .type \name, @function
\name:
.endm

; Ends the code, and describes the kernel to the loader. The arguments are the `buffers`, 8 bytes each from offset 0,
; and after them the `integers`, 4 bytes each. Only registers named by `sgpr` and `vgpr` are allocated.
.macro kernel_end name:req, buffers, integers, max_threads=1024
    .set _max_threads, \max_threads
    .size \name, . - \name
    .if CDNA == 1
        _write_descriptor \name
    .else
        _write_descriptor \name, ".amdhsa_accum_offset (VGPRS_USED + 3) / 4 * 4"
    .endif
    .altmacro                                       ; %x passes the value of x as digits, which YAML needs
    _list_arguments \name, "", "global_buffer, .address_space: global", 8, 0, \buffers then_integers \integers
.endm

.macro _write_descriptor name, extra_directive
    .rodata
    .p2align 6
    .amdhsa_kernel \name
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_x 1
        .amdhsa_system_sgpr_workgroup_id_y 1
        .amdhsa_system_sgpr_workgroup_id_z 1
        .amdhsa_system_vgpr_workitem_id 2
        .amdhsa_group_segment_fixed_size LDS_USED
        .amdhsa_next_free_sgpr SGPRS_USED
        .amdhsa_next_free_vgpr VGPRS_USED
        .amdhsa_float_denorm_mode_32 3
        \extra_directive
    .end_amdhsa_kernel
.endm

; Moves one argument into the YAML list, and calls itself for the others.
.macro _list_arguments _kernel, _list, _kind, _size, _offset, _next, _others:vararg
    .ifb \_next
        _write_metadata \_kernel, "\_list", \_offset, %LDS_USED, %SGPRS_USED+6, %VGPRS_USED, %_max_threads
    .else
        .ifc \_next, then_integers
            _list_arguments \_kernel, "\_list", by_value, 4, \_offset, \_others
        .else
            _list_arguments \_kernel, "\_list {.name: !str \_next, .value_kind: \_kind, .size: \_size, .offset: \_offset},", "\_kind", \_size, %\_offset+\_size, \_others
        .endif
    .endif
.endm

; .sgpr_count includes the six that hardware keeps for VCC, FLAT_SCRATCH and XNACK_MASK.
.macro _write_metadata _kernel, _list, _argument_bytes, _lds_bytes, _sgprs, _vgprs, _threads
    .noaltmacro
    .amdgpu_metadata
    amdhsa.version: [1, 2]
    amdhsa.kernels:
      - .name: \_kernel
        .symbol: \_kernel\().kd
        .args: [\_list]
        .kernarg_segment_size: \_argument_bytes
        .kernarg_segment_align: 8
        .group_segment_fixed_size: \_lds_bytes
        .private_segment_fixed_size: 0
        .wavefront_size: 64
        .sgpr_count: \_sgprs
        .vgpr_count: \_vgprs
        .max_flat_workgroup_size: \_threads
    .end_amdgpu_metadata
.endm

.endif

; buffer_resource.inc: Mojo's AMDBufferResource.
;
; A buffer descriptor is four SGPRs (`sgpr s_name, 4`):
;
;     words 0, 1   the base address
;     word 2       the size in bytes
;     word 3       0x00020000, a 32-bit data format: the buffer is plain bytes, with no stride or swizzle
;
; Hardware checks each access against the size, a dword at a time. Out of range, a load gives 0 and a store is dropped.
;
; A lane touches `width` elements from element vector_offset + scalar_offset on. vector_offset is a VGPR and
; scalar_offset a scalar, and neither may be negative. The macros issue the access; waiting for it is up to the caller.
; They use only the first s_temp and the first v_temp, so the other temporaries may be passed to them.

.ifndef RAW_BUFFER_FORMAT
.include "kernel.inc"

.set RAW_BUFFER_FORMAT, 0x00020000

; Cache policies, numbered as Mojo's CacheOperation. WORKGROUP|STREAMING and GLOBAL|STREAMING are policies too.
.set ALWAYS, 0
.set GLOBAL, 1
.set STREAMING, 2
.set LAST_USE, 4
.set VOLATILE, 8
.set WRITE_BACK, 16
.set WRITE_THROUGH, 32
.set WORKGROUP, 64

; AMDBufferResource(pointer, num_records). `pointer` is an SGPR pair, and num_records a scalar that counts elements.
.macro resource_init resource:req, pointer:req, dtype:req, num_records=0xffffffff
    s_mov_b64 s[\resource:\resource+1], s[\pointer:\pointer+1]
    s_mul_i32 s[\resource+2], \dtype % 16, \num_records
    s_mov_b32 s[\resource+3], RAW_BUFFER_FORMAT
.endm

; AMDBufferResource(): every access is out of range.
.macro resource_init_empty resource:req
    s_mov_b64 s[\resource:\resource+1], 0
    s_mov_b64 s[\resource+2:\resource+3], 0
.endm

; The base address, into an SGPR pair.
.macro resource_get_base_ptr dst:req, resource:req
    s_mov_b64 s[\dst:\dst+1], s[\resource:\resource+1]
.endm

; Loads 1, 2, 4, 8 or 16 bytes a lane. One or two bytes are zero-extended to fill a register.
.macro resource_load dst:req, resource:req, dtype:req, width:req, vector_offset:req, scalar_offset=0, cache_policy=ALWAYS
    _resource_access _load_bytes, \dst, \resource, \dtype, \width, \vector_offset, \scalar_offset, \cache_policy
.endm

; Stores 1, 2, 4, 8 or 16 bytes a lane. After a store of 16, let two instructions pass before overwriting `src`.
.macro resource_store src:req, resource:req, dtype:req, width:req, vector_offset:req, scalar_offset=0, cache_policy=ALWAYS
    _resource_access _store_bytes, \src, \resource, \dtype, \width, \vector_offset, \scalar_offset, \cache_policy
.endm

; Loads 1, 2 or 4 bytes a lane, or on gfx950 16, straight into LDS. shared_ptr is a scalar: one address for the wave.
; Lane l lands at shared_ptr + 4 * l, or at shared_ptr + 16 * l for 16 bytes. A lane that is out of range writes zeros.
; The data is there after a wait on vmcnt, and for other waves after a barrier as well. Overwrites M0.
.macro resource_load_to_lds shared_ptr:req, resource:req, dtype:req, width=1, vector_offset:req, scalar_offset=0, cache_policy=ALWAYS
    s_mov_b32 m0, \shared_ptr                       ; the offset arithmetic gives the wait state that M0 needs
    _resource_access _load_bytes_to_lds, 0, \resource, \dtype, \width, \vector_offset, \scalar_offset, \cache_policy
.endm

; ---- From elements, widths and policies to an instruction -----------------------------------------------------------

; Turns the offsets into bytes, and calls one of the three macros below with the address operands.
.macro _resource_access move, data, resource, dtype, width, vector_offset, scalar_offset, policy
    .set _element_bytes, \dtype % 16
    v_lshlrev_b32 v[v_temp], _element_bytes / 2 - _element_bytes / 8, \vector_offset    ; the shift is log2 of the size
    .ifc \scalar_offset,0
        \move \data, _element_bytes*(\width), \policy, "v[v_temp], s[\resource:\resource+3], 0"
    .else
        s_mul_i32 s[s_temp], _element_bytes, \scalar_offset
        .if CDNA == 1                               ; gfx908 leaves the scalar offset out of the range check
            v_add_u32 v[v_temp], s[s_temp], v[v_temp]
            s_mov_b32 s[s_temp], 0
        .endif
        \move \data, _element_bytes*(\width), \policy, "v[v_temp], s[\resource:\resource+3], s[s_temp]"
    .endif
.endm

.macro _load_bytes dst, bytes, policy, address
    .if \bytes == 4
        _with_policy \policy, "buffer_load_dword v[\dst], \address offen"
    .elseif \bytes == 16
        _with_policy \policy, "buffer_load_dwordx4 v[\dst:\dst+3], \address offen"
    .elseif \bytes == 8
        _with_policy \policy, "buffer_load_dwordx2 v[\dst:\dst+1], \address offen"
    .elseif \bytes == 2
        _with_policy \policy, "buffer_load_ushort v[\dst], \address offen"
    .elseif \bytes == 1
        _with_policy \policy, "buffer_load_ubyte v[\dst], \address offen"
    .else
        .error "a buffer load moves 1, 2, 4, 8 or 16 bytes a lane; change the width"
    .endif
.endm

.macro _store_bytes src, bytes, policy, address
    .if \bytes == 4
        _with_policy \policy, "buffer_store_dword v[\src], \address offen"
    .elseif \bytes == 16
        _with_policy \policy, "buffer_store_dwordx4 v[\src:\src+3], \address offen"
    .elseif \bytes == 8
        _with_policy \policy, "buffer_store_dwordx2 v[\src:\src+1], \address offen"
    .elseif \bytes == 2
        _with_policy \policy, "buffer_store_short v[\src], \address offen"
    .elseif \bytes == 1
        _with_policy \policy, "buffer_store_byte v[\src], \address offen"
    .else
        .error "a buffer store moves 1, 2, 4, 8 or 16 bytes a lane; change the width"
    .endif
.endm

.macro _load_bytes_to_lds no_register, bytes, policy, address
    .if \bytes == 4
        _with_policy \policy, "buffer_load_dword \address offen", lds
    .elseif \bytes == 16 && CDNA >= 4
        _with_policy \policy, "buffer_load_dwordx4 \address offen", lds
    .elseif \bytes == 2
        _with_policy \policy, "buffer_load_ushort \address offen", lds
    .elseif \bytes == 1
        _with_policy \policy, "buffer_load_ubyte \address offen", lds
    .else
        .error "a load to LDS moves 1, 2 or 4 bytes a lane, or 16 on gfx950; change the width"
    .endif
.endm

.macro _with_policy policy, instruction, lds
    .if (\policy) == ALWAYS
        \instruction \lds
    .elseif CDNA >= 3
        _with_cache_bits \policy, "\instruction", sc0, nt, sc1, \lds
    .elseif CDNA == 2
        _with_cache_bits \policy, "\instruction", glc, slc, scc, \lds
    .else
        _with_cache_bits \policy, "\instruction", glc, slc, , \lds
    .endif
.endm

; sc1 and sc0 give the scope of coherence (wave, workgroup, device, system), and nt says the data is used once.
.macro _with_cache_bits policy, instruction, sc0, nt, sc1, lds
    .if (\policy) == STREAMING
        \instruction \nt \lds
    .elseif (\policy) == GLOBAL
        \instruction \sc1 \lds
    .elseif (\policy) == VOLATILE
        \instruction \sc0 \sc1 \lds
    .elseif (\policy) == (WORKGROUP | STREAMING)
        \instruction \sc0 \nt \lds
    .elseif (\policy) == (GLOBAL | STREAMING)
        \instruction \nt \sc1 \lds
    .else                                           ; Mojo gives every other policy no bits
        \instruction \lds
    .endif
.endm

.endif

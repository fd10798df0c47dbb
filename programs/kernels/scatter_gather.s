; scatter_gather: a tensor copied tile by tile, through registers (ScatterGatherAmd).
;
; With BLOCK scope a workgroup copies one tile, and with WARP scope each of its waves does, one below another. The
; worker at (r, c) of the thread layout holds, as fragment i + j * FRAGMENT_ROWS,
;
;     tile[r + i * LAYOUT_ROWS][WIDTH * (c + j * LAYOUT_COLUMNS) + 0..WIDTH-1]
;
; A copy would be right with any layout, so every thread also writes its registers to `fragments`. Those of an idle
; thread are still all ones.
;
; At the bottom edge, rows past the end read as zero and are not stored. At the right edge, columns past the end run on
; into the padding and the next row, which is harmless here because src and dst have the same ld. CLIP=1 stops them.
;
; Launch: tiles_across x enough workgroups for the rows, of BLOCK_X x BLOCK_Y x BLOCK_Z threads. src and dst are
; rows x ld, and fragments is workgroups x threads x REGISTERS i32.

.include "scatter_gather.inc"

default DTYPE, F32
default OUT_DTYPE, DTYPE
default WIDTH, 2
default LAYOUT, ROW_MAJOR
default LAYOUT_ROWS, 8
default LAYOUT_COLUMNS, 8
default FRAGMENT_ROWS, 2
default FRAGMENT_COLUMNS, 2
default SCOPE, BLOCK
default BLOCK_X, 64
default BLOCK_Y, 1
default BLOCK_Z, 1
default BLOCK_DIM_COUNT, 1
default USE_OFFSET, 0
default CLIP, 0

.set TILE_ROWS, LAYOUT_ROWS * FRAGMENT_ROWS
.set TILE_COLUMNS, LAYOUT_COLUMNS * FRAGMENT_COLUMNS * WIDTH
.set REGISTERS, FRAGMENT_ROWS * FRAGMENT_COLUMNS * ((DTYPE % 16 * WIDTH + 3) / 4)
.set THREADS, BLOCK_X * BLOCK_Y * BLOCK_Z

sgpr s_src, 2
sgpr s_dst, 2
sgpr s_fragments, 2
sgpr s_rows
sgpr s_columns
sgpr s_ld
sgpr s_tiles_across
sgpr s_row                                          ; where the tile starts
sgpr s_column
sgpr s_offset                                       ; the same, in elements
sgpr s_valid_columns
sgpr s_wave
sgpr s_first_thread                                 ; the threads in earlier workgroups

vgpr v_flat_thread
vgpr v_offset
vgpr v_tile, REGISTERS

.macro describe_tensor self, pointer, dtype
    scatter_gather_init \self, \pointer, \dtype, s[s_rows], s[s_columns], s[s_ld], LAYOUT_ROWS, LAYOUT_COLUMNS, LAYOUT, THREADS, SCOPE, BLOCK_DIM_COUNT, BLOCK_X, BLOCK_Y
.endm

kernel_begin scatter_gather
    s_load_dwordx8 s[s_src:s_columns], s[0:1], 0
    s_load_dwordx2 s[s_ld:s_tiles_across], s[0:1], 32
    thread_index v_flat_thread, BLOCK_DIM_COUNT, BLOCK_X, BLOCK_Y

    ; Which tile?
    s_mul_i32 s[s_column], s[s_group_x], TILE_COLUMNS
    .if SCOPE == WARP
        v_readfirstlane_b32 s[s_wave], v[v_flat_thread]
        s_lshr_b32 s[s_wave], s[s_wave], 6
        s_mul_i32 s[s_row], s[s_group_y], THREADS / 64
        s_add_u32 s[s_row], s[s_row], s[s_wave]
        s_mul_i32 s[s_row], s[s_row], TILE_ROWS
    .else
        s_mul_i32 s[s_row], s[s_group_y], TILE_ROWS
    .endif

    .set register, 0
    .rept REGISTERS
        v_mov_b32 v[v_tile+register], -1
        .set register, register + 1
    .endr
    s_waitcnt lgkmcnt(0)

    describe_tensor source, s_src, DTYPE
    describe_tensor destination, s_dst, OUT_DTYPE

    ; Memory to registers.
    .if USE_OFFSET
        s_mul_i32 s[s_offset], s[s_row], s[s_ld]
        s_add_u32 s[s_offset], s[s_offset], s[s_column]
        scatter_gather_load source, v_tile, TILE_ROWS, TILE_COLUMNS, WIDTH, offset=s[s_offset]
    .else
        scatter_gather_load source, v_tile, TILE_ROWS, TILE_COLUMNS, WIDTH, s[s_row], s[s_column]
    .endif
    s_waitcnt vmcnt(0)

    ; Registers to memory.
    .if CLIP
        s_sub_i32 s[s_valid_columns], s[s_columns], s[s_column]
        scatter_gather_clear_columns source, v_tile, TILE_ROWS, TILE_COLUMNS, WIDTH, s[s_valid_columns]
        scatter_gather_store destination, v_tile, TILE_ROWS, TILE_COLUMNS, WIDTH, s[s_row], s[s_column], DTYPE, s[s_valid_columns]
    .else
        scatter_gather_store destination, v_tile, TILE_ROWS, TILE_COLUMNS, WIDTH, s[s_row], s[s_column], DTYPE
    .endif

    ; Show who held what.
    s_mul_i32 s[s_first_thread], s[s_group_y], s[s_tiles_across]
    s_add_u32 s[s_first_thread], s[s_first_thread], s[s_group_x]
    s_mul_i32 s[s_first_thread], s[s_first_thread], THREADS
    v_add_u32 v[v_offset], s[s_first_thread], v[v_flat_thread]
    v_mul_lo_u32 v[v_offset], v[v_offset], REGISTERS
    v_lshlrev_b32 v[v_offset], 2, v[v_offset]
    .set register, 0
    .rept REGISTERS
        global_store_dword v[v_offset], v[v_tile+register], s[s_fragments:s_fragments+1] offset:4*register
        .set register, register + 1
    .endr
    s_endpgm
kernel_end scatter_gather, buffers="src dst fragments", integers="rows columns ld tiles_across", max_threads=THREADS

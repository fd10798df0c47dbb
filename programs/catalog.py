"""The programs of the library: first the ladder for learners, in order, and then those of the five primitives."""

from __future__ import annotations

from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.programs.library import LibraryProgram, Option

_MI300_ON = ("gfx942", "gfx950")
_NARROW_TYPES = ("f32", "f16", "bf16", "i8", "i16", "i32")
_ALL_TYPES = (*_NARROW_TYPES, "f64", "i64")
_MX_TYPES = ("mxfp8", "mxfp6", "mxfp4", "mxbf8", "mxbf6")
_LONGEST = 1 << 26
_WIDTHS = (1, 2, 4, 8, 16)
_BUFFER_OPTIONS = {
    "n": Option(1000, "elements in the buffer", minimum=0, maximum=_LONGEST),
    "width": Option(1, "elements that a lane moves at once", _WIDTHS),
    "skip": Option(8, "the scalar offset, in elements", minimum=0),
    "cache_policy": Option(
        "always",
        "the cache policy of the buffer instructions",
        ("always", "streaming", "global", "volatile", "workgroup", "workgroup_streaming", "global_streaming"),
    ),
}

_LADDER = (
    LibraryProgram(
        "lane_ids",
        "each thread writes its lane, wave, thread and workgroup",
        "",
        ("i32",),
        "ladder",
        {"groups": Option(2, "workgroups"), "threads": Option(128, "threads in a workgroup", maximum=1024)},
    ),
    LibraryProgram(
        "vector_add",
        "c = a + b, with a bounds check and a wait",
        "",
        ("f32",),
        "ladder",
        {"n": Option(1000, "elements", maximum=_LONGEST)},
    ),
    LibraryProgram(
        "exec_divergence",
        "if, else and a loop under the EXEC mask",
        "",
        ("i32",),
        "ladder",
        {"n": Option(100, "numbers whose Collatz steps are counted", maximum=_LONGEST)},
    ),
    LibraryProgram(
        "lds_transpose",
        "a transpose through LDS, with and without bank conflicts",
        "",
        ("f32",),
        "ladder",
        {
            "rows": Option(128, "rows of the input"),
            "columns": Option(64, "columns of the input"),
            "padded": Option(False, "pad the rows in LDS, which removes the bank conflicts"),
        },
    ),
    LibraryProgram(
        "dpp_reduce",
        "a sum over the 64 lanes of a wave, by DPP",
        "",
        ("f32",),
        "ladder",
        {"rows": Option(5, "rows, each summed by one wave"), "columns": Option(200, "elements in a row")},
    ),
    LibraryProgram("first_mfma", "one matrix instruction, D = A @ B + C", "", ("f16",), "ladder", targets=_MI300_ON),
)

_PRIMITIVES = (
    LibraryProgram(
        "buffer_resource",
        "loads and stores through descriptors, in and out of range",
        "AMDBufferResource",
        _ALL_TYPES,
        "buffers",
        _BUFFER_OPTIONS,
    ),
    LibraryProgram(
        "buffer_load_to_lds",
        "a load from memory to LDS that passes no register",
        "AMDBufferResource",
        _NARROW_TYPES,
        "buffers",
        _BUFFER_OPTIONS,
    ),
    LibraryProgram(
        "scatter_gather",
        "tiles from memory to registers and back",
        "ScatterGatherAmd",
        _ALL_TYPES,
        "tiles",
        {
            "rows": Option(70, "rows of the tensor"),
            "columns": Option(100, "columns of the tensor"),
            "width": Option(2, "elements in a vector", _WIDTHS),
            "layout": Option("row_major", "the order of the thread layout", ("row_major", "col_major")),
            "layout_rows": Option(8, "rows of the thread layout", maximum=1024),
            "layout_columns": Option(8, "columns of the thread layout", maximum=1024),
            "fragment_rows": Option(2, "vectors that a thread holds, down the tile", maximum=4),
            "fragment_columns": Option(2, "vectors that a thread holds, across the tile", maximum=4),
            "scope": Option("block", "whether a workgroup or a wave copies a tile", ("block", "warp")),
            "block_x": Option(64, "threads of a workgroup along x", maximum=1024),
            "block_y": Option(1, "threads of a workgroup along y", maximum=1024),
            "block_z": Option(1, "threads of a workgroup along z", maximum=1024),
            "use_offset": Option(False, "find the source tile by the optional offset"),
            "clip": Option(False, "stop at the last column, which the primitive alone does not"),
            "out_dtype": Option("same", "the type that the store casts to", ("same", "f32", "f16", "bf16")),
        },
    ),
    LibraryProgram(
        "load_matrix",
        "a GEMM whose MFMA operands come straight from memory",
        "load_matrix_a_amd",
        ("f16", "bf16", "f32"),
        "matrices",
        {
            "m": Option(32, "rows of A and D", multiple_of=4, maximum=4096),
            "n": Option(48, "columns of B and D", multiple_of=4, maximum=4096),
            "k": Option(64, "columns of A and rows of B", multiple_of=4, maximum=4096),
            "blocks": Option(1, "16 multiplies 16 pairs of matrices at once, in 4x4x4 tiles", (1, 16)),
            "tile_row": Option(3, "the row at which the operands start in their arrays", minimum=0, maximum=1024),
            "tile_col": Option(5, "the column at which they start", minimum=0, maximum=1024),
            "padding": Option(2, "further elements in each row, which add to ldm", minimum=0, maximum=1024),
        },
        ("gfx90a", *_MI300_ON),
    ),
    LibraryProgram(
        "mma_op_gemm",
        "a GEMM through swizzled LDS, for any M, N and K",
        "MmaOpAMD",
        ("f16", "bf16"),
        "matrices",
        {
            "m": Option(128, "rows of A and C"),
            "n": Option(96, "columns of C"),
            "k": Option(256, "columns of A"),
            "transpose_b": Option(True, "B is stored N x K; when off, K x N"),
            "swizzle": Option(True, "apply Swizzle(3, 0, 1) to the tiles in LDS"),
            "block_m": Option(64, "rows of a workgroup's tile", (64, 128)),
            "block_n": Option(64, "columns of a workgroup's tile", (64, 128)),
            "block_k": Option(64, "depth of the tiles in LDS", (64, 128)),
            "k_group_size": Option(0, "MFMAs fed by one LDS read; 0 is 2 on gfx942 and 1 on gfx950", (0, 1, 2), 0),
        },
        _MI300_ON,
    ),
    LibraryProgram(
        "block_scaled_gemm",
        "a pipelined MXFP8, MXFP6 or MXFP4 GEMM on the scaled MFMA",
        "BlockScaledTilePayload",
        _MX_TYPES,
        "block_scaled",
        {
            "m": Option(160, "rows of A and C"),
            "n": Option(96, "rows of B and columns of C"),
            "k": Option(640, "columns of A and B", multiple_of=128),
            "b_dtype": Option("same", "the format of B, if it differs from A's", ("same", *_MX_TYPES)),
            "stages": Option(3, "stages of the circular buffer", minimum=2, maximum=9),
            "k_group_size": Option(1, "tiles in a stage", maximum=4),
        },
        ("gfx950",),
    ),
)

PROGRAMS = {program.name: program for program in (*_LADDER, *_PRIMITIVES)}


def find_program(name: str) -> LibraryProgram:
    if name not in PROGRAMS:
        raise Error(f"there is no library program {name}{did_you_mean(name, PROGRAMS) or '; see `cdna-emu programs`'}")
    return PROGRAMS[name]

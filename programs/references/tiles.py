"""The program of ScatterGatherAmd."""

from __future__ import annotations

from math import prod
from types import SimpleNamespace

import numpy as np
from numpy.random import Generator

from cdna_emu.isa.errors import Error
from cdna_emu.programs.case import Expected, Problem
from cdna_emu.programs.references.arrays import (
    TYPE_SYMBOLS,
    Array,
    blank,
    ceil_div,
    check_size,
    integers,
    numpy_type,
    random_array,
    round_up,
)

_CASTABLE = ("f32", "f16", "bf16")
_AS_SYMBOLS = ("width", "layout_rows", "layout_columns", "fragment_rows", "fragment_columns", "use_offset", "clip")


def scatter_gather(random: Generator, options: SimpleNamespace) -> Problem:
    rows, columns, width = options.rows, options.columns, options.width
    out_dtype = options.dtype if options.out_dtype == "same" else options.out_dtype
    block = (options.block_x, options.block_y, options.block_z)
    workers = 64 if options.scope == "warp" else prod(block)
    _check(options, out_dtype, prod(block), workers)

    tiles_in_group = prod(block) // workers
    tile_rows = options.layout_rows * options.fragment_rows
    tile_columns = options.layout_columns * options.fragment_columns * width
    grid = (ceil_div(columns, tile_columns), ceil_div(rows, tile_rows * tiles_in_group))
    ld = round_up(columns, width) + width
    src, dst = random_array(random, (rows, ld), options.dtype), blank((rows, ld), out_dtype)

    # What the tiles see, in one piece: element (row, column) is at row * ld + column, even past the last column.
    covered = (grid[1] * tiles_in_group * tile_rows, grid[0] * tile_columns)
    check_size(covered)
    row, column = np.indices(covered, np.int64, sparse=True)
    offset = row * ld + column
    valid = (offset < (rows - 1) * ld + columns) & ((column < columns) | (not options.clip))
    seen = np.zeros(covered, src.dtype)
    seen[valid] = src.reshape(-1)[offset[valid]]
    copied = dst.copy()
    copied.reshape(-1)[offset[valid]] = seen[valid].astype(np.float32) if out_dtype != options.dtype else seen[valid]

    registers = _registers(seen, options, grid, workers)
    arguments = {
        "src": src,
        "dst": dst,
        "fragments": blank(registers.shape, "i32"),
        **integers(rows=rows, columns=columns, ld=ld, tiles_across=grid[0]),
    }
    expected = {"fragments": Expected(registers), "dst": Expected(copied)}
    return Problem(grid, block, arguments, expected, _symbols(options, out_dtype, block))


def _registers(seen: Array, options: SimpleNamespace, grid: tuple[int, int], workers: int) -> Array:
    """[workgroup y, workgroup x, thread, register]"""
    fragments = options.fragment_rows * options.fragment_columns
    down = (grid[1], -1, options.fragment_rows, options.layout_rows)
    across = (grid[0], options.fragment_columns, options.layout_columns, options.width)
    y, tile, i, r, x, j, c, element = range(8)
    worker = (r, c) if options.layout == "row_major" else (c, r)
    held = np.ascontiguousarray(seen.reshape(*down, *across).transpose(y, x, tile, *worker, j, i, element))
    vector_bytes = options.width * seen.itemsize
    busy = options.layout_rows * options.layout_columns
    vectors = held.view(f"u{min(vector_bytes, 4)}").astype(np.uint32).view(np.int32)
    vectors = vectors.reshape(grid[1], grid[0], -1, busy, fragments * ceil_div(vector_bytes, 4))
    check_size((vectors.size // busy, workers))
    with_idle = np.pad(vectors, [(0, 0), (0, 0), (0, 0), (0, workers - busy), (0, 0)], constant_values=-1)
    return with_idle.reshape(grid[1], grid[0], -1, vectors.shape[-1])


def _check(options: SimpleNamespace, out_dtype: str, threads: int, workers: int) -> None:
    if threads > 1024:
        raise Error(f"a workgroup has 1024 threads at most, and block_x * block_y * block_z is {threads}")
    if threads % workers:
        raise Error(f"warp scope needs whole waves of 64 threads, and block_x * block_y * block_z is {threads}")
    if (needed := options.layout_rows * options.layout_columns) > workers:
        raise Error(f"the thread layout needs {needed} workers, and this {options.scope} has {workers}")
    if out_dtype != options.dtype and options.dtype not in _CASTABLE:
        raise Error(f"out_dtype needs one of the dtypes {', '.join(_CASTABLE)}, not {options.dtype}")
    for dtype in (options.dtype, out_dtype):
        size = numpy_type(dtype).itemsize
        if size * options.width > 16:
            raise Error(
                f"a vector has 16 bytes at most, and width {options.width} of {dtype} is {size * options.width}"
            )
        if options.columns % (together := max(1, min(options.width, 4 // size))):
            raise Error(
                f"columns must be a multiple of {together} for width {options.width} of {dtype}, because a descriptor"
                " drops a dword that the tensor ends within"
            )


def _symbols(options: SimpleNamespace, out_dtype: str, block: tuple[int, int, int]) -> dict[str, int]:
    return {
        **{name.upper(): int(getattr(options, name)) for name in _AS_SYMBOLS},
        **dict(zip(("BLOCK_X", "BLOCK_Y", "BLOCK_Z"), block, strict=True)),
        "BLOCK_DIM_COUNT": 3 if block[2] > 1 else 2 if block[1] > 1 else 1,
        "DTYPE": TYPE_SYMBOLS[options.dtype],
        "OUT_DTYPE": TYPE_SYMBOLS[out_dtype],
        "LAYOUT": int(options.layout == "col_major"),
        "SCOPE": int(options.scope == "warp"),
    }

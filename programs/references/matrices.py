"""The programs of load_matrix_a_amd and MmaOpAMD."""

from __future__ import annotations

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
    integers,
    product,
    random_array,
    round_up,
)


def load_matrix(random: Generator, options: SimpleNamespace) -> Problem:
    m, n, k, blocks = options.m, options.n, options.k, options.blocks
    if blocks == 16 and options.dtype == "f32":
        raise Error("16 blocks need f16 or bf16; f32 has only the 16x16x4 tile")
    tile = 4 if blocks == 16 else 16
    tile_k = 4 if options.dtype == "f32" else tile
    for name, size, step in (("m", m, tile), ("n", n, tile), ("k", k, tile_k)):
        if size % step:
            raise Error(f"{name} must be a multiple of {step} for {tile}x{tile}x{tile_k} tiles, not {size}")

    def around(rows: int, columns: int) -> tuple[int, int]:
        return options.tile_row + blocks * rows, options.tile_col + columns + options.padding

    def window(array: Array, columns: int) -> Array:
        return array[options.tile_row :, options.tile_col :][:, :columns].reshape(blocks, -1, columns)

    a, b = random_array(random, around(m, k), options.dtype), random_array(random, around(k, n), options.dtype)
    d = blank(around(m, n), "f32")
    values, tolerance = d.astype(np.float64), np.zeros(d.shape)
    window(values, n)[:], window(tolerance, n)[:] = product(window(a, k), window(b, n))
    strides = integers(lda=a.shape[1], ldb=b.shape[1], ldd=d.shape[1])
    origin = integers(tile_row=options.tile_row, tile_col=options.tile_col)
    arguments = {"a": a, "b": b, "d": d, **integers(m=m, k=k), **strides, **origin}
    symbols = {"DTYPE": TYPE_SYMBOLS[options.dtype], "N_BLOCKS": blocks}
    return Problem((m // tile, n // tile), (64,), arguments, {"d": Expected(values, tolerance)}, symbols)


def mma_op_gemm(random: Generator, options: SimpleNamespace) -> Problem:
    m, n, k = options.m, options.n, options.k
    if options.k_group_size == 1 and options.target != "gfx950":
        raise Error(f"k_group_size 1 needs the 16x16x32 MFMA, which gfx950 has and {options.target} does not")
    if options.block_m == options.block_n == options.block_k == 128:
        raise Error("block_m, block_n and block_k cannot all be 128: the tiles would need more than 256 VGPRs")
    c = blank((m, n), "f32")
    a = _padded_with_nan(random, m, k, options.dtype)
    b = _padded_with_nan(random, *((n, k) if options.transpose_b else (k, n)), options.dtype)
    expected = product(a[:, :k], b[:, :k].T if options.transpose_b else b[:, :n])
    arguments = {"a": a, "b": b, "c": c, **integers(m=m, n=n, k=k, lda=a.shape[1], ldb=b.shape[1])}
    names = ("transpose_b", "swizzle", "block_m", "block_n", "block_k")
    symbols = {"DTYPE": TYPE_SYMBOLS[options.dtype], **{name.upper(): int(getattr(options, name)) for name in names}}
    if options.k_group_size:
        symbols["K_GROUP_SIZE"] = options.k_group_size
    grid = (ceil_div(n, options.block_n), ceil_div(m, options.block_m))
    return Problem(grid, (256,), arguments, {"c": expected}, symbols)


def _padded_with_nan(random: Generator, rows: int, columns: int, dtype: str) -> Array:
    """Rows of whole 16-byte vectors. Padding that reaches a result spoils it."""
    array = random_array(random, (rows, round_up(columns, 8)), dtype)
    array[:, columns:] = np.nan
    return array

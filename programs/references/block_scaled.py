"""The program of BlockScaledTilePayload."""

from __future__ import annotations

from types import SimpleNamespace
from typing import NamedTuple

import ml_dtypes
import numpy as np
from numpy.random import Generator

from cdna_emu.isa.errors import Error
from cdna_emu.isa.targets import GFX950
from cdna_emu.programs.case import Problem
from cdna_emu.programs.references.arrays import Array, blank, ceil_div, integers, product, random_array

_TILE = 128
_BLOCK = 32  # elements that share a scale
_SCALE_TILE_BYTES = _TILE * _TILE // _BLOCK
_SCALE_BIAS = 127


class _Format(NamedTuple):
    code: int  # in block_scaled_payload.inc
    bits: int
    numpy: type


_FORMATS = {
    "mxfp8": _Format(0, 8, ml_dtypes.float8_e4m3fn),
    "mxbf8": _Format(1, 8, ml_dtypes.float8_e5m2),
    "mxfp6": _Format(2, 6, ml_dtypes.float6_e2m3fn),
    "mxbf6": _Format(3, 6, ml_dtypes.float6_e3m2fn),
    "mxfp4": _Format(4, 4, ml_dtypes.float4_e2m1fn),
}


def block_scaled_gemm(random: Generator, options: SimpleNamespace) -> Problem:
    m, n, k = options.m, options.n, options.k
    a_format = _FORMATS[options.dtype]
    b_format = _FORMATS.get(options.b_dtype, a_format)
    tile_bytes = _TILE * _TILE * (a_format.bits + b_format.bits) // 8 + 2 * _SCALE_TILE_BYTES
    if (tiles := options.stages * options.k_group_size) > (fitting := GFX950.lds_bytes // tile_bytes):
        raise Error(f"stages * k_group_size is {tiles}, and LDS has room for {fitting} tiles of these formats")
    c = blank((m, n), "f32")
    a, sfa, a_values = _operand(random, m, k, a_format)
    b, sfb, b_values = _operand(random, n, k, b_format)
    arguments = {"a": a, "b": b, "sfa": sfa, "sfb": sfb, "c": c, **integers(m=m, n=n, k=k)}
    symbols = {
        "A_TYPE": a_format.code,
        "B_TYPE": b_format.code,
        "STAGES": options.stages,
        "K_GROUP_SIZE": options.k_group_size,
    }
    grid = (ceil_div(n, _TILE), ceil_div(m, _TILE))
    return Problem(grid, (256,), arguments, {"c": product(a_values, b_values.T)}, symbols)


def _operand(random: Generator, rows: int, k: int, format: _Format) -> tuple[Array, Array, Array]:
    """The packed elements, their scales, and the numbers that the two stand for."""
    elements: Array = (2 * random_array(random, (rows, k), "f32")).astype(format.numpy)
    exponents = random.integers(-3, 4, (rows, k // _BLOCK))
    bits = np.unpackbits(elements.view(np.uint8)[..., None], axis=-1, count=format.bits, bitorder="little")
    packed = np.packbits(bits.reshape(rows, -1), axis=-1, bitorder="little")
    values = elements.astype(np.float64) * np.repeat(2.0**exponents, _BLOCK, axis=1)
    return packed, (exponents + _SCALE_BIAS).astype(np.uint8), values

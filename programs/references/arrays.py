"""Random inputs, blank outputs and the reference matrix product."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cdna_emu.isa.errors import Error
from cdna_emu.programs.case import Expected

Array = NDArray[Any]
Shape = int | tuple[int, ...]

# The element types of kernel.inc.
TYPE_SYMBOLS = {"i8": 0x01, "i16": 0x02, "i32": 0x04, "i64": 0x08, "f16": 0x12, "f32": 0x14, "f64": 0x18, "bf16": 0x22}
_BLANK = 77  # in an output, what the kernel has not written
_WORTH_BLAS = 1 << 26  # multiplications
_MOST_ELEMENTS = 1 << 27  # keeps offsets within 32 bits, and the reference within a laptop's memory


def numpy_type(dtype: str) -> np.dtype[Any]:
    if dtype == "bf16":
        from ml_dtypes import bfloat16

        return cast("np.dtype[Any]", np.dtype(bfloat16))
    return np.dtype(f"{dtype[0]}{int(dtype[1:]) // 8}")


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, size: int) -> int:
    return ceil_div(count, size) * size


def check_size(shape: Shape) -> None:
    if (elements := int(np.prod(shape))) > _MOST_ELEMENTS:
        raise Error(f"these sizes need an array of {elements:,} elements; the limit is {_MOST_ELEMENTS:,}")


def random_array(random: Generator, shape: Shape, dtype: str) -> Array:
    """Values with no pattern, so that a misplaced element shows. No float is zero or subnormal."""
    check_size(shape)
    kind = numpy_type(dtype)
    if kind.kind == "i":
        return random.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind)
    values = random.standard_normal(shape, np.float32)
    return np.asarray(values + np.copysign(np.float32(1 / 64), values), kind)


def blank(shape: Shape, dtype: str) -> Array:
    check_size(shape)
    return np.full(shape, _BLANK, numpy_type(dtype))


def integers(**values: int) -> dict[str, np.int32]:
    return {name: np.int32(value) for name, value in values.items()}


def product(a: Array, b: Array) -> Expected:
    """`a @ b` in float64, with the error that adding its terms in f32 can cause."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    magnitude = _matmul(np.abs(a), np.abs(b))
    # Rounding errors of either sign grow as the root of their number; the factor leaves room for a biased adder.
    return Expected(_matmul(a, b), magnitude * (2.0**-22 * np.sqrt(a.shape[-1])))


def _matmul(a: Array, b: Array) -> Array:
    """For a small product, waking the threads of BLAS costs far more than they save, and they spin afterwards."""
    small = a.size * b.shape[-1] < _WORTH_BLAS
    return np.asarray(np.einsum("...ik,...kj->...ij", a, b) if small else a @ b)

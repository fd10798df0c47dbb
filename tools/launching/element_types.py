"""The names of element types, and numbers of those types."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from cdna_emu.isa.errors import Error, did_you_mean

DType = np.dtype[Any]

_SHORT = {
    **{f"i{bits}": f"int{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bool": "bool",
    "bf16": "bfloat16",
    "e4m3fn": "float8_e4m3fn",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2": "float8_e5m2",
    "e5m2fnuz": "float8_e5m2fnuz",
    "e8m0": "float8_e8m0fnu",
    "fp6": "float6_e2m3fn",
    "bf6": "float6_e3m2fn",
    "fp4": "float4_e2m1fn",
}
_FNUZ, _OCP = {"fp8": "e4m3fnuz", "bf8": "e5m2fnuz"}, {"fp8": "e4m3fn", "bf8": "e5m2"}
_NUMPY_NAMES = ("bool", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)))
_NUMPY_NAMES += ("float16", "float32", "float64", "complex64", "complex128")


def find_type(text: str, generation: int) -> DType:
    """By its short name, NumPy's or ml_dtypes'. `fp8` and `bf8` are the flavours that the target reads."""
    name = text.strip().lower()
    name = (_OCP if generation >= 4 else _FNUZ).get(name, name)
    name = _SHORT.get(name, name)
    if name in _NUMPY_NAMES:
        return np.dtype(name)
    import ml_dtypes

    others = {key: kind for key, kind in vars(ml_dtypes).items() if isinstance(kind, type) and np.generic in kind.mro()}
    if name not in others:
        hint = did_you_mean(name, [*_SHORT, *_OCP, *_NUMPY_NAMES, *others])
        raise Error(f"{text!r} is not an element type{hint or '; some are f32, f16, bf16, fp8, i32 and u8'}")
    return np.dtype(others[name])


def short_name(dtype: DType) -> str:
    if is_untyped(dtype):
        return f"raw{8 * dtype.itemsize}"
    return next((short for short, name in _SHORT.items() if name == dtype.name), dtype.name)


def is_untyped(dtype: DType) -> bool:
    return dtype.type is np.void


def is_raw(dtype: DType) -> bool:
    """Whether this is how files hold the bits of a type that NumPy lacks."""
    return is_untyped(dtype) or dtype.kind == "u"


def is_foreign(dtype: DType) -> bool:
    return dtype.type.__module__.startswith("ml_dtypes")


def integer_range(dtype: DType) -> range | None:
    """None if it is no integer type."""
    if dtype.kind == "b":
        return range(2)
    if "int" not in dtype.name:
        return None
    limits = _home(dtype).iinfo(dtype)
    return range(limits.min, limits.max + 1)


def float_limits(dtype: DType) -> tuple[float, float]:
    limits = _home(dtype).finfo(dtype)
    return float(limits.min), float(limits.max)


def _home(dtype: DType) -> ModuleType:
    return import_module("ml_dtypes") if is_foreign(dtype) else np


def read_number(text: str) -> int | float:
    text = text.strip()
    for read in (int, lambda text: int(text, 0), float):
        try:
            return read(text)
        except ValueError:
            continue
    raise Error(f"{text!r} is not a number")


def read_scalar(text: str, dtype: DType) -> np.generic:
    """A decimal number is the value, rounded to the type; a hexadecimal one gives the bits."""
    text = text.strip().lower()
    number, name = read_number({"true": "1", "false": "0"}.get(text, text)), short_name(dtype)
    whole = integer_range(dtype)
    scalar: np.generic
    if text.startswith("0x") and dtype.kind != "b":
        if int(number) >> 8 * dtype.itemsize:
            raise Error(f"{text} has more bits than {name}")
        scalar = np.frombuffer(int(number).to_bytes(dtype.itemsize, "little"), dtype)[0]
    elif whole is not None:
        if not isinstance(number, int) or number not in whole:
            raise Error(f"{name} holds whole numbers from {whole[0]} to {whole[-1]}, not {text}")
        scalar = dtype.type(number)
    else:
        scalar = _rounded(text, dtype)
    return scalar


def _rounded(text: str, dtype: DType) -> np.generic:
    try:
        number = float(text)
    except ValueError:
        raise Error(f"{text!r} is not a decimal number") from None
    lowest, highest = float_limits(dtype)
    with np.errstate(all="ignore"):
        scalar: np.generic = dtype.type(number)
    is_special = text.lstrip("+-").isalpha()
    if not (str(scalar) == str(number) if is_special else lowest <= number <= highest):
        raise Error(f"{short_name(dtype)} holds numbers from {lowest:g} to {highest:g}, not {text}")
    return scalar

"""The types in which registers and memory are shown, and their values."""

from __future__ import annotations

from functools import cache
from math import lcm
from typing import Any, NamedTuple

import numpy as np

from cdna_emu.engine.state import Array
from cdna_emu.isa import formats
from cdna_emu.isa.errors import Error
from cdna_emu.isa.targets import Target

PLAIN = "b32"
_BYTE_FLOATS = {"fp6": formats.FP6.name, "bf6": formats.BF6.name, "fp4": formats.FP4.name, "e8m0": "float8_e8m0fnu"}
_WIDE_FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
_FLOATS = {*_WIDE_FLOATS, "fp8", "bf8", *_BYTE_FLOATS}
_INTEGERS = {f"{sign}{bits}": f"{'u' * (sign != 'i')}int{bits}" for sign in "iub" for bits in (4, 8, 16, 32, 64)}
_OTHERS = {"mask": "uint64", "ptr": "uint64", "descriptor": "uint32", "hex": "uint32"}
_NARROW_BITS = {"fp6": 6, "bf6": 6, "fp4": 4, "i4": 4, "u4": 4, "b4": 4}


class Element(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    bits: int

    @property
    def unit(self) -> int:
        """The fewest dwords that hold whole elements."""
        return 4 if self.name == "descriptor" else lcm(self.bits, 32) // 32

    @property
    def is_float(self) -> bool:
        return self.name in _FLOATS

    def decode(self, data: Array) -> Array:
        """The elements of little-endian bytes, along the last axis. What fills no element is left out."""
        count = data.shape[-1] * 8 // self.bits
        if self.bits >= 8:
            return np.ascontiguousarray(data[..., : count * self.bits // 8]).view(self.dtype)
        bits = np.unpackbits(data, axis=-1, count=count * self.bits, bitorder="little")
        codes = np.packbits(bits.reshape(*data.shape[:-1], count, self.bits), axis=-1, bitorder="little")
        return codes[..., 0].view(self.dtype)

    def decode_registers(self, dwords: Array) -> Array:
        """[element] from [dword], or [element, lane] from [dword, lane]. The low bits come first."""
        return self.decode(np.ascontiguousarray(dwords.T).view(np.uint8)).T


@cache
def numpy_names(target: Target) -> dict[str, str]:
    fp8, bf8 = formats.eight_bit_formats(target)
    return {**_WIDE_FLOATS, "fp8": fp8.name, "bf8": bf8.name, **_BYTE_FLOATS, **_INTEGERS, **_OTHERS}


@cache
def element(name: str, target: Target) -> Element:
    """The target decides what fp8 and bf8 mean."""
    names = numpy_names(target)
    if name not in names:
        raise Error(f"{name} is not a type; the types are {', '.join(names)}")
    if hasattr(np, names[name]):
        dtype = np.dtype(names[name])
    else:
        import ml_dtypes

        dtype = np.dtype(getattr(ml_dtypes, names[name]))
    return Element(name, dtype, _NARROW_BITS.get(name, 8 * dtype.itemsize))


def element_of_array(dtype_name: str, target: Target) -> str:
    """What an array's elements are called, or nothing if the target has no such type."""
    return next((name for name, known in numpy_names(target).items() if known == dtype_name), "")

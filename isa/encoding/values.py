"""Operand types, and the bits that a constant stands for in each."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

LITERAL = 255
INLINE_INTEGERS = {128 + n: n for n in range(65)} | {192 + n: -n for n in range(1, 17)}
INLINE_FLOATS = dict(enumerate((0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532), start=240))
INVERSE_TWO_PI = max(INLINE_FLOATS)
_STRUCTS = {16: "<e", 32: "<f", 64: "<d"}


class ValueType(NamedTuple):
    """`f32`, `mask` (a bit for each lane), or a vector such as `f16x2` and `fp6x32`. `b` types are plain bits."""

    name: str
    element: str
    element_bits: int
    elements: int
    dwords: int

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        """Whether the elements are floats that `neg` and `abs` apply to."""
        return self.element in ("f16", "bf16", "f32", "f64")


@cache
def value_type(name: str) -> ValueType:
    element, _, count = name.rpartition("x") if "x" in name[1:] else (name, "", "1")
    bits = 64 if element == "mask" else int(element.lstrip("bfipux"))
    return ValueType(name, element, bits, int(count), -(-bits * int(count) // 32))


def float_bits(value: float, width: int) -> int:
    """The nearest IEEE number of that width. Raises OverflowError if there is none."""
    return int.from_bytes(struct.pack(_STRUCTS[width], value), "little")


@cache
def inline_constants(kind: ValueType) -> Mapping[int, int]:
    """The bits that each inline code supplies: 64 for a 64-bit element, otherwise 32.

    A 16-bit float stands in the low half, packed or not. Other narrow types get the f32 pattern.
    """
    width = 64 if kind.element_bits == 64 else 32
    constants = {code: value % (1 << width) for code, value in INLINE_INTEGERS.items()}
    for code, value in INLINE_FLOATS.items():
        if kind.element == "bf16":
            constants[code] = float_bits(value, 32) >> 16
        else:
            constants[code] = float_bits(value, 16 if kind.element == "f16" else width)
    return constants


def expand_literal(literal: int, kind: ValueType) -> int:
    """The operand's bits, from the 32 in the instruction stream."""
    if kind.element == "f64":
        return literal << 32
    if kind.element == "i64" and literal >> 31:
        return literal | 0xFFFFFFFF << 32
    return literal


def stored_literal(bits: int, kind: ValueType) -> int:
    """The inverse of `expand_literal`."""
    return bits >> 32 if kind.element == "f64" else bits & 0xFFFFFFFF

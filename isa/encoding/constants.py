"""Numbers in the text: which inline constant or literal each becomes, and how it is printed."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from functools import cache

from cdna_emu.isa.assembler.syntax import Node
from cdna_emu.isa.encoding.reading import refuse
from cdna_emu.isa.encoding.values import (
    INLINE_FLOATS,
    INLINE_INTEGERS,
    INVERSE_TWO_PI,
    LITERAL,
    ValueType,
    float_bits,
    inline_constants,
    stored_literal,
)
from cdna_emu.isa.instruction import Constant

_WORD = 0xFFFFFFFF
_SHORT_INVERSE_TWO_PI = 0.15915494
_SMALLEST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126}


@cache
def _inline_codes(kind: ValueType) -> Mapping[int, int]:
    return {bits: code for code, bits in inline_constants(kind).items()}


def _is_half(kind: ValueType) -> bool:
    return kind.element_bits == 16 and kind.is_float


def _width(kind: ValueType) -> int:
    """How many bits an integer in the text may have."""
    return kind.element_bits if kind.element_bits == 64 or (kind.element_bits, kind.elements) == (16, 1) else 32


def _round(value: float, element: str) -> int:
    if element != "bf16":
        return float_bits(value, 16 if element == "f16" else 32)
    fraction, exponent = math.frexp(value)
    return float_bits(math.copysign(math.ldexp(round(fraction * 256), exponent - 8), value), 32) >> 16


def _real_bits(value: float, kind: ValueType, node: Node) -> int:
    if kind.element_bits == 64:
        return float_bits(value, 64)
    if value == _SHORT_INVERSE_TWO_PI:
        return inline_constants(kind)[INVERSE_TWO_PI]
    if _is_half(kind):
        return _round_in_range(value, kind.element, node)
    if _width(kind) == 16:
        _round_in_range(value, "f16", node)
    return _round_in_range(value, "f32", node)


def _round_in_range(value: float, element: str, node: Node) -> int:
    try:
        bits = _round(value, element)
    except OverflowError:
        refuse(f"{value:g} is too large for {element}", node)
    smallest = _SMALLEST_NORMAL[element]
    steps = value / smallest * {"f16": 1 << 10, "bf16": 1 << 7, "f32": 1 << 23}[element]
    if abs(value) < smallest and not steps.is_integer() and bits != _round(math.copysign(smallest, value), element):
        refuse(f"{value:g} is too small for {element}", node)
    return bits


def _with_sign(bits: int, sign: int, signs: Collection[str]) -> int:
    return (bits & ~sign if "abs" in signs else bits) ^ (sign if "neg" in signs else 0)


def _real(value: float, kind: ValueType, signs: Collection[str], node: Node) -> tuple[int | None, int | None]:
    value = abs(value) if "abs" in signs else value
    bits = _real_bits(-value if "neg" in signs else value, kind, node)
    literal = bits if kind.element_bits < 64 else bits >> 32 if kind.is_float else None
    return _inline_codes(kind).get(bits), literal


def _inline_code(value: int, kind: ValueType) -> int | None:
    codes, word = _inline_codes(kind), value & _WORD
    if kind.element_bits == 64:
        return codes.get(value % (1 << 64), codes.get(word << 32) if kind.is_float and _fits(value, 32) else None)
    if _width(kind) == 16 and kind.is_float and _fits(value, 16):
        return codes.get(value & 0xFFFF, codes.get(word | 0xFFFF0000))
    return codes.get(word)


def _fits(value: int, width: int) -> bool:
    return -(1 << width - 1) <= value < 1 << width


def _integer(value: int, kind: ValueType, signs: Collection[str], node: Node) -> tuple[int | None, int | None]:
    width = _width(kind)
    if width == 64:
        if signs:
            refuse("the 32-bit form cannot change the sign of an integer that stands for an f64", node)
        return _inline_code(value, kind), value & _WORD if _fits(value, 32) else None
    if not _fits(value, width):
        refuse(f"{value:#x} does not fit the {width} bits of this operand", node)
    if signs or kind.is_float:
        sign = 1 << min(width, kind.element_bits) - 1  # of a packed pair, LLVM changes only the low half
        value = _with_sign(value % (1 << width), sign, signs)
    return _inline_code(value, kind), value & _WORD


def read_constant(value: float, kind: ValueType, signs: Collection[str], node: Node) -> tuple[int | None, int | None]:
    """The inline code and the literal that can stand for a number, after `abs` and `neg` if they are in `signs`."""
    return _integer(value, kind, signs, node) if isinstance(value, int) else _real(value, kind, signs, node)


def show_constant(constant: Constant, kind: ValueType, always_literal: bool) -> str:
    if constant.code in INLINE_INTEGERS:
        return str(INLINE_INTEGERS[constant.code])
    if constant.code != LITERAL:
        short = constant.code == INVERSE_TWO_PI and kind.element_bits < 64
        return str(_SHORT_INVERSE_TWO_PI if short else INLINE_FLOATS[constant.code])
    literal = stored_literal(constant.bits, kind)
    signed = literal - (literal >> 31 << 32)
    if always_literal and not kind.is_float and signed in INLINE_INTEGERS.values():
        return str(signed)
    value = signed if _width(kind) == 16 and -0x8000 <= signed < 0 else literal
    return hex(value) if always_literal or _inline_code(value, kind) is None else f"lit({value:#x})"

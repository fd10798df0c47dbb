"""LLVM's integer operators: 64 bits wide, with the precedence and truth values of the GNU dialect."""

from __future__ import annotations

import operator
from collections.abc import Callable

from cdna_emu.isa.errors import AssemblyError

MASK64 = (1 << 64) - 1


def signed64(value: int) -> int:
    return ((value + (1 << 63)) & MASK64) - (1 << 63)


def _quotient(a: int, b: int) -> int:
    """Rounds towards zero, as C does."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Unlike in C, the bitwise operators bind tighter than a sum, and a true comparison is -1.
_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda a, b: int(bool(a or b))},
    {"&&": lambda a, b: int(bool(a and b))},
    {
        "==": lambda a, b: -(a == b),
        "!=": lambda a, b: -(a != b),
        "<>": lambda a, b: -(a != b),
        "<": lambda a, b: -(a < b),
        "<=": lambda a, b: -(a <= b),
        ">": lambda a, b: -(a > b),
        ">=": lambda a, b: -(a >= b),
    },
    {"+": operator.add, "-": operator.sub},
    {"|": operator.or_, "^": operator.xor, "&": operator.and_, "!": lambda a, b: a | ~b},
    {
        "*": operator.mul,
        "/": _quotient,
        "%": lambda a, b: a - b * _quotient(a, b),
        "<<": lambda a, b: a << (b & 63),
        ">>": lambda a, b: (a & MASK64) >> (b & 63),
    },
)
PRECEDENCE = {symbol: rank for rank, level in enumerate(_LEVELS) for symbol in level}
_BINARY = {symbol: function for level in _LEVELS for symbol, function in level.items()}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": lambda a: int(not a),
}


def apply_unary(symbol: str, value: int) -> int:
    return signed64(_UNARY[symbol](value))


def apply_binary(symbol: str, left: int, right: int, column: int) -> int:
    try:
        return signed64(_BINARY[symbol](left, right))
    except ZeroDivisionError:
        raise AssemblyError("division by zero", column=column) from None

"""The parts of f32 and f64 numbers."""

from __future__ import annotations

from typing import TypeVar

from cdna_emu.isa.lanes.values import I32, I64, Bool, Float, Integer, select

F = TypeVar("F", bound=Float)

INFINITY = float("inf")


def fraction_bits(like: Float) -> int:
    return 23 if like.bits == 32 else 52


def bias(like: Float) -> int:
    return 127 if like.bits == 32 else 1023


def _signed(like: Float) -> type[Integer]:
    return I32 if like.bits == 32 else I64


def bits_of(value: Float) -> Integer:
    """As a signed integer of the same width."""
    return value.view(_signed(value))


def exponent_field(value: Float) -> Integer:
    return bits_of(abs(value)) >> fraction_bits(value)


def power_of_two(exponent: Integer, like: F) -> F:
    """For the exponents of normal numbers."""
    return (exponent.to(_signed(like)) + bias(like) << fraction_bits(like)).view(type(like))


def default_nan(like: F) -> F:
    """The NaN that hardware makes from numbers: quiet, with the sign set."""
    return _signed(like).of(-1 << fraction_bits(like) - 1).view(type(like))


def quieted(value: F) -> F:
    return (bits_of(value) | 1 << fraction_bits(value) - 1).view(type(value))


def is_signalling(value: Float) -> Bool:
    return value.is_nan() & ~bits_of(value).bit(fraction_bits(value) - 1)


def flushed(value: F, smallest_normal: float | None = None) -> F:
    """With zero of the same sign in place of a denormal."""
    sign = (bits_of(value) & 1 << value.bits - 1).view(type(value))
    return select(abs(value) < (smallest_normal or 2.0 ** (1 - bias(value))), sign, value)


def scaled(value: F, exponent: Integer) -> F:
    """value * 2^exponent, rounded once: the largest step comes last, so an earlier rounding cannot show."""
    steps = []
    for _ in range(3):
        steps.append(exponent.clip(1 - bias(value), bias(value)))
        exponent -= steps[-1]
    for step in reversed(steps):
        value *= power_of_two(step, value)
    return value

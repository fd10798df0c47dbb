"""Typed values with one element for each lane. Operating on them emits code instead of computing.

A value has `count` elements: 64 for a vector register, 1 if it is uniform, any other number inside a routine.
Uniform values and Python numbers spread to the other operand's count. Operands of an operator have one type, and
every operation is defined for all inputs.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self, TypeVar

from cdna_emu.isa.lanes.emitter import emitter

V = TypeVar("V", bound="Value")
I = TypeVar("I", bound="Integer")  # noqa: E741


class Value:
    __slots__ = ("count", "known", "ref")
    bits: ClassVar[int]
    signed: ClassVar[bool] = False

    def __init__(self, ref: str, count: int = 1, known: float | None = None) -> None:
        self.ref = ref
        self.count = count
        self.known = known  # the number in every element, where that is a constant

    @classmethod
    def of(cls, number: Self | float, count: int = 1) -> Self:
        """A constant, or a value of this type spread to `count` elements."""
        if not isinstance(number, Value):
            return cls(emitter().constant(cls, [number], count), count, number)
        if type(number) is not cls:
            raise TypeError(f"wanted {cls.__name__}, got {type(number).__name__}")
        return number if count == 1 else number.spread(count)

    @classmethod
    def each(cls, numbers: Iterable[float]) -> Self:
        """A constant with a number for each element."""
        listed = list(numbers)
        return cls(emitter().constant(cls, listed, len(listed)), len(listed))

    @classmethod
    def emit(cls, operation: str, count: int, *operands: Value) -> Self:
        return cls(emitter().apply(operation, cls, count, *operands), count)

    def elementwise(self, operation: str, *others: Self | float) -> Self:
        operands = self._with(others)
        return self.emit(operation, operands[0].count, *operands)

    def _with(self, others: Sequence[Self | float]) -> list[Self]:
        count = max([self.count] + [other.count for other in others if isinstance(other, Value)])
        return [self.of(operand, count) for operand in (self, *others)]

    def _compare(self, operation: str, other: Self | float) -> Bool:
        left, right = self._with([other])
        return Bool.emit(operation, left.count, left, right)

    def spread(self, count: int) -> Self:
        if self.count == count:
            return self
        if self.count != 1:
            raise TypeError(f"cannot spread {self.count} elements to {count}")
        return self.emit("spread", count, self) if self.known is None else self.of(self.known, count)

    def view(self, kind: type[V]) -> V:
        """The same bits as another type. The count changes with the element size; element 0 is the lowest."""
        return kind.emit("view", self.count * self.bits // kind.bits, self)

    def to(self, kind: type[V]) -> V:
        """The same number as another type: integers wrap, floats round, and true is 1."""
        return kind.emit("convert", self.count, self)

    def take(self, indices: Iterable[int], then: Self | None = None) -> Self:
        """The elements at constant indices; those of `then` follow this value's own."""
        chosen = list(indices)
        if self.count == 1 and then is None:
            return self.spread(len(chosen))
        return type(self)(emitter().shuffle(self, self if then is None else then, chosen), len(chosen))

    def lookup(self, indices: Integer) -> Self:
        """The elements at computed indices, which wrap. This value's count is a power of two."""
        if self.count == 1:
            return self.spread(indices.count)
        return self.emit("lookup", indices.count, self, indices & (self.count - 1))

    def __getitem__(self, index: int) -> Self:
        return self if self.count == 1 else self.take([index])

    def __bool__(self) -> bool:
        raise TypeError("a lane value is not known until the code runs; use select() or when()")

    def __eq__(self, other: Self | float) -> Bool:  # type: ignore[override]
        return self._compare("eq", other)

    def __ne__(self, other: Self | float) -> Bool:  # type: ignore[override]
        """True where either side is NaN; all other comparisons are false there."""
        return self._compare("ne", other)


class Bitwise(Value):
    __slots__ = ()

    def __and__(self, other: Self | int) -> Self:
        return self.elementwise("and", other)

    def __or__(self, other: Self | int) -> Self:
        return self.elementwise("or", other)

    def __xor__(self, other: Self | int) -> Self:
        return self.elementwise("xor", other)

    def __invert__(self) -> Self:
        return self ^ -1

    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__


class Bool(Bitwise):
    __slots__ = ()
    bits = 1

    def any(self) -> Bool:
        return self if self.count == 1 else Bool.emit("any", 1, self)

    def all(self) -> Bool:
        return self if self.count == 1 else Bool.emit("all", 1, self)

    def mask(self) -> U64:
        """One bit for each of 64 lanes; `U64.lanes` is the way back."""
        return self.spread(64).view(U64)


class Number(Value):
    __slots__ = ()

    def __add__(self, other: Self | float) -> Self:
        return self.elementwise("add", other)

    def __sub__(self, other: Self | float) -> Self:
        return self.elementwise("sub", other)

    def __rsub__(self, other: float) -> Self:
        return self.of(other) - self

    def __mul__(self, other: Self | float) -> Self:
        return self.elementwise("mul", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __lt__(self, other: Self | float) -> Bool:
        return self._compare("lt", other)

    def __le__(self, other: Self | float) -> Bool:
        return self._compare("le", other)

    def __gt__(self, other: Self | float) -> Bool:
        return self._compare("gt", other)

    def __ge__(self, other: Self | float) -> Bool:
        return self._compare("ge", other)

    def __abs__(self) -> Self:
        return self.elementwise("abs")

    def min(self, other: Self | float) -> Self:
        """For floats, `other` wins ties and NaNs."""
        return select(self < other, self, other)

    def max(self, other: Self | float) -> Self:
        """For floats, `other` wins ties and NaNs."""
        return select(self > other, self, other)

    def clip(self, low: Self | float, high: Self | float) -> Self:
        """NaN gives `low`."""
        return self.max(low).min(high)


class Integer(Number, Bitwise):
    """Arithmetic wraps. Shifts use the low bits of their amount, and `>>` follows the type's sign."""

    __slots__ = ()

    @classmethod
    def limits(cls) -> tuple[int, int]:
        return (-(1 << cls.bits - 1), (1 << cls.bits - 1) - 1) if cls.signed else (0, (1 << cls.bits) - 1)

    def _amount(self, amount: Integer | int) -> Self | int:
        return amount % self.bits if isinstance(amount, int) else amount.to(type(self)) & (self.bits - 1)

    def __lshift__(self, amount: Integer | int) -> Self:
        return self.elementwise("shl", self._amount(amount))

    def __rshift__(self, amount: Integer | int) -> Self:
        return self.elementwise("shr", self._amount(amount))

    def __neg__(self) -> Self:
        return 0 - self

    def __floordiv__(self, divisor: Self | int) -> Self:
        """Unsigned division; a divisor of 0 counts as 1."""
        return self.elementwise("udiv", self.of(divisor).max(1))

    def __mod__(self, divisor: Self | int) -> Self:
        return self - self // divisor * divisor

    def min(self, other: Self | float) -> Self:
        return self.elementwise("min", other)

    def max(self, other: Self | float) -> Self:
        return self.elementwise("max", other)

    def field(self, low: int, width: int) -> Self:
        """`width` bits from bit `low` up, extended by the type's sign."""
        return self << self.bits - low - width >> self.bits - width

    def bit(self, position: Integer | int) -> Bool:
        return self & self.of(1) << position != 0

    def add_saturating(self, other: Self | int) -> Self:
        return self.elementwise("add_saturating", other)

    def sub_saturating(self, other: Self | int) -> Self:
        return self.elementwise("sub_saturating", other)

    def count_ones(self) -> Self:
        return self.elementwise("count_ones")

    def leading_zeros(self) -> Self:
        return self.elementwise("leading_zeros")

    def trailing_zeros(self) -> Self:
        return self.elementwise("trailing_zeros")

    def reverse_bits(self) -> Self:
        return self.elementwise("reverse_bits")

    def reduce(self, operation: str) -> Self:
        """All elements combined into one by `add`, `or`, `and`, `xor`, `min` or `max`."""
        return self if self.count == 1 else self.emit(f"reduce_{operation}", 1, self)


class U8(Integer):
    bits = 8


class U16(Integer):
    bits = 16


class U32(Integer):
    bits = 32


class U64(Integer):
    bits = 64

    def lanes(self) -> Bool:
        """A uniform mask as 64 truth values."""
        return self.view(Bool)


class I8(Integer):
    bits, signed = 8, True


class I16(Integer):
    bits, signed = 16, True


class I32(Integer):
    bits, signed = 32, True


class I64(Integer):
    bits, signed = 64, True


class Float(Number):
    """IEEE arithmetic that keeps denormals. The sign and payload of a NaN that it makes depend on the host."""

    __slots__ = ()
    signed = True

    def __neg__(self) -> Self:
        return self.elementwise("neg")

    def __truediv__(self, other: Self | float) -> Self:
        return self.elementwise("div", other)

    def __rtruediv__(self, other: float) -> Self:
        return self.of(other) / self

    def to(self, kind: type[V]) -> V:
        """To an integer type: toward zero, saturating, and 0 for NaN."""
        if not issubclass(kind, Integer):
            return super().to(kind)
        low, high = kind.limits()
        inside = select(self.is_nan(), 0.0, self).max(float(low)).chop(kind)
        return select(self >= float(high + 1), high, inside)

    def chop(self, kind: type[I]) -> I:
        """A faster `to`, which gives some arbitrary number where the result does not fit."""
        return kind.emit("convert", self.count, self)

    def is_nan(self) -> Bool:
        return self != self

    def is_finite(self) -> Bool:
        return abs(self) < float("inf")

    def fma(self, factor: Self | float, addend: Self | float) -> Self:
        """self * factor + addend, rounded once."""
        return self.elementwise("fma", factor, addend)

    def add_exact_product(self, a: Self, b: Self) -> Self:
        """self + a * b where the product is exact, so hosts that lack FMA get the same bits quickly."""
        return a.elementwise("multiply_add", b, self)

    def copysign(self, sign: Self | float) -> Self:
        return self.elementwise("copysign", sign)

    def sqrt(self) -> Self:
        return self.elementwise("sqrt")

    def floor(self) -> Self:
        return self.elementwise("floor")

    def ceil(self) -> Self:
        return self.elementwise("ceil")

    def trunc(self) -> Self:
        return self.elementwise("trunc")

    def round_even(self) -> Self:
        return self.elementwise("roundeven")


class F32(Float):
    bits = 32


class F64(Float):
    bits = 64


def select(condition: Bool, if_true: V | float, if_false: V | float) -> V:
    """At least one choice is a lane value, which gives the type."""
    if isinstance(if_true, Value):
        first, second = if_true._with([if_false])
    else:
        assert isinstance(if_false, Value)
        second, first = if_false._with([if_true])
    count = max(condition.count, first.count)
    return first.emit("select", count, condition, first.spread(count), second.spread(count))


def concatenate(parts: Sequence[V]) -> V:
    """Values of one count, end to end."""
    if len(parts) == 1:
        return parts[0]
    half = 1 << (len(parts) - 1).bit_length() - 1
    low, high = concatenate(parts[:half]), concatenate(parts[half:])
    padded = high if high.count == low.count else high.take(index % high.count for index in range(low.count))
    return low.take(range(low.count + high.count), padded)


def interleave(parts: Sequence[V]) -> V:
    """Element 0 of each part, then element 1 of each, and so on."""
    count = max(part.count for part in parts)
    joined = concatenate([part.spread(count) for part in parts])
    return joined.take(part * count + index for index in range(count) for part in range(len(parts)))


def deinterleave(value: V, ways: int) -> list[V]:
    return [value.take(range(way, value.count, ways)) for way in range(ways)]


def join(low: U32, high: U32) -> U64:
    if low.count == high.count == 1:
        return low.to(U64) | high.to(U64) << 32
    return interleave([low, high]).view(U64)


def split(value: U64) -> list[U32]:
    """The low and the high dword."""
    return [value.to(U32), (value >> 32).to(U32)] if value.count == 1 else deinterleave(value.view(U32), 2)


def lane_ids() -> U32:
    return U32.each(range(64))

"""Branches, loops, variables and host memory, for routines that are more than one expression.

A value made inside a `when` or a loop is usable only there; a `Variable` carries one out. Addresses are the
host's and nothing checks them, so none may depend on an unchecked guest value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic

from cdna_emu.isa.lanes.emitter import emitter
from cdna_emu.isa.lanes.values import U64, Bool, V, Value


class Variable(Generic[V]):
    def __init__(self, initial: V) -> None:
        self._like = initial
        self._name = emitter().variable(initial)
        self.set(initial)

    def get(self) -> V:
        return type(self._like)(emitter().get(self._name, self._like), self._like.count)

    def set(self, value: V | float) -> None:
        emitter().set(self._name, self._like.of(value, self._like.count))


@contextmanager
def when(condition: Bool, likely: bool | None = None) -> Iterator[None]:
    """Runs the body if a uniform condition holds."""
    code = emitter()
    body, after = code.label(), code.label()
    code.branch(condition, body, after, likely)
    code.place(body)
    yield
    code.place(after)


@contextmanager
def loop() -> Iterator[Callable[[Bool], None]]:
    """Repeats the body. Gives a function that leaves the loop if its condition holds."""
    code = emitter()
    top, after = code.label(), code.label()

    def leave_if(condition: Bool) -> None:
        onward = code.label()
        code.branch(condition, after, onward, None)
        code.place(onward)

    code.place(top)
    yield leave_if
    code.jump(top)
    code.place(after)


@contextmanager
def counting(stop: U64 | int, step: int = 1) -> Iterator[U64]:
    """A loop over 0, step, ... below `stop`. Unlike a Python loop, it emits its body once."""
    counter = Variable(U64.of(0))
    with loop() as leave_if:
        index = counter.get()
        leave_if(index >= stop)
        yield index
        counter.set(index + step)


@contextmanager
def each_lane(mask: U64) -> Iterator[U64]:
    """A loop over the set bits of a mask, lowest first."""
    remaining = Variable(mask)
    with loop() as leave_if:
        bits = remaining.get()
        leave_if(bits == 0)
        remaining.set(bits & bits - 1)
        yield bits.trailing_zeros()


def load(kind: type[V], address: U64, count: int = 1) -> V:
    """`count` consecutive elements, or one element from each address of a vector."""
    count = max(count, address.count)
    return kind(emitter().load(kind, count, address), count)


def store(address: U64, value: Value) -> None:
    emitter().store(address, value)


def reserve(size: int) -> U64:
    """Working memory, aligned for any vector."""
    return U64(emitter().reserve(size))


def table(data: bytes) -> U64:
    return U64(emitter().table(data))


class Spilled(Generic[V]):
    """A vector in memory, so that a loop can reach one element at a time."""

    def __init__(self, value: V) -> None:
        self._kind, self._count = type(value), value.count
        self.address = reserve(value.count * value.bits // 8)
        store(self.address, value)

    def __getitem__(self, index: U64) -> V:
        return load(self._kind, self.address + index * (self._kind.bits // 8))

    def __setitem__(self, index: U64, element: V) -> None:
        store(self.address + index * (self._kind.bits // 8), element)

    def whole(self) -> V:
        return load(self._kind, self.address, self._count)

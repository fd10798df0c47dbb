"""The few primitives that a code generator must supply for lane values to become code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from cdna_emu.isa.lanes.values import U64, Bool, Value


class Emitter(Protocol):
    """Methods that make a value return the generator's own name for it."""

    has_half_conversions: bool
    has_fma: bool
    vector_bits: int  # of a host register

    def constant(self, kind: type[Value], numbers: Sequence[float], count: int) -> str:
        """`count` elements; a single number is repeated."""

    def apply(self, operation: str, kind: type[Value], count: int, *operands: Value) -> str: ...

    def shuffle(self, first: Value, second: Value, indices: Sequence[int]) -> str: ...

    def load(self, kind: type[Value], count: int, address: U64) -> str: ...

    def store(self, address: U64, value: Value) -> None: ...

    def reserve(self, size: int) -> str:
        """The address of `size` bytes that last while the routine runs."""

    def table(self, data: bytes) -> str:
        """The address of constant data."""

    def variable(self, like: Value) -> str: ...

    def get(self, variable: str, like: Value) -> str: ...

    def set(self, variable: str, value: Value) -> None: ...

    def label(self) -> str: ...

    def place(self, label: str) -> None:
        """Goes on at `label`, which the code so far falls into."""

    def jump(self, label: str) -> None: ...

    def branch(self, condition: Bool, taken: str, otherwise: str, likely: bool | None) -> None: ...

    def rounding(self, mode: int) -> AbstractContextManager[None]:
        """Float operations on values loaded inside, and stored inside, round as MODE's field says."""


_emitters: list[Emitter] = []


def emitter() -> Emitter:
    return _emitters[-1]


@contextmanager
def emitting(target: Emitter) -> Iterator[None]:
    _emitters.append(target)
    try:
        yield
    finally:
        _emitters.pop()

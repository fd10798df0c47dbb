"""Arrays made from a description such as `random:f16:128x64:seed=3`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import isfinite, prod
from typing import NamedTuple

import numpy as np

from cdna_emu.engine.state import Array
from cdna_emu.isa.errors import Error
from cdna_emu.tools.launching.element_types import (
    DType,
    find_type,
    float_limits,
    integer_range,
    read_number,
    read_scalar,
    short_name,
)

PARAMETERS = {"zeros": (), "ones": (), "full": ("value",), "iota": ("start", "step"), "random": ("seed", "low", "high")}
MOST_BYTES = 4 << 30  # of all generated arrays together
_MOST_DIMENSIONS = 32
_CHUNK = 1 << 20  # elements; keeps the wide temporaries small

Piece = Callable[[int, int], Array]  # the values from one flat index up to another


class Recipe(NamedTuple):
    kind: str
    dtype: DType
    shape: tuple[int, ...]
    parameters: dict[str, str]

    @classmethod
    def read(cls, text: str, generation: int) -> Recipe:
        kind, *fields = (field.strip() for field in text.split(":"))
        if len(fields) < 2 or fields[0][:1].isdecimal():
            raise Error(f"{kind} takes a type and then a shape, as in {kind}:f32:128x64{':1.5' * (kind == 'full')}")
        return cls(kind, find_type(fields[0], generation), _shape(fields[1]), _parameters(kind, fields[2:]))

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def make(self, seed: Sequence[int]) -> Array:
        """`seed` serves unless the recipe has its own."""
        if self.kind == "zeros":
            return np.zeros(self.shape, self.dtype)
        if self.kind in ("ones", "full"):
            return np.full(self.shape, read_scalar(self.parameters.get("value", "1"), self.dtype), self.dtype)
        piece = self._iota() if self.kind == "iota" else self._random(seed)
        flat = np.empty(prod(self.shape), self.dtype)
        for start in range(0, len(flat), _CHUNK):
            flat[start : start + _CHUNK] = piece(start, min(start + _CHUNK, len(flat))).astype(self.dtype)
        return flat.reshape(self.shape)

    def _number(self, name: str, default: float) -> float:
        number = read_number(self.parameters[name]) if name in self.parameters else default
        if integer_range(self.dtype) is not None and not isinstance(number, int):
            raise Error(f"{name} must be a whole number for {short_name(self.dtype)}, not {number}")
        if abs(number) > 1e300 or not isfinite(number):
            raise Error(f"{name} must be a finite number, not {self.parameters[name]}")
        return number

    def _iota(self) -> Piece:
        first, step = self._number("start", 0), self._number("step", 1)
        if integer_range(self.dtype) is not None:
            offset, stride = (np.uint64(int(number) % (1 << 64)) for number in (first, step))
            return lambda start, stop: np.arange(start, stop, dtype=np.uint64) * stride + offset
        self._check_fits(first, first + step * max(prod(self.shape) - 1, 0))
        return lambda start, stop: np.arange(start, stop, dtype=np.float64) * step + first

    def _random(self, seed: Sequence[int]) -> Piece:
        own = self.parameters.get("seed")
        if own is not None and not (own.isdecimal() and len(own) < 40):
            raise Error(f"a seed is a whole number of at least 0, not {own}")
        random = np.random.default_rng(seed if own is None else int(own))
        whole = integer_range(self.dtype)
        if whole is None and not self.parameters.keys() & {"low", "high"}:
            lowest, highest = float_limits(self.dtype)
            fold = np.abs if lowest > 0 else np.asarray  # e8m0 has no sign
            return lambda start, stop: np.clip(fold(random.standard_normal(stop - start)), lowest, highest)
        high = self._number("high", whole.stop if whole else 1)
        low = self._number("low", whole.start if whole and "high" not in self.parameters else 0)
        if low >= high:
            raise Error(f"low ({low}) must be less than high ({high})")
        if whole is None:
            self._check_fits(low, high)
            return lambda start, stop: random.uniform(low, high, stop - start)
        self._check_fits(low, high - 1)
        wide = np.int64 if whole.start else np.uint64
        return lambda start, stop: random.integers(int(low), int(high), stop - start, wide)

    def _check_fits(self, *ends: float) -> None:
        whole = integer_range(self.dtype)
        lowest, highest = (whole[0], whole[-1]) if whole else float_limits(self.dtype)
        for end in ends:
            if not lowest <= end <= highest:
                raise Error(f"this reaches {end:g}, but {short_name(self.dtype)} goes from {lowest:g} to {highest:g}")


def _shape(text: str) -> tuple[int, ...]:
    sizes = [size.strip() for size in text.lower().replace(",", "x").split("x")]
    if len(sizes) > _MOST_DIMENSIONS or not all(size.isdecimal() and len(size) < 100 for size in sizes):
        raise Error(f"{text!r} is not a shape; write one such as 1024 or 128x64")
    return tuple(map(int, sizes))


def _parameters(kind: str, fields: Sequence[str]) -> dict[str, str]:
    """Each is `name=value`, or a value alone in its place."""
    known, given = PARAMETERS[kind], {}
    for index, field in enumerate(fields):
        name, _, value = field.rpartition("=")
        name = name or "".join(known[index : index + 1])
        if name not in known or name in given:
            raise Error(f"after its shape, {kind} takes {', '.join(known) or 'nothing'}; {field!r} is out of place")
        given[name] = value
    if kind == "full" and not given:
        raise Error("full takes a value after its shape, as in full:f32:128x64:1.5")
    return given

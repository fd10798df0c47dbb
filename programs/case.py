"""A library program with its inputs, ready to launch and to compare with NumPy."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from cdna_emu import Kernel, Module

    Array = NDArray[Any]


class Expected(NamedTuple):
    """What a buffer should hold after the launch. Without a tolerance, the bits must be equal."""

    values: Array
    tolerance: Array | None = None  # the absolute error that each element may have


class Problem(NamedTuple):
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: dict[str, Any]  # arrays and NumPy scalars, in the kernel's order
    expected: dict[str, Expected]
    symbols: Mapping[str, int] = MappingProxyType({})  # what the source is assembled with


class Comparison(NamedTuple):
    """How the outputs compare with NumPy's. `str()` gives a report for people."""

    elements: int
    mismatches: int
    max_error: float  # absolute, among the outputs that have a tolerance
    first_mismatch: str = ""

    @property
    def passed(self) -> bool:
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if self.mismatches:
            return f"{self.mismatches:,} of {self.elements:,} elements differ from NumPy; {self.first_mismatch}"
        closeness = f"(largest error {self.max_error:.2g})" if self.max_error else "exactly"
        return f"all {self.elements:,} elements match NumPy {closeness}"


class Case:
    """Launch `kernel` with `grid`, `block`, `args` and `lds_bytes`, once, and then call `compare`."""

    lds_bytes = 0  # the programs declare their LDS in their descriptors

    def __init__(
        self, name: str, path: Path, target: str, dtype: str, options: Mapping[str, int | str], problem: Problem
    ) -> None:
        self.name, self.path, self.target, self.dtype, self.options = name, path, target, dtype, options
        self.grid, self.block, self.arguments, self.expected, self.symbols = problem

    @cached_property
    def module(self) -> Module:
        from cdna_emu.programs.assembled import assembled

        return assembled(self.path, self.target, self.symbols)

    @cached_property
    def kernel(self) -> Kernel:
        return self.module.kernel(self.name)

    @property
    def args(self) -> list[Any]:
        """The values of `arguments`, in the kernel's order."""
        return list(self.arguments.values())

    def compare(self) -> Comparison:
        """Compares the output buffers, as they are now, with NumPy's results."""
        each = [_compare(name, self.arguments[name], expected) for name, expected in self.expected.items()]
        return Comparison(
            sum(one.elements for one in each),
            sum(one.mismatches for one in each),
            max(one.max_error for one in each),
            next((one.first_mismatch for one in each if one.mismatches), ""),
        )


def _compare(name: str, actual: Array, expected: Expected) -> Comparison:
    import numpy as np

    if expected.tolerance is None:
        bits = f"u{actual.itemsize}"
        wrong, max_error = actual.view(bits) != expected.values.view(bits), 0.0
    else:
        with np.errstate(invalid="ignore"):  # a wrong result may be a signalling NaN
            error = np.abs(actual.astype(np.float64) - expected.values)
        wrong, max_error = ~(error <= expected.tolerance), float(np.nan_to_num(error, nan=np.inf, posinf=np.inf).max())
    if not wrong.any():
        return Comparison(actual.size, 0, max_error)
    first = np.unravel_index(wrong.argmax(), wrong.shape)
    story = f"{name}[{', '.join(map(str, first))}] is {actual[first]} and should be {expected.values[first]}"
    return Comparison(actual.size, int(wrong.sum()), max_error, story)

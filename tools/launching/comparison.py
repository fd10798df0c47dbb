"""A buffer against what `--expect` says it should hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cdna_emu.engine.state import POISON, Array
from cdna_emu.isa.errors import Error
from cdna_emu.tools.launching.element_types import is_foreign, is_raw, is_untyped, short_name

_EXAMPLES = 5


class Mismatch(NamedTuple):
    position: tuple[int, ...]
    actual: str
    expected: str


class Verdict(NamedTuple):
    passed: bool
    summary: str
    details: list[str]
    record: dict[str, object]  # for JSON


def element_text(value: np.generic) -> str:
    return f"0x{value.tobytes()[::-1].hex()}" if is_untyped(value.dtype) else str(value)


def shape_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "1"


class Expectation:
    """Refuses at once what could not be compared after the run."""

    def __init__(self, name: str, actual: Array, source: str, expected: Array, rtol: float, atol: float) -> None:
        self._name, self._source, self._rtol, self._atol = name, source, rtol, atol
        actual, expected = np.atleast_1d(actual, expected)
        shapes = [each.squeeze().shape for each in (actual, expected)]
        if actual.size != expected.size or (shapes[0] != shapes[1] and min(map(len, shapes)) > 1):
            raise Error(
                f"{name} has the shape {shape_text(actual.shape)}, but {source} has {shape_text(expected.shape)}"
            )
        shape = expected.shape if len(shapes[1]) > len(shapes[0]) else actual.shape
        self._actual, self._expected = _typed(actual, expected).reshape(shape), _typed(expected, actual).reshape(shape)
        kinds = self._actual.dtype, self._expected.dtype
        if any(map(is_untyped, kinds)) and (kinds[0] != kinds[1] or rtol or atol):
            raise Error(
                f"{name} holds {short_name(kinds[0])} and {source} holds {short_name(kinds[1])}; "
                "to compare raw bits as numbers, give their type after the file name, as in x.npy:bf16"
            )

    def _errors(self) -> tuple[Array, Array]:
        """Which elements are wrong, and how far off each is. A NaN matches a NaN."""
        actual, expected = self._actual, self._expected
        if is_untyped(actual.dtype):
            return actual != expected, np.zeros(actual.shape)
        wide = np.complex128 if "complex" in actual.dtype.name + expected.dtype.name else np.float64
        with np.errstate(all="ignore"):
            ours, theirs = actual.astype(wide), expected.astype(wide)
            same, error = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs)), np.abs(ours - theirs)
            if actual.dtype.kind in "iu" and expected.dtype.kind in "iu":  # float64 would lose their low bits
                same = actual == expected
                rounded = ~same & (np.abs(theirs) >= 2.0**53)
                error[rounded] = np.abs(actual[rounded].astype(object) - expected[rounded].astype(object))
            error = np.where(same, 0, np.where(np.isnan(error), np.inf, error))
            return ~same & ~(np.isfinite(error) & (error <= self._atol + self._rtol * np.abs(theirs))), error

    def _mismatch(self, flat: int) -> Mismatch:
        position = tuple(map(int, np.unravel_index(flat, self._actual.shape)))
        return Mismatch(position, element_text(self._actual[position]), element_text(self._expected[position]))

    def _story(self, mismatch: Mismatch) -> str:
        return f"{self._name}{list(mismatch.position)} is {mismatch.actual} and should be {mismatch.expected}"

    def check(self) -> Verdict:
        wrong, error = self._errors()
        count, largest = int(wrong.sum()), float(error.max(initial=0))
        examples = [self._mismatch(flat) for flat in np.flatnonzero(wrong)[:_EXAMPLES].tolist()]
        record: dict[str, object] = {
            "buffer": self._name,
            "reference": self._source,
            "passed": not count,
            "elements": wrong.size,
            "mismatches": count,
            "max_error": largest if np.isfinite(largest) else None,
            "first": [example._asdict() for example in examples],
        }
        if not count:
            closeness = f"(largest error {largest:.2g})" if largest else "exactly"
            summary = f"all {wrong.size:,} elements of {self._name} match {self._source} {closeness}"
            return Verdict(True, summary, [], record)
        summary = (
            f"{count:,} of {wrong.size:,} elements of {self._name} differ from {self._source} "
            f"(rtol {self._rtol:g}, atol {self._atol:g})"
        )
        details = [self._story(example) for example in examples]
        if count > len(examples):
            details.append(f"all of them lie in {self._name}[{_bounds(wrong)}]")
        if largest:
            worst = int(np.where(wrong, error, 0).argmax())
            details.append(f"the largest error is {error.flat[worst]:.3g}: {self._story(self._mismatch(worst))}")
        if self._actual.itemsize == 4 and (poisoned := int((self._actual[wrong].view(np.uint32) == POISON).sum())):
            details.append(f"{poisoned:,} hold {POISON:#x}, the mark of unwritten registers; try --checks all")
        return Verdict(False, summary, details, record)


def _typed(array: Array, other: Array) -> Array:
    """Raw bits take the type of the other side, if that is one that files cannot name."""
    has_no_type = is_untyped(array.dtype) or (is_raw(array.dtype) and is_foreign(other.dtype))
    return array.view(other.dtype) if has_no_type and array.itemsize == other.itemsize else array


def _bounds(wrong: Array) -> str:
    spans = []
    for axis in range(wrong.ndim):
        hit = np.flatnonzero(np.moveaxis(wrong, axis, 0).reshape(wrong.shape[axis], -1).any(axis=1))
        spans.append(f"{hit[0]}:{hit[-1] + 1}")
    return ", ".join(spans)

"""The bits of registers and memory as text, in their types."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from cdna_emu.engine.spaces import REGION_SHIFT
from cdna_emu.engine.state import POISON, Array
from cdna_emu.tools.printable import printable
from cdna_emu.tools.trace.patterns import formula, lane_ranges, show_mask
from cdna_emu.trace.elements import Element
from cdna_emu.trace.recorder import Buffer

UNSET = "unset"
_LARGEST_DECIMAL = 1 << 24
_NEAR_BUFFER = 1 << 32
_MOST_RUNS = 4
_REMEMBERED_CELLS = 8192
_MOST_FORMULAS = 4  # for the elements of one lane
POISON_BYTES = POISON.to_bytes(4, "little")


def show_float(value: Any, digits: int = 0) -> str:
    """With as few digits as tell it from its neighbours in its type, or else with `digits`."""
    number = float(value)
    if number.is_integer() and abs(number) < (10**digits if digits else _LARGEST_DECIMAL):
        return f"{number:.0f}"
    if digits or not isinstance(value, np.floating):
        return f"{number:.{digits or 4}g}"
    return repr(float(str(value))).removesuffix(".0")


def show_scale(value: Any) -> str:
    return "nan" if math.isnan(value) else f"2^{math.frexp(value)[1] - 1}"


class Formatter:
    """Pointers are shown from the start of the buffer that they point into."""

    def __init__(self, buffers: Iterable[Buffer] = ()) -> None:
        self._buffers = {buffer.address >> REGION_SHIFT: buffer for buffer in buffers}
        self._cell = lru_cache(_REMEMBERED_CELLS)(self._format_cell)

    def pointer(self, address: int) -> str:
        buffer = self._buffers.get(address >> REGION_SHIFT)
        if buffer is None or abs(address - buffer.address) > _NEAR_BUFFER:
            return f"{address:#x}"
        offset = address - buffer.address
        return printable(buffer.name) + f" {'-+'[offset > 0]} {abs(offset)}" * bool(offset)

    def integer(self, value: int, kind: Element) -> str:
        if kind.name == "ptr":
            return self.pointer(value)
        if kind.name == "mask":
            text = show_mask(value)
            return f"lanes {text}" if text[0].isdigit() and "x" not in text else text
        if kind.name == "hex":
            return f"{value:#010x}"
        return str(value) if kind.name[0] == "i" or value < _LARGEST_DECIMAL >> 4 else f"{value:#x}"

    def number(self, value: Any, kind: Element, digits: int = 0) -> str:
        if kind.name == "e8m0":
            return show_scale(value)
        return show_float(value, digits) if kind.is_float else self.integer(int(value), kind)

    def descriptor(self, dwords: Sequence[int]) -> str:
        low, high, records, flags = dwords
        fields = {
            "base": self.pointer(low | (high & 0xFFFF) << 32).replace(" ", ""),
            "stride": high >> 16 & 0x3FFF,
            "num_records": records if records < _LARGEST_DECIMAL else f"{records:#x}",
            "data_format": flags >> 15 & 15,
            "num_format": flags >> 12 & 7,
            "dst_sel": "".join("01??xyzw"[flags >> 3 * channel & 7] for channel in range(4)),
        }
        rare = {
            "cache_swizzle": high >> 30 & 1,
            "swizzle": high >> 31,
            "index_stride": 8 << (flags >> 21 & 3) if high >> 31 else 0,
            "add_tid": flags >> 23 & 1,
            "type": flags >> 30,
        }
        fields |= {name: value for name, value in rare.items() if value}
        return " ".join(f"{name}={value}" for name, value in fields.items())

    def cell(self, data: Array, kind: Element) -> str:
        """One lane's bytes, or those of scalar registers."""
        return self._cell(data.tobytes(), kind)

    def _format_cell(self, raw: bytes, kind: Element) -> str:
        if raw == POISON_BYTES * (len(raw) // 4):
            return UNSET
        if kind.name == "descriptor":
            return self.descriptor(np.frombuffer(raw, np.uint32).tolist())
        texts = [self.number(value, kind) for value in kind.decode(np.frombuffer(raw, np.uint8))]
        return texts[0] if len(texts) == 1 else f"({' '.join(texts)})"

    def summary(self, data: Array, lanes: Sequence[int], kind: Element) -> str | None:
        """A short text for [lane, byte], if it is regular."""
        raw, size = data.tobytes(), data.shape[1]
        if raw == raw[:size] * len(data):
            return self.cell(data[0], kind)
        keys = (raw[start : start + size] for start in range(0, len(raw), size))
        lengths = [len(list(run)) for _, run in groupby(keys)]
        if len(lengths) > 2 and (text := self._formulas(data, lanes, kind)):
            return text
        if len(lengths) > min(_MOST_RUNS, len(lanes) // 2):
            return None
        runs, start = [], 0
        for length in lengths:
            runs.append(f"{lane_ranges(lanes[start : start + length])}: {self.cell(data[start], kind)}")
            start += length
        return "lanes " + " | ".join(runs)

    def _formulas(self, data: Array, lanes: Sequence[int], kind: Element) -> str | None:
        if kind.name in ("e8m0", "mask", "descriptor") or data.shape[1] * 8 > kind.bits * _MOST_FORMULAS:
            return None
        texts = []
        for values in kind.decode(data).T.tolist():
            if kind.is_float and not all(value.is_integer() and abs(value) < _LARGEST_DECIMAL for value in values):
                return None
            text = formula(lanes, [*map(int, values)], str if kind.is_float else lambda n: self.integer(n, kind))
            if text is None:
                return None
            texts.append(text)
        return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"

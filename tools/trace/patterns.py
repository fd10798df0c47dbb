"""Short ways to write what 64 lanes hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby

from cdna_emu.isa.targets import ALL_LANES, LANES
from cdna_emu.trace.events import lanes_of

_LANE_BITS = 6
_FEWEST_LANES = 4  # any two numbers lie on a line
_MOST_RANGES = 3


def lane_ranges(lanes: Sequence[int]) -> str:
    """Such as `0-3,8`."""
    runs = [[lane for _, lane in run] for _, run in groupby(enumerate(lanes), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


@lru_cache(maxsize=1024)
def show_mask(mask: int) -> str:
    if mask in (0, ALL_LANES):
        return "all" if mask else "none"
    ranges = lane_ranges(lanes_of(mask).tolist())
    return ranges if ranges.count(",") < _MOST_RANGES else f"{mask:#018x}"


def brief_mask(mask: int) -> str:
    """In five characters: the lanes if they fit, or else how many there are, as in `28/64`."""
    text = show_mask(mask)
    return text if len(text) <= len("10-19") else f"{mask.bit_count()}/{LANES}"


def formula(lanes: Sequence[int], values: Sequence[int], show: Callable[[int], str] = str) -> str | None:
    """A base plus multiples of the lane number, or of fields of it: `64 + 4*(lane%16) + 256*(lane/16)`."""
    if values.count(values[0]) == len(values):
        return show(values[0])
    if len(lanes) < _FEWEST_LANES:
        return None
    stride = (values[1] - values[0]) // (lanes[1] - lanes[0])
    base = values[0] - stride * lanes[0]
    if all(value == base + stride * lane for lane, value in zip(lanes, values, strict=True)):
        return _sum(base, [(stride, "lane")], show)
    return _field_formula(lanes, values, show) if len(lanes) >= 2 * _FEWEST_LANES else None


def _field_formula(lanes: Sequence[int], values: Sequence[int], show: Callable[[int], str]) -> str | None:
    held, first = dict(zip(lanes, values, strict=True)), lanes[0]
    weights = [
        held.get(first | 1 << bit, values[0]) - held.get(first & ~(1 << bit), values[0])
        if first ^ 1 << bit in held
        else 0
        for bit in range(_LANE_BITS)
    ]
    sums = [0]
    for weight in weights:
        sums += [each + weight for each in sums]
    base = values[0] - sums[first]
    if any(value != base + sums[lane] for lane, value in held.items()):
        return None
    terms, low = [], 0
    while low < _LANE_BITS:
        high = low + 1
        while high < _LANE_BITS and weights[high] == 2 * weights[high - 1]:
            high += 1
        field = "lane" + f"/{1 << low}" * bool(low) + f"%{1 << high - low}" * (1 << high < LANES)
        terms += [(weights[low], field)] * bool(weights[low])
        low = high
    return _sum(base, terms, show)


def _sum(base: int, terms: Sequence[tuple[int, str]], show: Callable[[int], str]) -> str:
    text = show(base)
    if text == "0" and terms[0][0] > 0:
        text = ""
    for weight, field in terms:
        size = abs(weight)
        factor = f"{size:#x}" if size >> 16 else str(size)
        term = field if size == 1 else f"{factor}*{field}" if field == "lane" else f"{factor}*({field})"
        text += f" {'-+'[weight > 0]} {term}" if text else term
    return text

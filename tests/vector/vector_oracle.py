"""What each vector opcode should give for one lane, as plain Python. The other oracle files fill this table."""

from collections.abc import Callable
from typing import NamedTuple


class Oracle(NamedTuple):
    """`function` takes numbers, or lists for types such as f16x2, and gives the exact result, not yet wrapped."""

    result: str
    sources: tuple[str, ...]
    function: Callable
    packed: bool = False  # the function gets one element of each pair
    carries: bool = False  # it gives a value and a carry
    accumulates: bool = False  # the last source is the destination
    saturates: bool = False  # `clamp` limits its integer result
    keeps_rest: bool = False  # of a register that the result does not fill
    high_half: bool = False
    sees: tuple[str, ...] = ()  # keyword arguments that the function wants, of: mode, target, lane, table
    rounding: int | None = None  # whatever MODE says
    denormals: int | None = None  # whatever MODE says, numbered as MODE's field
    keeps_source_denormals: bool = False
    seed: int | None = None  # the source that rounding is stochastic by
    last_places: int = 0  # of error allowed
    spread: int = 2  # the widest set of floats that the function is right for


ORACLES = {}


def expect(names, signature, function, **options):
    """The signature is `result <- sources`, where $ is the last part of each mnemonic."""
    for name in names.split():
        result, _, *sources = signature.replace("$", name.rpartition("_")[2].replace("b", "u")).split()
        assert f"v_{name}" not in ORACLES
        ORACLES[f"v_{name}"] = Oracle(result, tuple(sources), function, **options)


def family(stem, suffixes):
    return " ".join(f"{stem}_{suffix}" for suffix in suffixes.split())


def next_random(seed):
    return (seed * 2 ^ (0x1000000C5 if seed >= 2**31 else 0)) % 2**32

"""The programs of AMDBufferResource."""

from __future__ import annotations

from types import SimpleNamespace

import numpy as np
from numpy.random import Generator

from cdna_emu.isa.errors import Error
from cdna_emu.programs.case import Expected, Problem
from cdna_emu.programs.references.arrays import TYPE_SYMBOLS, Array, blank, integers, numpy_type, random_array

# The constants of buffer_resource.inc.
_CACHE_POLICIES = {"always": 0, "global": 1, "streaming": 2, "volatile": 8, "workgroup": 64}


def buffer_resource(random: Generator, options: SimpleNamespace) -> Problem:
    if _vector_bytes(options) > 16:
        raise Error(f"a lane moves 16 bytes at most, and {_describe_vector(options)}")
    groups, src, in_range, loaded = _load(random, options, threads=64)
    stored = blank(src.size, options.dtype)
    arguments = {
        "src": src,
        "loaded": blank(loaded.size, options.dtype),
        "stored": stored,
        "unbound": blank(loaded.size, options.dtype),
        "base_check": blank(1, "i8"),
        **integers(n=options.n, skip=options.skip),
    }
    kept = stored.copy()
    kept[options.skip : in_range] = src[options.skip : in_range]
    expected = {"loaded": loaded, "stored": kept, "unbound": np.zeros_like(loaded), "base_check": src.view(np.int8)[:1]}
    return Problem(
        (groups,), (64,), arguments, {name: Expected(values) for name, values in expected.items()}, _symbols(options)
    )


def buffer_load_to_lds(random: Generator, options: SimpleNamespace) -> Problem:
    vector_bytes = _vector_bytes(options)
    if vector_bytes > 4 and (vector_bytes, options.target) != (16, "gfx950"):
        raise Error(f"a load to LDS moves 1, 2 or 4 bytes a lane, or 16 on gfx950, and {_describe_vector(options)}")
    groups, src, _, loaded = _load(random, options, threads=256)
    slots = np.zeros((groups, 256, max(vector_bytes, 4)), np.uint8)
    slots[..., :vector_bytes] = loaded.view(np.uint8).reshape(groups, 256, vector_bytes)
    expected = slots.view(src.dtype)[:, ::-1]
    arguments = {"src": src, "dst": blank(expected.shape, options.dtype), **integers(n=options.n, skip=options.skip)}
    return Problem((groups,), (256,), arguments, {"dst": Expected(expected)}, _symbols(options))


def _vector_bytes(options: SimpleNamespace) -> int:
    return int(options.width) * numpy_type(options.dtype).itemsize


def _describe_vector(options: SimpleNamespace) -> str:
    return f"width {options.width} of {options.dtype} is {_vector_bytes(options)}"


def _load(random: Generator, options: SimpleNamespace, threads: int) -> tuple[int, Array, int, Array]:
    """A grid that runs past the end, the source, how many of its elements are in range, and what the grid loads."""
    # The range is checked a dword at a time, and a dword counts only if all of it is inside.
    together = max(1, min(_vector_bytes(options), 4) // numpy_type(options.dtype).itemsize)
    if options.skip % together:
        raise Error(f"skip must be a multiple of {together}, to keep these accesses aligned, not {options.skip}")
    in_range = options.n // together * together
    groups = options.n // (threads * options.width) + 1
    # Real data lies beyond the descriptor's end, so that only the range check can give the zeros.
    src = random_array(random, groups * threads * options.width + options.skip, options.dtype)
    loaded = src[options.skip :].copy()
    loaded[max(0, in_range - options.skip) :] = 0
    return groups, src, in_range, loaded


def _symbols(options: SimpleNamespace) -> dict[str, int]:
    policy = sum(_CACHE_POLICIES[part] for part in options.cache_policy.split("_"))
    return {"DTYPE": TYPE_SYMBOLS[options.dtype], "WIDTH": options.width, "CACHE_POLICY": policy}

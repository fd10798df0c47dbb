"""The learners' programs."""

from __future__ import annotations

from types import SimpleNamespace

import numpy as np
from numpy.random import Generator

from cdna_emu.programs.case import Expected, Problem
from cdna_emu.programs.references.arrays import blank, ceil_div, integers, product, random_array

_GUARD = 64  # elements after an output, which a kernel without its bounds check would overwrite


def lane_ids(random: Generator, options: SimpleNamespace) -> Problem:
    groups, threads = options.groups, options.threads
    group, thread = np.indices((groups, threads), np.int32)
    ids = np.stack([thread % 64, thread // 64, thread, group], axis=-1)
    arguments = {"ids": blank(ids.shape, "i32"), **integers(threads=threads)}
    return Problem((groups,), (threads,), arguments, {"ids": Expected(ids)})


def vector_add(random: Generator, options: SimpleNamespace) -> Problem:
    n = options.n
    a, b, c = random_array(random, n, "f32"), random_array(random, n, "f32"), blank(n + _GUARD, "f32")
    expected = np.concatenate([a + b, c[n:]])
    return Problem((ceil_div(n, 256),), (256,), {"a": a, "b": b, "c": c, **integers(n=n)}, {"c": Expected(expected)})


def exec_divergence(random: Generator, options: SimpleNamespace) -> Problem:
    n = options.n
    numbers, steps = random.integers(1, 1000, n, np.int32), blank(n + _GUARD, "i32")
    value, counts = np.arange(1000), np.zeros(1000, np.int32)
    while (running := value > 1).any():
        value = np.where(running, np.where(value % 2, 3 * value + 1, value // 2), value)
        counts += running
    arguments = {"numbers": numbers, "steps": steps, **integers(n=n)}
    expected = np.concatenate([counts[numbers], steps[n:]])
    return Problem((ceil_div(n, 64),), (64,), arguments, {"steps": Expected(expected)})


def lds_transpose(random: Generator, options: SimpleNamespace) -> Problem:
    rows, columns = options.rows, options.columns
    src = random_array(random, (rows, columns), "f32")
    arguments = {"src": src, "dst": blank((columns, rows), "f32"), **integers(rows=rows, columns=columns)}
    grid = (ceil_div(columns, 64), ceil_div(rows, 64))
    return Problem(grid, (256,), arguments, {"dst": Expected(src.T)}, {"PADDED": int(options.padded)})


def dpp_reduce(random: Generator, options: SimpleNamespace) -> Problem:
    rows, columns = options.rows, options.columns
    src = random_array(random, (rows, columns), "f32")
    arguments = {"src": src, "sums": blank((rows, 1), "f32"), **integers(columns=columns)}
    return Problem((rows,), (64,), arguments, {"sums": product(src, np.ones((columns, 1)))})


def first_mfma(random: Generator, options: SimpleNamespace) -> Problem:
    a, b, c = (random_array(random, (16, 16), dtype) for dtype in ("f16", "f16", "f32"))
    a_times_b_plus_c = product(np.hstack([a, np.eye(16)]), np.vstack([b, c]))
    return Problem((1,), (64,), {"a": a, "b": b, "c": c, "d": blank((16, 16), "f32")}, {"d": a_times_b_plus_c})

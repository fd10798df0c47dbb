"""Ways to take a time."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

Rows = Iterator[tuple[str, str]]
T = TypeVar("T")


def once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def medians(calls: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """The calls take turns, so that a busy spell hits all alike. A first round, which fills caches, is left out."""
    rounds = [[once(call) for call in calls] for _ in range(1 + repeats)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def median(call: Callable[[], object], repeats: int = 9) -> float:
    return medians([call], repeats)[0]


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def in_new_process(function: Callable[..., T], *arguments: object, **environment: str) -> T:
    """A spawned process would inherit this one's peak memory, and one from a fork server does not."""
    with ProcessPoolExecutor(1, get_context("forkserver"), _set_environment, (environment,)) as pool:
        return pool.submit(function, *arguments).result()

"""How fast large launches of the library programs run, once they are translated."""

from __future__ import annotations

import os
import resource
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cdna_emu import Error, Launch, Result
from cdna_emu.programs import PROGRAMS, Case
from cdna_emu.tools.benchmark.timing import Rows, in_new_process, median, medians, once
from cdna_emu.trace import write_jsonl

_CUBE = {"m": 1024, "n": 1024, "k": 1024}
_WORKLOADS: dict[str, tuple[str, dict[str, Any]]] = {
    "vector_add, 2^24": ("vector_add", {"n": 1 << 24}),
    "exec_divergence, 2^20": ("exec_divergence", {"n": 1 << 20}),
    "lds_transpose, 4096^2": ("lds_transpose", {"rows": 4096, "columns": 4096}),
    "mma_op_gemm f16, 1024^3, gfx942": ("mma_op_gemm", _CUBE),
    "mma_op_gemm f16, 1024^3, gfx950": ("mma_op_gemm", _CUBE | {"target": "gfx950"}),
    "block_scaled_gemm mxfp4, 1024^3": ("block_scaled_gemm", _CUBE | {"dtype": "mxfp4"}),
}


def _prepare(label: str) -> Case:
    name, options = _WORKLOADS[label]
    return PROGRAMS[name].prepare(**options)


def _launcher(case: Case, **options: Any) -> Callable[[], Result]:
    return partial(case.kernel.launch, case.grid, case.block, case.args, **options)


def _checked_seconds(case: Case, repeats: int, *variants: dict[str, Any]) -> list[float]:
    """With default settings, and then with each variant of them."""
    seconds = medians([_launcher(case, **options) for options in ({}, *variants)], repeats)
    if not (comparison := case.compare()):
        raise Error(f"{case.name}: {comparison}")
    return seconds


def programs() -> Rows:
    """warm launches with default settings; the gain over one thread; the cost of the default checks"""
    for label in _WORKLOADS:
        case = _prepare(label)
        seconds, alone, unchecked = _checked_seconds(case, 21, {"threads": 1}, {"checks": "none"})
        rate, gain, cost = _launcher(case)().instructions / seconds / 1e6, alone / seconds, seconds / unchecked
        yield label, f"{seconds:.3f} s, {rate:3.0f} M instructions/s, threads {gain:.2f}x, checks {cost:.2f}x"


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _time_and_memory(count: int) -> tuple[float, float]:
    """There is no reference here, as it would need more memory than the launch."""
    arrays = [np.ones(count, np.float32) for _ in range(3)]
    launch = partial(PROGRAMS["vector_add"].prepare().kernel.launch, count // 256, 256, [*arrays, count])
    return median(launch, 3), _peak_megabytes() - sum(array.nbytes for array in arrays) / 2**20


def scaling() -> Rows:
    """time, and peak memory beyond the buffers"""
    for count in (1 << 24, 10 << 24):
        seconds, megabytes = in_new_process(_time_and_memory, count)
        yield f"vector_add, {count // 256:,} workgroups", f"{seconds:.3f} s, {megabytes:.0f} MB"


def _write_trace(launch: Launch) -> None:
    with open(os.devnull, "wb") as stream:
        write_jsonl(launch.trace(), stream)


def tracing() -> Rows:
    """JSON lines, with the inputs of each instruction"""
    for case in (PROGRAMS["exec_divergence"].prepare(n=4096), PROGRAMS["mma_op_gemm"].prepare(m=256, n=256, k=512)):
        launch = Launch(case.kernel, case.grid, case.block, case.args)
        yield case.name, f"{launch.run().instructions / median(partial(_write_trace, launch), 3):,.0f} instructions/s"


def _all_seconds() -> list[float]:
    return [_checked_seconds(_prepare(label), 5)[0] for label in _WORKLOADS]


def hosts() -> Rows:
    """the same launches with code for AVX2 only, and for baseline x86-64"""
    columns = [in_new_process(_all_seconds, CDNA_EMU_CPU=cpu) for cpu in ("x86-64-v3", "x86-64")]
    for label, avx2, baseline in zip(_WORKLOADS, *columns, strict=True):
        yield label, f"{avx2:.3f} s, {baseline:.3f} s"


def large_gemm() -> Rows:
    """one launch, translation included"""
    for target in ("gfx950", "gfx942"):
        case = PROGRAMS["mma_op_gemm"].prepare(target, m=4096, n=4096, k=4096, block_m=128, block_n=128)
        yield f"mma_op_gemm f16, 4096^3, {target}", f"{once(_launcher(case)):.2f} s, {case.compare()}"

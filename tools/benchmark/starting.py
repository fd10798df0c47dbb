"""How long it takes to get a first result."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import cdna_emu
from cdna_emu.programs import PROGRAMS
from cdna_emu.tools.benchmark.timing import Rows, in_new_process, median, once

_COMMANDS = ("--help", "layout v_mfma_f32_32x32x8_f16", "run first_mfma", "run mma_op_gemm", "run block_scaled_gemm")
_PROLOGUE = """s_load_dwordx2 s[8:9], s[0:1], 0
s_mov_b32 s10, 0x10000
s_mov_b32 s11, 0x20000
v_lshlrev_b32 v1, 4, v0
s_waitcnt lgkmcnt(0)
"""


def _run_command(*words: str, **environment: str) -> None:
    command = [str(Path(sys.executable).with_name("cdna-emu")), *words]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)


def _run_uncached(*words: str) -> None:
    with TemporaryDirectory() as cache:
        _run_command(*words, CDNA_EMU_CACHE=cache)


def commands() -> Rows:
    """whole processes, and a repeated launch"""
    for command in _COMMANDS:
        figures = f"{median(partial(_run_command, *command.split())):.2f} s"
        if command.startswith("run"):
            figures += f", with an empty cache {median(partial(_run_uncached, *command.split()), 3):.2f} s"
        yield f"cdna-emu {command}", figures
    case = PROGRAMS["first_mfma"].prepare()
    seconds = median(partial(case.kernel.launch, case.grid, case.block, case.args), 501)
    yield "a repeated launch of first_mfma", f"{seconds * 1e3:.2f} ms"


def _unrolled_step(random: Random) -> Iterator[str]:
    """Like a step of an unrolled attention kernel. Registers and offsets vary, so that few lines repeat."""

    def run_of(file: str, dwords: int, low: int, high: int) -> str:
        first = random.randrange(low, high, dwords)
        return f"{file}[{first}:{first + dwords - 1}]"

    def v() -> str:
        return f"v{random.randrange(128, 256)}"

    def offset(end: int) -> str:
        return f"offset:{random.randrange(0, end, 16)}"

    staged = run_of("v", 4, 4, 32)
    yield f"buffer_load_dwordx4 {staged}, v1, s[8:11], 0 offen {offset(4096)}"
    yield f"ds_read_b128 {run_of('v', 4, 32, 64)}, v1 {offset(60000)}"
    yield f"ds_read_b64 {run_of('v', 2, 64, 128)}, v1 {offset(60000)}"
    for name in ("v_fma_f32", "v_max3_f32", "v_perm_b32", "v_lshl_add_u32"):
        yield f"{name} {v()}, {v()}, {v()}, {v()}"
    yield f"v_mul_f32 {v()}, {random.random()}, {v()}"
    yield f"v_exp_f32 {v()}, {v()}"
    yield f"s_add_u32 s{random.randrange(12, 90)}, s{random.randrange(12, 90)}, {random.randrange(4096):#x}"
    yield f"v_pk_mul_f32 {', '.join(run_of('v', 2, 128, 256) for _ in range(3))}"
    yield "s_waitcnt vmcnt(0) lgkmcnt(0)"
    for low in range(0, 224, 32):
        d, a, b = run_of("a", 4, low, low + 32), run_of("v", 2, 32, 128), run_of("v", 2, 32, 128)
        yield f"v_mfma_f32_16x16x16_bf16 {d}, {a}, {b}, {d}"
    yield f"ds_write_b128 v1, {staged} {offset(60000)}"


def long_kernel(instructions: int) -> str:
    random, lines = Random(0), _PROLOGUE.splitlines()
    while len(lines) < instructions:
        lines += _unrolled_step(random)
    return "\n".join(lines[:instructions])


def _assembling_seconds(text: str) -> float:
    return once(partial(cdna_emu.assemble, text))


def long_kernels() -> Rows:
    """generated kernels, each in a new process with an empty cache"""
    for size in (20_000, 200_000):
        text = long_kernel(size)
        yield f"assembling {size:,} lines", f"{size / in_new_process(_assembling_seconds, text):,.0f} lines/s"
        with TemporaryDirectory() as folder:
            path = Path(folder, "long.s")
            path.write_text(text, encoding="utf-8")
            seconds = once(partial(_run_uncached, "run", str(path), "--arg", "random:bf16:32768"))
        yield f"cdna-emu run on {size:,} instructions", f"{seconds:.2f} s"

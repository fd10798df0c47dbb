"""Random C gives the same bits on the host as on each target. FUZZ_ROUNDS and FUZZ_SEED make a longer run."""

import os
import random
import subprocess
from functools import cache

import numpy as np
import pytest
from llvm_build import llvm_link, llvm_object, needs_toolchain, run
from random_functions import ITEMS, RESULTS, random_source

import cdna_emu

pytestmark = needs_toolchain

FIRST_SEED = int(os.environ.get("FUZZ_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("FUZZ_ROUNDS", "1")))
FUNCTIONS = 16  # in each round's file
CLANG = ("clang-22", "-x", "c", "-w", "-ffp-contract=off", "-fno-math-errno")
# With partial redundancy elimination, LLVM 22 now and then leaves a register unset on one path of a switch.
DEVICE = ("-target", "amdgcn-amd-amdhsa", "-nogpulib", "-mllvm", "-enable-pre=false")
HOST_MAIN = f"""
long read(int, void *, unsigned long), write(int, const void *, unsigned long);
u64 inputs[{ITEMS * RESULTS}], results[{FUNCTIONS * ITEMS * RESULTS}];
int main(void) {{
    if (read(0, inputs, sizeof inputs) != sizeof inputs) return 1;
    for (u32 n = 0; n < {FUNCTIONS * ITEMS}; n++) run(n / {ITEMS}, n % {ITEMS} / 64, n % 64, inputs, results);
    return write(1, results, sizeof results) != sizeof results;
}}
"""
KERNEL = """
__attribute__((amdgpu_kernel)) void kernel(const u64 *restrict inputs, u64 *restrict results) {
    u32 wave = __builtin_amdgcn_workgroup_id_x(), lane = __builtin_amdgcn_workitem_id_x();
    run(__builtin_amdgcn_workgroup_id_y(), wave, lane, inputs, results);
}
"""


def random_inputs(seed):
    """Numbers of every length and both signs, and the extremes of each integer and float type."""
    rng, shape = np.random.default_rng(seed), (ITEMS, RESULTS)
    numbers = rng.integers(-(1 << 63), 1 << 63, shape) >> rng.integers(0, 64, shape) * rng.integers(0, 2, shape)
    powers = [1 << bit for bit in (0, 7, 8, 10, 15, 16, 23, 31, 32, 52, 63)]
    edges = [(edge + step) % (1 << 64) for edge in (0, 0x7C00, 0xFF << 23, 0x7FF << 52, *powers) for step in (-1, 0)]
    return np.where(rng.random(shape) < 0.2, rng.choice(np.array(edges, np.uint64), shape), numbers.view(np.uint64))


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")

    @cache
    def results(seed):
        """The sanitizer stops a program whose behaviour is undefined."""
        source, inputs = random_source(random.Random(seed), FUNCTIONS), random_inputs(seed)
        sanitizer = ("-fsanitize=undefined", "-fsanitize-trap=all")
        run(*CLANG, *sanitizer, "-", "-lm", "-o", folder / "host", text=source + HOST_MAIN)
        inputs.tofile(folder / "inputs")
        with (folder / "inputs").open() as stream:
            output = subprocess.run([folder / "host"], stdin=stream, capture_output=True, check=True).stdout
        return source, inputs, np.frombuffer(output, np.uint64).reshape(FUNCTIONS, ITEMS, RESULTS)

    return results


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("target", ["gfx908", "gfx90a", "gfx942", "gfx950"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_functions(seed, target, level, on_host, tmp_path):
    source, inputs, wanted = on_host(seed)
    text = run(*CLANG, *DEVICE, f"-mcpu={target}", level, "-S", "-o", "-", "-", text=source + KERNEL)
    (tmp_path / "kernel.c").write_text(source + KERNEL)
    (tmp_path / "kernel.s").write_text(text)
    for path in (tmp_path / "kernel.s", llvm_link(llvm_object(text, tmp_path, target))):
        results = np.zeros_like(wanted)
        findings = cdna_emu.load(path).kernel().launch((ITEMS // 64, FUNCTIONS), 64, [inputs, results]).findings
        wrong = np.argwhere(results != wanted)
        assert not len(wrong), f"{path}: the first wrong function, item and result are {wrong[0]}"
        assert not findings, str(findings[0])

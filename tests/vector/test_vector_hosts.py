"""Hosts without AVX-512, FMA or f16 conversions give the same bits, those of NaNs and approximations included."""

import os
import platform
import subprocess
import sys
from hashlib import sha256

import pytest
from vector_case import plain_case, random_case
from vector_model import execute

# These depend most on what the host has.
NAMES = """
    add_f32 fma_f32 fma_f64 pk_fma_f16 max_f16 floor_f32 rndne_f64 exp_f32 log_f32 sin_f16 rsq_f64 perm_b32 ffbh_u32
    cvt_f32_f16 cvt_f16_f32 cvt_pkrtz_f16_f32 cvt_f32_u32 cvt_u32_f32 cvt_f32_f64 cvt_f32_bf8 cvt_scalef32_pk_f16_fp8
"""


def digests():
    names = [f"v_{name}" for name in NAMES.split()]
    cases = [*map(plain_case, names), *(random_case(name, "e64", seed=0) for name in names[::3])]
    for case in cases:
        _, after = execute(case)
        yield f"{case.text()}: {sha256(b''.join(value.tobytes() for value in after.values())).hexdigest()}"


def has_avx2():
    from llvmlite.binding import get_host_cpu_features

    return get_host_cpu_features()["avx2"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="CDNA_EMU_CPU names levels of x86-64")
@pytest.mark.parametrize("level", ["x86-64", "x86-64-v3"])
def test_an_older_host_gives_the_same_bits(level):
    if level == "x86-64-v3" and not has_avx2():
        pytest.skip("this host is older")
    environment = os.environ | {"CDNA_EMU_CPU": level}
    child = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True, check=True)
    assert child.stdout.splitlines() == list(digests())


if __name__ == "__main__":
    print("\n".join(digests()))

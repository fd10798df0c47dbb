"""LLVM as the oracle: what it emits has no suspect, and it has some once its waits or its padding are taken out."""

import random
import re
import shutil
import subprocess
from functools import cache

import pytest

from cdna_emu.checks import hazards, waits
from cdna_emu.isa.loader import assemble_program
from cdna_emu.listing import Listing

pytestmark = pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")

TARGETS = ["gfx908", "gfx90a", "gfx942", "gfx950"]
PRELUDE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define B(name) __builtin_amdgcn_##name
#define I(x) as_int(x)
#define F(x) as_float(x)
#ifdef __OPTIMIZE__
#define NARROW 4, 2
#else // at -O0, clang prints narrow formats with operands that llvm-mc refuses
#define NARROW 0, 0
#endif
__attribute__((noinline)) float fetch(global float *p, float x) { return p[I(x) & 63] + B(sqrtf)(x); }
"""
# $f is any float variable, $q any float4, $w the float16, and $d any double.
EVERYWHERE = """
$f = $f * $f + $f;
$f = $f / $f;
$f = B(rcpf)($f);
$f = $f > $f ? $f : $f;
$f = F(I($f) * (I($f) >> 16 & 255));
$f = F(B(update_dpp)(I($f), I($f), 0x111, 15, 15, false));
$f = F(B(readlane)(I($f), B(readfirstlane)(I($f))));
$f = F(B(ds_bpermute)(I($f), I($f)));
$f = B(fdot2)(as_half2($f), as_half2($f), $f, false);
$f = F(B(sdot4)(I($f), I($f), I($f), false));
$f = as_float(as_half2($f).yx * (half2)((half)$f, (half)$f));
$f = memory[I($f)];
$f = memory[B(readfirstlane)(I($f)) + lane];
$f = table[B(readfirstlane)(I($f))];
$f = shared[I($f) & 255];
$f = (lane & 1 ? (float *)shared : (float *)memory)[I($f)];
$f = F(__atomic_fetch_add((global int *)memory, I($f), __ATOMIC_ACQ_REL));
$f = fetch(memory, $f);
$f = $q.y; $f = $q.x;
$f = $w.s5; $q = $w.s89ab;
$q.z = $f;
$w.s0123 = $q;
$q = ((global float4 *)memory)[I($f)];
((global float4 *)memory)[I($f)] = $q;
((local float4 *)shared)[lane] = $q;
shared[I($f) & 255] = $f;
$d = $d * $f; $f = $d;
$q = B(mfma_f32_4x4x1f32)($f, $q.x, $q, 0, 0, 0);
$q = B(mfma_f32_16x16x4f32)($q.w, $f, $q, 0, 0, 0);
$w = B(mfma_f32_32x32x2f32)($w.s1, $f, $w, 0, 0, 0);
$q = B(mfma_f32_4x4x4f16)(as_half4($q.lo), as_half4($q.hi), $q, 0, 0, 0);
$q = B(mfma_f32_16x16x16f16)(as_half4($q.lo), as_half4($q.hi), $q, 0, 0, 0);
$w = B(mfma_f32_32x32x8f16)(as_half4($q.lo), as_half4($w.s23), $w, 0, 0, 0);
$w = B(mfma_f32_16x16x4f16)(as_half4($q.lo), as_half4($q.hi), $w, 0, 0, 0);
"""
FROM_GFX90A = """
$d = B(mfma_f64_4x4x4f64)($d, as_double($q.lo), $d, 0, 0, 0);
$w.lo = as_float8(B(mfma_f64_16x16x4f64)($d, $d, as_double4($w.lo), 0, 0, 0));
"""
FROM_GFX942 = """
$f = F(B(cvt_pk_fp8_f32)($f, $f, I($f), true));
$f = F(B(cvt_sr_fp8_f32)($f, I($f), I($f), 1));
$q = B(smfmac_f32_16x16x32_f16)(as_half4($q.lo), as_half8($q), $q, I($f), 0, 0);
"""
ONLY = {
    "gfx942": "$q = B(mfma_f32_16x16x8_xf32)($q.lo, $q.hi, $q, 0, 0, 0);",
    "gfx950": """
$q.lo = as_float2(B(permlane32_swap)(I($f), I($f), false, false));
$f = F(B(cvt_scalef32_pk_fp4_f32)(I($f), $f, $f, $f, 1));
$q = B(mfma_f32_16x16x32_f16)(as_half8($q), as_half8($q), $q, 0, 0, 0);
$q = B(mfma_scale_f32_16x16x128_f8f6f4)(as_int8($w.lo), as_int8($w.hi), $q, 0, 0, 0, I($f), 0, I($f));
$q = B(mfma_scale_f32_16x16x128_f8f6f4)(as_int8($w.lo), as_int8($w.hi), $q, NARROW, 0, I($f), 0, I($f));
""",
}
GUARDS = ["if ($f > 1)", "if (n & 2)", "for (int i = 0; i < n; i++)"]


def random_kernel(target, branches, seed):
    generation = TARGETS.index(target)
    forms = EVERYWHERE + FROM_GFX90A * (generation >= 1) + FROM_GFX942 * (generation >= 2) + ONLY.get(target, "")
    rng = random.Random(seed)
    statements = [line for line in forms.splitlines() if line] * 2
    rng.shuffle(statements)
    body = []
    for statement in statements:
        guard = rng.choice(GUARDS) if branches and rng.random() < 0.3 else ""
        body.append(f"{guard} {{ {statement} }}")
    variables = {"f": ["f0", "f1", "f2"], "q": ["q0", "q1"], "w": ["w"], "d": ["d0", "d1"]}
    text = re.sub(r"\$(\w)", lambda found: rng.choice(variables[found[1]]), "\n".join(body))
    return f"""{PRELUDE}
        kernel void mixed(global float *memory, constant float *table, int n) {{
            local float shared[256];
            int lane = B(workitem_id_x)();
            float16 w = ((global float16 *)memory)[lane];
            float f0 = w.s0, f1 = w.s1, f2 = w.s2;
            float4 q0 = w.s4567, q1 = w.s89ab;
            double d0 = f0, d1 = f1;
            {text}
            ((global float16 *)memory)[lane] = w + (float16)(q0, q1, f0, f1, f2, d0, d1, 0, 0, 0);
        }}"""


@cache
def compiled(target, level, branches, seed=1):
    command = ["clang-22", "-x", "cl", "-cl-std=CL2.0", "-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", level]
    command += ["-nogpulib", "-S", "-o", "-", "-"]
    source = random_kernel(target, branches, seed)
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


def suspect_lines(check, text):
    program = assemble_program(text)
    listing = Listing(program, program.kernels[0])
    return [(listing.source(each.first).text, listing.source(each.second).text) for each in check.suspects(listing)]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("target", TARGETS)
def test_compiler_output_lacks_no_wait(target, level):
    assert suspect_lines(waits, compiled(target, level, branches=True)) == []


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("target", TARGETS)
def test_compiler_output_lacks_no_padding(target, level):
    """Without branches, since LLVM 22 pads for only one of the paths that join, and not always the shortest."""
    assert suspect_lines(hazards, compiled(target, level, branches=False)) == []


@pytest.mark.parametrize(("check", "mnemonic"), [(waits, "s_waitcnt"), (hazards, "s_nop")])
@pytest.mark.parametrize("target", TARGETS)
def test_compiler_output_needs_its_waits_and_padding(target, check, mnemonic):
    text = re.sub(rf"(?m)^\s*{mnemonic}\b.*", "", compiled(target, "-O2", branches=False))
    assert len(suspect_lines(check, text)) > 10

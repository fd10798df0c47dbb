"""Operations that clang builds from approximate instructions, or that count on what a register's high half holds."""

import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
from test_vector_division import operands

import cdna_emu

pytestmark = pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")

COUNT = 1 << 12
TYPES = {"float": np.float32, "double": np.float64, "unsigned": np.uint32, "unsigned long": np.uint64}
PRELUDE = """
#define HALF(bits) __builtin_bit_cast(_Float16, (unsigned short)(bits))
#define BITS(half) __builtin_bit_cast(unsigned short, (_Float16)(half))
"""
KERNEL = """
__attribute__((amdgpu_kernel)) void {name}({type} *first, {type} *second) {{
    int i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
    {type} a = first[i], b = second[i];
    first[i] = {expression};
}}
"""


def half(bits):
    return bits.astype(np.uint16).view(np.float16).astype(float)


def half_bits(numbers):
    return numbers.astype(np.float16).view(np.uint16)


# The type, the C expression, its value, and the last places allowed. The masks keep the halves finite.
OPERATIONS = {
    "root_f32": ("float", "__builtin_sqrtf(a)", lambda a, b: np.sqrt(a), 0),
    "root_f64": ("double", "__builtin_sqrt(a)", lambda a, b: np.sqrt(a), 0),
    "exp_f32": ("float", "__builtin_expf(a)", lambda a, b: np.exp(a.astype(float)), 2),
    "log_f32": ("float", "__builtin_logf(a)", lambda a, b: np.log(a.astype(float)), 2),
    "divide_u32": ("unsigned", "a / (b >> a % 32 | 1)", lambda a, b: a // (b >> a % 32 | 1), 0),
    "divide_u64": ("unsigned long", "a / (b >> a % 64 | 1)", lambda a, b: a // (b >> a % 64 | 1), 0),
    "divide_f16": (
        "unsigned",
        "BITS(HALF(a & 0xFBFF) / HALF(b & 0xFBFF | 1))",
        lambda a, b: half_bits(half(a & 0xFBFF) / half(b & 0xFBFF | 1)),
        0,
    ),
    "fuse_f16": (
        "unsigned",
        "BITS(__builtin_fmaf16(HALF(a & 0xFBFF), HALF(b & 0xFBFF), HALF(a >> 16 & 0xFBFF)))",
        lambda a, b: half_bits(half(a & 0xFBFF) * half(b & 0xFBFF) + half(a >> 16 & 0xFBFF)),
        0,
    ),
    "multiply_add_u16": (
        "unsigned",
        "(unsigned short)(a * b + (a >> 16))",
        lambda a, b: (a * b + (a >> 16)) % 65536,
        0,
    ),
}


@cache
def compiled(target):
    kernels = (KERNEL.format(name=name, type=row[0], expression=row[1]) for name, row in OPERATIONS.items())
    command = f"clang-22 -x c -target amdgcn-amd-amdhsa -mcpu={target} -nogpulib -O2 -fno-math-errno -S -o - -"
    done = subprocess.run(command.split(), input=PRELUDE + "".join(kernels), capture_output=True, text=True, check=True)
    return cdna_emu.assemble(done.stdout)


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("target", ["gfx908", "gfx950"])
def test_operation(target, name):
    type_name, _, function, last_places = OPERATIONS[name]
    dtype = TYPES[type_name]
    with np.errstate(all="ignore"):
        if np.issubdtype(dtype, np.floating):
            first, second = map(np.copy, operands(dtype, COUNT))
        else:
            first, second = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (2, COUNT), dtype)
        wanted = function(first, second).astype(dtype)
        compiled(target).kernel(name).launch(len(first) // 64, 64, [first, second])
        if last_places:
            np.testing.assert_array_max_ulp(first[~np.isnan(wanted)], wanted[~np.isnan(wanted)], last_places)
        else:
            np.testing.assert_array_equal(first, wanted)
    assert np.array_equal(np.isnan(first), np.isnan(wanted))

"""Occupancy, against the comment that clang writes."""

import re
import shutil
import subprocess

import pytest

import cdna_emu

# The work-items, the bytes of LDS, and the highest registers.
KERNELS = [
    *((256, 0, f"v{count - 1}") for count in (8, 24, 25, 29, 41, 64, 65, 73, 81, 85, 97, 128, 129, 169, 256)),
    *((256, 0, f"v{vgprs - 1} a{agprs - 1}") for vgprs, agprs in ((8, 64), (61, 4), (61, 5), (130, 126), (256, 256))),
    *((256, 0, f"s{count - 1}") for count in (60, 86, 100)),
    *((block, 0, "v1") for block in (64, 128, 192, 512, 1024)),
    *((block, lds, "v1") for block in (64, 256, 1024) for lds in (2560, 10240, 20480, 30720, 61440)),
]
KERNEL = """
extern "C" __attribute__((global, amdgpu_flat_work_group_size({block}, {block}))) void k{number}() {{
  asm volatile("" ::: {registers});
#if {lds}
  __attribute__((shared)) char tile[{lds}];
  asm volatile("" :: "s"((__attribute__((address_space(3))) char*)tile));
#endif
}}
"""


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")
@pytest.mark.parametrize("target", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_against_clang(target):
    source = "".join(
        KERNEL.format(number=number, block=block, lds=lds, registers=", ".join(f'"{each}"' for each in names.split()))
        for number, (block, lds, names) in enumerate(KERNELS)
    )
    command = f"clang-22 -x hip -nogpulib -nogpuinc --cuda-device-only --offload-arch={target} -O2 -S -o - -"
    text = subprocess.run(command.split(), input=source, capture_output=True, text=True, check=True).stdout
    module, theirs = cdna_emu.assemble(text), map(int, re.findall(r"; Occupancy: (\d+)", text))
    ours = {
        case: module.kernel(f"k{number}").profile(1, case[0]).occupancy.waves_per_simd
        for number, case in enumerate(KERNELS)
    }
    assert ours == dict(zip(KERNELS, theirs, strict=True))


def test_a_bare_file_takes_what_it_uses():
    text = "v_mov_b32 v99, 0\nv_accvgpr_write_b32 a27, 0\nds_read_b32 v1, v99 offset:9000"
    profile = cdna_emu.assemble(text).kernel().profile(1, 256)
    resources, occupancy = profile.resources, profile.occupancy
    assert (resources.vgprs, resources.agprs, resources.allocated_vgprs, resources.lds_bytes) == (100, 28, 128, 9216)
    assert (occupancy.waves_per_simd, occupancy.limited_by) == (4, ["VGPRs"])


def test_dynamic_lds_counts():
    occupancy = cdna_emu.assemble("s_nop 0").kernel().profile(1, 256, lds_bytes=30000).occupancy
    assert (occupancy.workgroups_per_cu, occupancy.limited_by) == (2, ["LDS"])

"""A listing gives the results of the code object that it shows, or says what it lacks."""

import numpy as np
import pytest
from llvm_build import compile_hip, llvm_link, llvm_object, needs_toolchain, run

import cdna_emu

pytestmark = needs_toolchain
NUMBER = """
__attribute__((device, noinline)) int triple(int x) { return 3 * x; }
__attribute__((device)) int table[256] = {1, 2};
extern "C" __attribute__((global)) void number(int* out) {
  int i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
  out[i] = VALUE;
}
"""


def listing(folder, target, value, options):
    text = compile_hip(NUMBER.replace("VALUE", value), target, "-O2")
    return run("llvm-objdump-22", *options.split(), llvm_link(llvm_object(text, folder, target)))


def numbers(text, target):
    out = np.zeros(128, np.int32)
    cdna_emu.assemble(text, target).kernel("number").launch(2, 64, [out])
    return out.tolist()


@pytest.mark.parametrize(
    ("target", "options"), [("gfx942", "-d"), ("gfx90a", "-D"), ("gfx908", "-D -j .text -j .rodata")]
)
def test_same_results(target, options, tmp_path):
    assert numbers(listing(tmp_path, target, "i", options), target) == list(range(128))


def test_a_call_survives_an_edit(tmp_path):
    text = listing(tmp_path, "gfx942", "triple(i)", "-D").replace("\ts_getpc_b64", "s_nop 0\ns_getpc_b64")
    assert numbers(text, "gfx942") == list(range(0, 384, 3))


def test_without_the_descriptor_that_it_needs(tmp_path):
    with pytest.raises(cdna_emu.AssemblyError, match=r"(?s)lacks the kernel's descriptor.*llvm-objdump -D"):
        numbers(listing(tmp_path, "gfx90a", "i", "-d"), "gfx90a")


def test_without_the_data_that_it_needs(tmp_path):
    with pytest.raises(cdna_emu.AssemblyError, match="load the code object"):
        numbers(listing(tmp_path, "gfx942", "table[i]", "-D"), "gfx942")

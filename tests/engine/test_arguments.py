"""How Python values become a kernel's arguments."""

import struct

import ml_dtypes
import numpy as np
import pytest
from snippets import PROLOGUE, described, run, sites

import cdna_emu

# Copies the first 64 bytes of the arguments to the first one.
ECHO = (
    PROLOGUE
    + """s_mov_b64 exec, 0xffff
    global_load_dword v2, v1, s[0:1]
    s_waitcnt vmcnt(0)
    global_store_dword v1, v2, s[8:9]
"""
)
# Stores dword 2 x lane of the second argument.
EVERY_OTHER = (
    PROLOGUE
    + """s_load_dwordx2 s[4:5], s[0:1], 8
    v_lshlrev_b32 v2, 3, v0
    s_waitcnt lgkmcnt(0)
    global_load_dword v2, v2, s[4:5]
    s_waitcnt vmcnt(0)
    global_store_dword v1, v2, s[8:9]
"""
)
POINTER = ("global_buffer", 0, 8)


def echoed(*values, sizes=None):
    arguments = None if sizes is None else [POINTER, *(("by_value", 8 + 8 * n, size) for n, size in enumerate(sizes))]
    out = np.zeros(64, np.uint8)
    described(ECHO, arguments=arguments).launch(1, 64, [out, *values])
    return out[8:].tobytes()


def test_scalars_take_their_natural_alignment():
    got = echoed(np.uint8(1), np.float32(2), ml_dtypes.bfloat16(1), np.int64(-4), None, np.bool_(True))
    assert got.startswith(struct.pack("@BfHqQ?", 1, 2, 0x3F80, -4, 0, True))


def test_structs_are_laid_out_as_in_c():
    record = np.array((5, 6.0), np.dtype([("a", "u1"), ("b", "f8")], align=True))[()]
    got = echoed(np.uint8(1), (np.uint16(2), (np.uint32(3), np.uint8(4))), b"xy", record)
    assert got.startswith(struct.pack("<B3xH2xIB3x2s6xB", 1, 2, 3, 4, b"xy", 5))
    assert got[32:40] == struct.pack("<d", 6)


def test_a_struct_can_hold_a_pointer():
    out, source = np.zeros(64, np.uint32), np.arange(128, dtype=np.uint32)
    described(EVERY_OTHER, arguments=[POINTER, ("by_value", 8, 16)]).launch(1, 64, [out, (source, np.int32(128))])
    np.testing.assert_array_equal(out, source[::2])


def test_packed_overrides_the_metadata():
    out = np.zeros(64, np.uint8)
    described(ECHO, arguments=[("by_value", 0, 4)] * 5).launch(1, 64, cdna_emu.Packed(out, bytes(3), np.uint8(9)))
    assert out[11] == 9


def test_python_numbers_take_the_size_in_the_metadata():
    got = echoed(-2, 3_000_000_000, 1.5, 1.5, True, sizes=[2, 4, 4, 8, 1])
    assert got.startswith(struct.pack("<h6xI4xf4xd?", -2, 3_000_000_000, 1.5, 1.5, True))


@pytest.mark.parametrize(
    ("values", "sizes", "message"),
    [
        ([], [4], r"takes 2 arguments, but 1 were given; its signature is k\(pointer, 4 bytes\)"),
        ([np.int64(1)], [4], "argument 1 has 4 bytes, but int64 of 8 bytes was given; its signature"),
        ([np.zeros(3)], [4], "a pointer of 8 bytes was given"),
        ([1 << 32], [4], "does not fit in the 4 bytes"),
        ([1e300], [4], "does not fit in the 4 bytes"),
        ([1.5], [2], "pass a NumPy scalar"),
        ([3], None, r"such as np.int32\(3\)"),
        (["text"], None, "argument 1 is a str"),
        ([[1, 2]], None, "argument 1 is a list"),
        ([np.zeros(4, ">u4")], None, "big-endian"),
        ([np.zeros(4, object)], None, "Python objects"),
        ([np.zeros(8)[::2]], None, "not contiguous"),
        ([np.zeros((2, 3)).T], None, "not contiguous"),
        ([cdna_emu.Strided([1])], None, "takes an array or a tensor"),
    ],
)
def test_wrong_arguments_are_refused(values, sizes, message):
    with pytest.raises(cdna_emu.Error, match=message):
        echoed(*values, sizes=sizes)


def test_a_number_is_no_pointer():
    with pytest.raises(cdna_emu.Error, match="argument 0 is a pointer"):
        described("", arguments=[POINTER]).launch(1, 64, [7])


def test_lds_pointers_follow_the_static_lds():
    arguments = [POINTER, ("dynamic_shared_pointer", 8, 4), ("dynamic_shared_pointer", 12, 4)]
    out = np.zeros(16, np.uint32)
    described(ECHO, arguments=arguments, group_segment_fixed_size=32).launch(1, 64, [out, 100, 8])
    assert out[2:4].tolist() == [32, 132]


def test_a_strided_view_is_a_pointer_to_its_first_element():
    out, whole = np.zeros(64, np.uint32), np.arange(200, dtype=np.uint32)
    kernel = cdna_emu.assemble(EVERY_OTHER).kernel()
    kernel.launch(1, 64, [out, cdna_emu.Strided(whole[3:131:2])])
    np.testing.assert_array_equal(out, whole[3:131:2])
    backwards = cdna_emu.assemble(PROLOGUE + "global_store_dword v1, v0, s[8:9] offset:-252").kernel()
    backwards.launch(1, 64, [cdna_emu.Strided(out[::-1])])
    np.testing.assert_array_equal(out, np.arange(64))


def test_overlapping_arrays_share_their_memory():
    whole = np.arange(200, dtype=np.uint32)
    cdna_emu.assemble(EVERY_OTHER).kernel().launch(1, 64, [whole[10:74], whole[:128]])
    np.testing.assert_array_equal(whole[10:74], np.arange(0, 128, 2))


def test_a_read_only_array_can_be_read_but_not_written():
    frozen = np.frombuffer(bytes(4096), np.uint32)
    assert run("global_load_dword v2, v1, s[8:9]", buffer=frozen)[1] == []
    _, findings = run("global_store_dword v1, v0, s[8:9]", buffer=frozen)
    assert sites(findings) == [("memory", 6)]
    assert "read-only" in findings[0].message
    assert not frozen.any()


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e4m3fnuz", "float8_e5m2", "bool"])
def test_torch_tensors_are_changed_in_place(name):
    torch = pytest.importorskip("torch")
    raw = torch.zeros(256, dtype=torch.uint8)
    run("global_store_dword v1, v0, s[8:9]", buffer=raw.view(getattr(torch, name)))
    np.testing.assert_array_equal(raw.numpy().view(np.uint32), np.arange(64))


def test_awkward_torch_tensors():
    torch = pytest.importorskip("torch")
    weights = torch.zeros(64, requires_grad=True)
    run("v_mov_b32 v2, 1.0\nglobal_store_dword v1, v2, s[8:9]", buffer=weights)
    assert weights.sum() == 64
    for tensor, message in [(torch.zeros(8, 8).T, "not contiguous"), (torch.zeros(4, device="meta"), "CPU tensor")]:
        with pytest.raises(cdna_emu.Error, match=message):
            run("", buffer=tensor)


def test_kernels_are_chosen_by_name():
    kernels = [f"{name}: s_endpgm\n.p2align 8" for name in ("first", "second")]
    fields = ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4"
    descriptors = [f".amdhsa_kernel {name}\n{fields}\n.end_amdhsa_kernel" for name in ("first", "second")]
    module = cdna_emu.assemble("\n".join([*kernels, ".rodata", *descriptors]))
    assert module.kernel("second").launch(1, 64).instructions == 1
    with pytest.raises(cdna_emu.Error, match="name one of them: first, second"):
        module.kernel()
    with pytest.raises(cdna_emu.Error, match="did you mean second"):
        module.kernel("secnd")


@pytest.mark.parametrize("path", [None, b"\x7fELF", 0])
def test_load_takes_only_a_path(path):
    with pytest.raises(cdna_emu.Error, match="as a path"):
        cdna_emu.load(path)

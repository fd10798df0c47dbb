"""Files as people have them."""

import io
import re

import pytest
from assembly_samples import HIP_WITH_CALLS, KERNEL
from llvm_build import compile_hip, facts, llvm_link, llvm_object, needs_toolchain, raw_section, run, section

from cdna_emu.isa.errors import Error
from cdna_emu.isa.loader import assemble_program, load_program

VARIANTS = {
    "crlf": KERNEL.replace("\n", "\r\n").encode(),
    "cr": KERNEL.replace("\n", "\r").encode(),
    "bom": KERNEL.encode("utf-8-sig"),
    "utf-16": KERNEL.replace("\n", "\r\n").encode("utf-16"),
    "spaces": KERNEL.expandtabs().encode(),
    "no-break spaces": KERNEL.expandtabs().replace(" ", "\xa0").encode(),
    "upper-case mnemonics": re.sub(r"\t(s|v|global)_\w+", lambda match: match[0].upper(), KERNEL).encode(),
    "upper-case lines": re.sub(r"(?m)\t(s|v|global)_[^@.\n]*$", lambda match: match[0].upper(), KERNEL).encode(),
    "comments in UTF-8": KERNEL.replace("doubles", "加倍 größer \u2028 \x0c").encode(),
    "comments in Latin-1": KERNEL.replace("doubles", "größer").encode("latin-1"),
    "terminal colours": KERNEL.replace("s_endpgm", "\x1b[1;32ms_endpgm\x1b[0m").encode(),
    "no final newline": KERNEL.rstrip().encode(),
}


def essence(program):
    return program.sections, facts(program), {address: line.line for address, line in program.lines.items()}


@pytest.mark.parametrize("name", VARIANTS)
def test_same_result_as_a_clean_file(name, tmp_path):
    path = tmp_path / "my kernel é.s"
    path.write_bytes(VARIANTS[name])
    assert essence(load_program(path)) == essence(assemble_program(KERNEL))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(VARIANTS["utf-16"])))
    assert essence(load_program("-")) == essence(assemble_program(KERNEL))


@needs_toolchain
@pytest.mark.parametrize("options", ["-d", "-d --symbolize-operands", "-d --no-leading-addr", "-dl"])
def test_objdump_listing(options, tmp_path):
    linked = llvm_link(llvm_object(compile_hip(HIP_WITH_CALLS, "gfx942", "-O2", "-g"), tmp_path))
    program = assemble_program(run("llvm-objdump-22", *options.split(), linked))
    assert section(program) == raw_section(linked, ".text")
    assert [kernel.name for kernel in program.kernels] == ["first", "_Z6secondILi3EEvPff"]


@needs_toolchain
def test_objdump_listing_of_an_unlinked_object(tmp_path):
    unlinked = llvm_object(compile_hip(HIP_WITH_CALLS, "gfx942", "-O2"), tmp_path)
    program = assemble_program(run("llvm-objdump-22", "-dr", unlinked))
    called = raw_section(unlinked, ".text")
    assert section(program)[: len(called)] == raw_section(llvm_link(unlinked), ".text")[: len(called)]
    with pytest.raises(Error, match="llvm-objdump -dr"):
        assemble_program(run("llvm-objdump-22", "-d", unlinked))


def test_branches_of_an_edited_listing_keep_their_targets():
    listing = """0000000000001000 <k>:
        s_cbranch_scc1 1   // 000000001000: BF850001 <k+0x8>
        s_nop 1            // 000000001004: BF800001
        s_nop 2
        s_endpgm           // 000000001008: BF810000"""
    assert section(assemble_program(listing)) == section(
        assemble_program("s_cbranch_scc1 2\ns_nop 1\ns_nop 2\ns_endpgm")
    )


@needs_toolchain
@pytest.mark.parametrize("filtered", [False, True])
def test_compiler_explorer_listing(filtered):
    text = compile_hip(HIP_WITH_CALLS, "gfx942", "-O2")
    if filtered:
        text = re.sub(r"(?m)^\s*(?:;|\.(?!LBB)).*", "", text.partition(".amdgpu_metadata")[0])
    demangled = text.replace("_Z5halvei", "halve(int)").replace("_Z6secondILi3EEvPff", "void second<3>(float*, float)")
    program = assemble_program(demangled)
    assert section(program) == section(assemble_program(text))
    assert [kernel.name for kernel in program.kernels] == ["first", "second"]
    assert all(bool(kernel.arguments) != filtered for kernel in program.kernels)


def test_device_part_of_a_text_bundle():
    start, end = "# __CLANG_OFFLOAD_BUNDLE____START__", "# __CLANG_OFFLOAD_BUNDLE____END__"
    text = (
        f"{start} hip-amdgcn-amd-amdhsa--gfx942\n{KERNEL}{end}\n{start} host-x86_64-pc-linux-gnu-\n\tpushq %rbp\n{end}"
    )
    assert assemble_program(text).sections == assemble_program(KERNEL).sections


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"', "RDNA"),
        (b"v_cmp_gt_u32 vcc_lo, 4, v0\ns_delay_alu instid0(VALU_DEP_1)", "RDNA"),
        (b"// NVVM\n.version 8.0\n.target sm_80\n.address_size 64", "NVIDIA PTX"),
        (b"  /*0000*/   MOV R1, c[0x0][0x28] ;  /* 0x00000a0000017a02 */", "NVIDIA SASS"),
        (b"#define N 4\ns_nop N", "C preprocessor"),
        (b'#include "macros.h"\ns_nop 0', "C preprocessor"),
        (b"; ModuleID = 'k'\ntarget triple = \"amdgcn-amd-amdhsa\"", "LLVM IR"),
        (b"__global__ void k(float* x) {}", "HIP"),
        (b"main:\n\tpushq %rbp\n\tmovq %rsp, %rbp", "for the host"),
        (b"__CLANG_OFFLOAD_BUNDLE__\x02\0\0", "offload bundle"),
        (b"\x01\x02\x03\0\0\x05\x06", "binary file"),
        (b"; nothing\n", "no instructions"),
    ],
)
def test_other_kinds_of_file_are_named(content, cause, tmp_path):
    (tmp_path / "k.s").write_bytes(content)
    with pytest.raises(Error, match=cause):
        load_program(tmp_path / "k.s")


def test_a_folder_or_a_missing_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent.s"):
        with pytest.raises(Error, match="cannot read"):
            load_program(path)


@needs_toolchain
def test_other_code_objects_are_named(tmp_path):
    data = llvm_link(llvm_object(KERNEL, tmp_path)).read_bytes()
    cases = {
        "truncated": data[:-100],
        "NVIDIA": data[:18] + bytes([190, 0]) + data[20:],
        "for the host": data[:18] + bytes([62, 0]) + data[20:],
        "RDNA": llvm_object("s_endpgm", tmp_path, "gfx1100").read_bytes(),
    }
    for cause, content in cases.items():
        (tmp_path / "k.co").write_bytes(content)
        with pytest.raises(Error, match=cause):
            load_program(tmp_path / "k.co")

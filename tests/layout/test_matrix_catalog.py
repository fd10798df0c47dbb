"""The catalog against llvm-mc, and its look-up."""

import re
import shutil
import subprocess

import pytest

from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix.catalog import TRANSPOSE_READS, find_matrix_op, matrix_ops
from cdna_emu.isa.targets import TARGETS
from cdna_emu.tools.layout.facts import example
from cdna_emu.tools.layout.subject import Modifiers, Subject, modified

needs_llvm = pytest.mark.skipif(not shutil.which("llvm-mc-22"), reason="llvm-mc-22 is not on PATH")


def llvm_mc(target, lines, *flags):
    command = ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={target}", "-show-encoding", *flags]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False)
    found = re.findall(r"^\s*(\S.*?)\s*; encoding: \[(.*)\]", result.stdout, re.MULTILINE)
    found = [(text.removesuffix(" op_sel_hi:[0,0,0]"), code) for text, code in found]  # LLVM prints this default
    return [(text, bytes(int(byte, 16) for byte in code.split(","))) for text, code in found]


@needs_llvm
@pytest.mark.parametrize("target", TARGETS)
def test_names_aliases_registers_and_opcodes_are_llvms(target):
    cases = [(op, name) for op in matrix_ops(target).values() for name in (op.name, *op.aliases)]
    assembled = llvm_mc(target, [example(Subject(op)).replace(op.name, name) for op, name in cases])
    assert [(text, code[-6] & 0x7F) for text, code in assembled] == [
        (example(Subject(op)), op.opcode) for op, _ in cases
    ]


@needs_llvm
@pytest.mark.parametrize("target", TARGETS)
def test_no_opcode_that_llvm_decodes_is_missing(target):
    words = []
    for opcode in range(128):
        # D is a0, and the sources start at v0.
        word = 0xD3808000 | opcode << 16 | (0x100 | 0x100 << 9 | 0x100 << 18) << 32
        words.append("[" + ",".join(map(hex, word.to_bytes(8, "little"))) + "]")
    decoded = {text.split()[0] for text, _ in llvm_mc(target, words, "--disassemble")}
    matrix = {name for name in decoded if re.match(r"v_(mfma|smfmac)_[fi]\d", name)}
    assert matrix == {name for name, op in matrix_ops(target).items() if not op.scaled}


@needs_llvm
def test_examples_with_modifiers_assemble_as_written():
    scaled = find_matrix_op("v_mfma_scale_f32_32x32x64_f8f6f4")
    subjects = [modified(scaled, Modifiers(cbsz, 0, blgp, cbsz % 4, 3)) for cbsz in range(5) for blgp in range(5)]
    subjects += [modified(find_matrix_op("v_mfma_f64_4x4x4_4b_f64"), Modifiers(blgp=6))]
    subjects += [modified(find_matrix_op("v_mfma_f32_4x4x4_16b_f16"), Modifiers(3, 5, 7))]
    subjects += map(Subject, TRANSPOSE_READS.values())
    lines = [example(subject) for subject in subjects]
    assembled = llvm_mc("gfx950", lines)
    assert [text.replace(" op_sel:[0,0,0]", "") for text, _ in assembled] == lines
    assert assembled[25][1][7] >> 5 == 6


@pytest.mark.parametrize(
    ("cbsz", "blgp", "registers", "cycles"), [(0, 4, (8, 4), 32), (2, 1, (6, 8), 32), (3, 4, (6, 4), 16)]
)
def test_formats_set_registers_and_cycles(cbsz, blgp, registers, cycles):
    op = find_matrix_op("v_mfma_f32_16x16x128_f8f6f4").with_formats(4, 4).with_formats(cbsz, blgp)
    assert ((op.a_regs, op.b_regs), op.cycles) == (registers, cycles)


def test_fp8_depends_on_the_target():
    ops = [find_matrix_op("v_mfma_f32_16x16x32_fp8_bf8", target) for target in ("gfx942", "gfx950")]
    assert [(op.a_type.name, op.b_type.name) for op in ops] == [
        ("float8_e4m3fnuz", "float8_e5m2fnuz"),
        ("float8_e4m3fn", "float8_e5m2"),
    ]


def test_one_name_can_mean_two_instructions():
    assert [find_matrix_op("v_mfma_f32_32x32x4bf16", target).blocks for target in TARGETS] == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("name", "target"),
    [("V_MFMA_F32_32X32X8_F16", "gfx942"), ("v_mfma_f32_32x32x4bf16", "gfx90a"), ("v_mfma_f32_16x16x32f16", "gfx950")],
)
def test_a_target_is_picked_that_has_the_name(name, target):
    assert find_matrix_op(name).target.name == target


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [
        ("v_mfma_f32_32x32x8_fp16", "gfx942", "did you mean v_mfma_f32_32x32x8_f16?"),
        ("v_mfma_f32_16x16x32_f16", "gfx942", "needs gfx950, not gfx942"),
        (
            "v_mfma_f32_32x32x8_f16",
            "gfx90a",
            "needs gfx942 or gfx950, not gfx90a, which calls it v_mfma_f32_32x32x8f16",
        ),
        ("v_mfma_f32_32x32x4_2b_bf16", "gfx90a", "which calls it v_mfma_f32_32x32x4bf16_1k"),
        ("v_mfma_f32_32x32x8_f16", "gfx1100", "not a CDNA target"),
    ],
)
def test_a_failed_look_up_says_why(name, target, message):
    with pytest.raises(Error, match=re.escape(message)):
        find_matrix_op(name, target)

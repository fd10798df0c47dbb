"""`mfma.unpack` and `mfma.pack`, against registers that are filled bit by bit."""

import matrix_kernel as kernel
import numpy as np
import pytest
from matrix_inputs import ALL_OPS, assert_same_bits, label, make_inputs

from cdna_emu import mfma
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Constant, Instruction, Register
from cdna_emu.isa.matrix.catalog import find_matrix_op

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")  # random bits include signalling NaNs

INPUT_NAMES = {"A": "a", "B": "b", "C": "c", "scale_A": "scale_a", "scale_B": "scale_b"}
SCALED = find_matrix_op("v_mfma_scale_f32_32x32x64_f8f6f4")


def instruction_of(op, modifiers=(), **replaced):
    operands = {
        "dst": Register("a", kernel.D, op.d_regs),
        "src0": Register("v", kernel.A, op.a_regs),
        "src1": Register("v", kernel.B, op.b_regs),
        "src2": Register("v", kernel.INDEX) if op.sparse else Register("a", kernel.C, op.d_regs),
    }
    if op.scaled:
        operands |= {"scale_a": Register("v", kernel.SCALE_A), "scale_b": Register("v", kernel.SCALE_B)}
    return Instruction(op.name, "MAI", "e64", operands | replaced, dict(modifiers), 8)


def check_both_ways(op, modifiers=(), **placement):
    instruction, inputs = instruction_of(op, modifiers), make_inputs(op, "bits")
    files = dict(zip("va", kernel.filled(op, **inputs, **placement), strict=True))
    registers = {
        role: files[file][first : first + count] for role, (file, first, count) in instruction.operands.items()
    }
    for operand, name in INPUT_NAMES.items():
        if name in inputs:
            assert_same_bits(mfma.unpack(instruction, operand, registers, op.target), inputs[name], operand)
            packed = mfma.pack(instruction, operand, inputs[name], op.target)
            back = mfma.unpack(instruction, operand, packed, op.target)
            np.testing.assert_array_equal(back.astype(float), inputs[name].astype(float))


@pytest.mark.parametrize("op", [op for op in ALL_OPS if op.target.name in ("gfx908", "gfx950")], ids=label)
def test_every_operand(op):
    check_both_ways(op)


def test_formats_scale_bytes_and_index_sets():
    modifiers = {"cbsz": 2, "blgp": 4, "op_sel": 0b01, "op_sel_hi": 0b11}
    check_both_ways(SCALED.with_formats(2, 4), modifiers, scale_bytes=(3, 2))
    check_both_ways(find_matrix_op("v_smfmac_i32_16x16x64_i8"), {"abid": 1}, index_set=1)


def test_a_is_seen_after_its_broadcast():
    op = find_matrix_op("v_mfma_f32_16x16x1_4b_f32")
    instruction, a = instruction_of(op, {"cbsz": 1, "abid": 1}), make_inputs(op, "normal")["a"]
    assert_same_bits(mfma.unpack(instruction, "A", mfma.pack(instruction, "A", a, "gfx942"), "gfx942"), a[[1, 1, 3, 3]])


def test_constants_need_no_registers():
    instruction = instruction_of(SCALED, src2=Constant(0xC0000000, 245), scale_b=Constant(0x40800000, 246))
    np.testing.assert_array_equal(mfma.unpack(instruction, "C", {}, "gfx950"), np.full((1, 32, 32), -2))
    np.testing.assert_array_equal(
        mfma.unpack(instruction, "scale_B", {}, "gfx950").astype(float), np.full((1, 2, 32), 4)
    )


def test_missing_registers_are_named():
    with pytest.raises(Error, match=r"needs registers\['src1'\], an array of shape \(8, 64\)"):
        mfma.unpack(instruction_of(SCALED), "B", {"src1": np.zeros(64)}, "gfx950")

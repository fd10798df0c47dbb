"""The layout rule against the worked examples and tables of AMD's CDNA4 ISA guide, chapter 7."""

import numpy as np
import pytest

from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix.catalog import TRANSPOSE_READS, find_matrix_op, matrix_ops
from cdna_emu.isa.matrix.layout import LANE, layout, operands, transpose_layout
from cdna_emu.isa.targets import TARGETS

F8F6F4 = "v_mfma_scale_f32_16x16x128_f8f6f4"


def table(name, operand, **modifiers):
    return layout(find_matrix_op(name), operand, **modifiers)


@pytest.mark.parametrize(
    ("name", "operand", "modifiers", "element", "place"),
    [
        ("v_mfma_f32_4x4x4_16b_f16", "A", {}, (3, 1, 2), (1, 13, 0, 16)),
        ("v_mfma_f32_4x4x4_16b_f16", "D", {}, (9, 2, 3), (2, 39, 0, 32)),
        ("v_mfma_f32_32x32x1_2b_f32", "B", {}, (1, 0, 7), (0, 39, 0, 32)),
        ("v_mfma_f32_32x32x1_2b_f32", "D", {}, (1, 13, 7), (21, 39, 0, 32)),
        ("v_mfma_f32_16x16x1_4b_f32", "C", {}, (2, 9, 1), (9, 33, 0, 32)),
        ("v_mfma_f64_16x16x4_f64", "D", {}, (0, 9, 2), (4, 18, 0, 64)),
        ("v_mfma_f32_16x16x32_bf16", "A", {}, (0, 5, 21), (2, 37, 16, 16)),
        ("v_mfma_i32_32x32x32_i8", "B", {}, (0, 27, 20), (2, 52, 24, 8)),
        ("v_mfma_f32_32x32x64_f8f6f4", "A", {"cbsz": 4}, (0, 3, 41), (1, 35, 4, 4)),
        (F8F6F4, "B", {"blgp": 2}, (0, 37, 1), (0, 17, 30, 6)),
        (F8F6F4, "A", {}, (0, 2, 16), (0, 18, 0, 8)),
        (F8F6F4, "A", {}, (0, 2, 64), (4, 2, 0, 8)),
        (F8F6F4, "scale_A", {}, (0, 2, 3), (0, 50, 0, 8)),
        (F8F6F4, "scale_B", {}, (0, 1, 5), (0, 21, 0, 8)),
        ("v_smfmac_f32_16x16x32_f16", "B", {}, (0, 13, 4), (2, 20, 16, 16)),
        ("v_smfmac_f32_16x16x32_f16", "A", {}, (0, 4, 13), (1, 20, 0, 32)),
        ("v_smfmac_f32_16x16x32_f16", "index", {"abid": 3}, (0, 4, 13), (0, 20, 28, 4)),
        ("v_smfmac_f32_16x16x32_f16", "index", {"cbsz": 1, "abid": 3}, (0, 4, 13), (0, 20, 4, 4)),
        ("v_smfmac_i32_16x16x64_i8", "index", {"abid": 1}, (0, 0, 15), (0, 0, 28, 4)),
    ],
)
def test_places_in_the_guide(name, operand, modifiers, element, place):
    assert tuple(table(name, operand, **modifiers)[element]) == place


@pytest.mark.parametrize("target", TARGETS)
def test_a_b_and_d_fill_their_registers_exactly(target):
    for plain in matrix_ops(target).values():
        for op in {plain.with_formats(code, code) for code in range(5)}:
            for operand, registers in (("A", op.a_regs), ("B", op.b_regs), ("D", op.d_regs)):
                places = layout(op, operand)[:, :, :: 4 if op.sparse and operand == "A" else 1]
                register, lane, low_bit, width = places.reshape(-1, 4).T.astype(int)
                starts = np.sort((lane * registers + register) * 32 + low_bit)
                np.testing.assert_array_equal(starts, np.arange(0, 64 * registers * 32, width[0]), op.name)


def test_broadcast_reads_another_blocks_a():
    plain = table("v_mfma_f32_16x16x1_4b_f32", "A")
    np.testing.assert_array_equal(table("v_mfma_f32_16x16x1_4b_f32", "A", cbsz=1, abid=1), plain[[1, 1, 3, 3]])
    np.testing.assert_array_equal(table("v_mfma_f32_16x16x1_4b_f32", "A", cbsz=2, abid=2), plain[[2, 2, 2, 2]])


@pytest.mark.parametrize(("blgp", "groups"), list(enumerate(["0123", "0101", "2323", "1230", *map(str, (0, 1, 2, 3))])))
def test_lane_patterns(blgp, groups):
    expected = np.resize(np.arange(64).reshape(4, 16)[list(map(int, groups))], 64)
    np.testing.assert_array_equal(table("v_mfma_f32_16x16x4_f32", "B", blgp=blgp)[..., LANE].ravel(), expected)


def test_f64_fields_move_nothing():
    op = find_matrix_op("v_mfma_f64_4x4x4_4b_f64")
    for operand in operands(op):
        np.testing.assert_array_equal(layout(op, operand, 1, 1, 7), layout(op, operand))


@pytest.mark.parametrize(
    ("name", "operand", "modifiers", "message"),
    [
        ("v_mfma_f32_32x32x8_f16", "A", {"cbsz": 1}, "takes no cbsz"),
        ("v_mfma_f32_32x32x8_f16", "B", {"blgp": 1}, "takes no blgp on gfx942"),
        ("v_mfma_f32_32x32x1_2b_f32", "A", {"cbsz": 2}, "among 4 blocks"),
        ("v_mfma_f32_4x4x4_16b_f16", "A", {"cbsz": 1, "abid": 2}, "must be below 2"),
        ("v_mfma_f32_4x4x4_16b_f16", "B", {"blgp": -1}, "outside 0 to 7"),
        (F8F6F4, "A", {"cbsz": 5}, "no format"),
        ("v_mfma_f32_32x32x8_f16", "index", {}, "no operand index"),
    ],
)
def test_illegal_requests(name, operand, modifiers, message):
    with pytest.raises(Error, match=message):
        table(name, operand, **modifiers)


@pytest.mark.parametrize("read", TRANSPOSE_READS.values(), ids=TRANSPOSE_READS)
def test_a_transposing_read_transposes_each_tile(read):
    tiles = np.arange(64 * read.elements).reshape(4, read.elements, 16)
    loaded = tiles.reshape(64, read.elements)
    lane, element = transpose_layout(read).transpose(2, 0, 1)
    np.testing.assert_array_equal(loaded[lane, element].reshape(4, 16, read.elements), tiles.mT)

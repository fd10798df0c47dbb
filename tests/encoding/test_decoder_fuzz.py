"""Any bytes give an instruction or an Error, and their disassembly assembles to the same bytes."""

import random

import pytest
from llvm_encoding import every_target
from random_instructions import ROUNDS, random_codes

from cdna_emu.isa.effects import SCC, effects
from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.printer import disassemble
from cdna_emu.isa.errors import Error
from cdna_emu.isa.loader import assemble_program
from cdna_emu.isa.targets import GFX908, GFX942, GFX950


def _noise(target):
    rng = random.Random(f"noise {target}")
    return b"".join(random_codes(rng, target, ROUNDS)) + rng.randbytes(8000 * ROUNDS + 3)


@every_target
def test_every_offset_gives_an_instruction_or_an_error(target):
    code, families = _noise(target), set()
    for offset in range(0, len(code) + 8, 4):
        try:
            instruction = decode(code, offset, target)
        except Error:
            continue
        families.add(instruction.family)
        assert offset + instruction.size <= len(code)
        touched = effects(instruction, target)
        for file, first, dwords in {*touched.reads, *touched.writes} - {SCC}:
            assert first + dwords <= (128 if file == "s" else 256)
    assert len(families) >= 18


@every_target
def test_disassembly_assembles_to_the_same_bytes(target):
    code = _noise(target)
    text = disassemble(code, target)
    assert assemble_program(text, target.name).sections[0].data == code
    lines = text.splitlines()
    assert sum(not line.startswith(".") for line in lines) > len(lines) / 3


@pytest.mark.parametrize(
    ("code", "target", "reason"),
    [
        ("", GFX942, "the code ends there"),
        ("ff02007e", GFX942, "the code ends inside v_mov_b32"),
        ("ffffffff", GFX942, "no encoding starts with these bits"),
        ("0000ffbf", GFX942, "SOPP has no opcode 127"),
        ("d102007e", GFX942, "the reserved code 209"),
        ("f902007e01070600", GFX942, "dst_sel cannot have the reserved value 0x7"),
        ("fa02007e010001ff", GFX942, "dpp_ctrl cannot have the reserved value 0x100"),
        ("fa02007e015001ff", GFX908, "dpp_ctrl cannot have the reserved value 0x150"),
        ("0171fe7f", GFX942, "2 registers from v255 run past the last one"),
    ],
)
def test_bytes_that_are_no_instruction_give_the_reason(code, target, reason):
    with pytest.raises(Error, match=f"no {target} instruction at offset 0x0.*{reason}"):
        decode(bytes.fromhex(code), 0, target)


def test_bits_that_text_cannot_spell_are_kept_with_the_text_as_a_comment():
    assert disassemble(bytes.fromhex("100080bf 000081bf 07"), GFX942).splitlines() == [
        ".long 0xbf800010 ; s_nop 16",
        "s_endpgm",
        ".byte 0x07",
    ]


def test_the_scale_prefix_is_decoded_afresh_for_what_follows_it():
    prefix, mfma = bytes.fromhex("0000acd301410200"), bytes.fromhex("2088aed354810202")
    assert decode(prefix, 0, GFX950).name == "v_mfma_ld_scale_b32"
    assert decode(prefix + mfma, 0, GFX950).name == "v_mfma_scale_f32_32x32x64_f8f6f4"

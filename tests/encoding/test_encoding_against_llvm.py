"""Seeded comparisons with llvm-mc."""

import random
import re

from llvm_encoding import assemble_line, every_target, llvm_assemble, llvm_disassemble, needs
from random_instructions import ROUNDS, random_codes, random_lines

from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.fields import ENCODINGS, deposit, extract
from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.encoding.printer import disassemble, format_instruction
from cdna_emu.isa.errors import Error

pytestmark = needs("llvm-mc-22")

# Our messages for the lines that LLVM accepts and reads back unchanged, though they cannot do what they say.
STRICTER = re.compile(
    "this 1 would be lost"
    "|must be an integer|expected an integer here"  # LLVM keeps the low half of the double
    "|does not fit the 32 bits|the operand runs from|is too small for"  # cut before LLVM prints them
    "|the hardware reads 4 bits"
    "|the result of .* must be an SGPR, not src_"  # a read-only register
    "|exec cannot be the scalar base"  # LLVM overlooks this for loads to LDS only
)
# Instructions that the hardware has and LLVM gets wrong.
LLVM_FAULTS = re.compile(
    r"(global|flat)_atomic_\w+_f64(_e32)? a.*, .*, a.* sc1"  # sc1 is dropped
    r"|global_atomic_(add_f32|pk_add_f16)(_e32)? a.*, .*, a.* sc0"  # refused, though gfx90a and flat_ take AGPRs
    r"|buffer_load.*\], scc\b"  # taken for the modifier; src_scc works
    r"|v_ldexp_f16.*sext\([-\d]"  # refused, though every other SDWA opcode extends a constant
)


def _round_trips(codes, target):
    """LLVM's text for the codes that it can print and then assemble to the same bytes."""
    texts = llvm_disassemble(codes, target)
    results = llvm_assemble([text or "" for text in texts], target)
    cases = zip(codes, texts, results, strict=True)
    return {code: text for code, text, result in cases if result and result.code == code}


def _decoded_name(code, target):
    try:
        return decode(code, 0, target).name
    except Error:
        return None


@every_target
def test_random_lines_assemble_as_in_llvm(target):
    lines = random_lines(random.Random(f"lines {target}"), target, ROUNDS)
    agreed, wrong, refused = 0, [], []
    for line, theirs in zip(lines, llvm_assemble(lines, target), strict=True):
        ours = assemble_line(line, target)
        if not isinstance(ours, bytes):
            if theirs and not STRICTER.search(ours.message):
                refused.append((line, ours.message, theirs))
        elif theirs and ours == theirs.code:
            agreed += 1
        elif not LLVM_FAULTS.match(line):
            wrong.append((line, ours.hex(), theirs))
    assert wrong == []
    assert len(lines) / 3 < agreed < len(lines) * 2 / 3

    # We may refuse what LLVM accepts only if its bytes do not say what the line did.
    read_back = llvm_disassemble([theirs.code for _, _, theirs in refused], target)
    assert [case for case, text in zip(refused, read_back, strict=True) if text == case[2].text] == []


@every_target
def test_random_code_disassembles_as_in_llvm(target):
    codes = random_codes(random.Random(f"code {target}"), target, ROUNDS)
    ours = {code: disassemble(code, target).strip() for code in codes}

    # Whatever we spell out, LLVM assembles to the same bytes.
    spelled = {code: text for code, text in ours.items() if not text.startswith(".")}
    results = zip(spelled, llvm_assemble([*spelled.values()], target), strict=True)
    wrong = [spelled[code] for code, result in results if not result or result.code != code]
    assert [text for text in wrong if not LLVM_FAULTS.match(text)] == []

    # Whatever LLVM can print and assemble again, we print in the same words.
    exact = _round_trips(codes, target)
    assert len(exact) > len(set(codes)) / 2
    for code, text in exact.items():
        instruction = decode(code, 0, target)
        if "opaque" not in opcodes(target)[instruction.name].traits:
            assert format_instruction(instruction, target) == text, code.hex()


# Bits beside the opcode field, of which at least one set suits each opcode.
V0_AS_SOURCE = [0x100 << first for first in (32, 41, 50)]
OP_SEL_HI, GLC, NO_BASE = 1 << 14 | 3 << 59, 1 << 16, 0x7F << 48
FILLINGS = [
    *(sum(V0_AS_SOURCE[:count]) | selects for count in range(4) for selects in (0, OP_SEL_HI)),
    *(0x100, GLC, NO_BASE, NO_BASE | GLC),
]


@every_target
def test_every_opcode_number_has_the_name_that_llvm_gives_it(target):
    """The random lines come from our own table, so only this can see an opcode that is missing from it."""
    codes = {
        (layout.match | deposit(layout.opcode, number) | filling & ~layout.mask).to_bytes(8, "little")[:size]
        for layout in ENCODINGS.values()
        for number in range(extract(layout.opcode, -1) + 1)
        for filling in FILLINGS
        for size in {layout.size, 8}
    }
    texts = _round_trips(sorted(codes), target)
    found = {code: re.sub("_e32$|_e64$", "", text.split()[0]) for code, text in texts.items()}
    assert {code.hex(): name for code, name in found.items() if _decoded_name(code, target) != name} == {}
    missed = {name for name, opcode in opcodes(target).items() if not opcode.refusal} - set(found.values())
    assert all(name.startswith("v_mfma_scale_") for name in missed), missed  # those have 16 bytes

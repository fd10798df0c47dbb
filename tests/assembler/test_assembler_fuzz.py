"""Damaged input gives an `Error` or a program that can be printed. FUZZ_ROUNDS and FUZZ_SEED make a longer run."""

import os
import random
import re

from assembly_samples import DIALECT, KERNEL
from llvm_build import llvm_link, llvm_object, needs_toolchain

from cdna_emu.isa.assembler.writer import write_program
from cdna_emu.isa.elf import read_code_object
from cdna_emu.isa.errors import Error
from cdna_emu.isa.loader import assemble_program

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
LISTING = """k.o:\tfile format elf64-amdgpu
Disassembly of section .text:
0000000000000000 <k>:
\ts_getpc_b64 s[4:5] // 000000000000: BE841C00
\ts_add_u32 s4, s4, 0 // 000000000004: 8004FF04 00000000
\t\t0000000000000008:  R_AMDGPU_REL32_LO\t.text+0x4
\ts_branch 65532 // 00000000000C: BF82FFFC <k>
\t\t...
f(int): ; @f(int)
\ts_endpgm // 000000000020: BF810000
"""
SOURCES = [*DIALECT.values(), *[KERNEL] * 8, *[LISTING] * 3]
ODD_TOKENS = [
    *"\"'\\()[]{}<>|,:;=@%#-.\n\t\0é²٣\udc80",
    "",
    "-1",
    "1<<63",
    "0x",
    "1e999",
    "/*",
    "1b",
    "\\@",
    "v[",
    '""',
]


def tokens(text):
    return re.findall(r"[\w.]+|\s+|.", text)


def damaged_text(rng, vocabulary):
    parts = tokens(rng.choice(SOURCES))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts) + 1)
        pool = rng.choice([vocabulary, ODD_TOKENS, parts or [""]])
        parts[at : at + rng.choice([0, 1, 1, 1, 5])] = [rng.choice(pool)]
    return "".join(parts)


def damaged_bytes(rng, original):
    data = bytearray(original)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(4, len(data))
        new = rng.choice([b"\0", b"\xff", b"\xff" * 8, rng.randbytes(1), bytes([data[at] ^ 1 << rng.randrange(8)])])
        data[at : at + len(new)] = new
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.03 else data)


def count_accepted(inputs, load):
    accepted = 0
    for each in inputs:
        try:
            program = load(each)
        except Error as error:
            str(error).encode()
        else:
            accepted += 1
            assert write_program(program).encode()
    print(f"{accepted} accepted")
    return accepted


def test_damaged_text():
    rng, vocabulary = random.Random(SEED), sorted(set(tokens("\n".join(SOURCES))))
    assert 0 < count_accepted((damaged_text(rng, vocabulary) for _ in range(ROUNDS)), assemble_program) < ROUNDS


@needs_toolchain
def test_damaged_code_objects(tmp_path):
    unlinked = llvm_object(KERNEL, tmp_path)
    rng, originals = random.Random(SEED), [unlinked.read_bytes(), llvm_link(unlinked).read_bytes()]
    inputs = (damaged_bytes(rng, rng.choice(originals)) for _ in range(ROUNDS // 3))
    assert 0 < count_accepted(inputs, lambda data: read_code_object(data, "k.co", None)) < ROUNDS // 3

"""Hidden and tied operands against LLVM's instruction descriptions, and partial writes as AMD's guides give them."""

import random
import re
from functools import cache

import pytest
from llvm_encoding import assemble_line, every_target, llvm_assemble, needs, run_llvm
from random_instructions import random_line

from cdna_emu.isa.effects import EXEC, FLAT_SCRATCH, M0, SCC, VCC, effects, overlap, register_bits
from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.instruction import Register
from cdna_emu.isa.targets import GFX950

needs_llvm = needs("llvm-mc-22", "llc-22")
SPECIAL = {"exec": EXEC, "vcc": VCC, "m0": M0, "scc": SCC, "flat_scr": FLAT_SCRATCH}
# What LLVM declares for a whole class of instructions, though by the guides these do not touch it.
OVERSTATED = {
    ".": "implicit $mode, implicit-def $mode",  # not a register of ours
    "V_S?MFMA|V_NOP|S_SENDMSG": "implicit $exec",
    "FLAT|GLOBAL|S_SCRATCH": "implicit $flat_scr",
    "DS": "implicit $m0",  # the LDS limit of GFX8
    "S_SETVSKIP": "implicit-def $scc",
    r"V_CMP\w+_sdwa": "implicit-def $vcc",
}
# What the guides give these instructions, and LLVM leaves out.
UNDERSTATED = "S_CBRANCH_(JOIN|[GI]_FORK)|S_SET_GPR_IDX_MODE"


def _is_plain(instruction):
    """Whether the operands are numbered registers that do not overlap, so that no effect can hide behind one."""
    implied = VCC if instruction.form in ("e32", "dpp", "sdwa") else None
    shown = [item for item in instruction.operands.values() if isinstance(item, Register) and item != implied]
    distinct = register_bits(shown).bit_count() == sum(register.dwords for register in shown)
    return distinct and all(file != "s" or first < FLAT_SCRATCH.first for file, first, _ in shown)


@cache
def _samples(target):
    """An instruction of nearly every opcode, with LLVM's name for it and the registers that LLVM lists."""
    rng, chosen = random.Random(f"effects {target}"), {}
    for opcode in opcodes(target).values():
        for _ in range(0 if opcode.refusal else 20):
            line = random_line(rng, opcode, target, damaged=False)
            code = assemble_line(line, target)
            if isinstance(code, bytes) and _is_plain(instruction := decode(code, 0, target)):
                chosen[line] = instruction
                break
    lines = [line for line, result in zip(chosen, llvm_assemble([*chosen], target), strict=True) if result]
    assert len(lines) > 1000
    dumps = run_llvm("llvm-mc-22", target, "\n".join(lines), "-show-inst").stdout.split("<MCInst")[1:]
    pairs = zip(lines, dumps, strict=True)
    return [(chosen[line], dump.split()[1].rstrip(">"), re.findall(r"Reg:(\w+)", dump)) for line, dump in pairs]


def _implicit(instruction, target):
    reads, writes, _ = effects(instruction, target)
    uses = [f"implicit ${name}" for name, register in SPECIAL.items() if register in reads]
    return uses + [f"implicit-def ${name}" for name, register in SPECIAL.items() if register in writes]


def _first_complaint(cases, target):
    """LLVM's reader of machine IR stops at the first instruction that lacks one of its implicit operands."""
    body = ""
    for name, operands in cases:
        extra = [text for pattern, text in OVERSTATED.items() if re.match(pattern, name)]
        body += f"    {name} {', '.join(operands + extra)}\n"
    text = f"name: f\nbody: |\n  bb.0:\n{body}    THE_END\n"
    return run_llvm("llc-22", target, f"---\n{text}", "-x=mir", "-run-pass=none").stderr


@needs_llvm
@every_target
def test_we_list_every_hidden_register_that_llvm_does(target):
    cases = [(name, _implicit(instruction, target)) for instruction, name, _ in _samples(target)]
    assert "unknown machine instruction name 'THE_END'" in _first_complaint(cases, target)


@needs_llvm
def test_llvm_lists_the_hidden_registers_that_we_do():
    """Each claim costs a run of llc, so one opcode stands for those that differ only in condition, type or size."""
    claims = {}
    for instruction, name, _ in _samples(GFX950):
        operands = _implicit(instruction, GFX950)
        for operand in operands:
            if instruction.family.startswith("S") or operand == "implicit-def $exec":
                stem = re.sub(r"(?<=cmp)([kx]?)_.*|(?<=scratch)_.*|_[biu]\d+|\d", "", instruction.name)
                claims.setdefault((stem, operand), (name, [other for other in operands if other != operand]))
    assert len(claims) > 60
    unconfirmed = [
        (case[0], operand)
        for (_, operand), case in claims.items()
        if not re.match(UNDERSTATED, case[0]) and f"'{operand}'" not in _first_complaint([case], GFX950)
    ]
    assert unconfirmed == []


@needs_llvm
@every_target
def test_a_result_is_read_where_llvm_ties_it_to_a_source(target):
    tied, read, kept = set(), set(), set()
    for instruction, _, registers in _samples(target):
        result = instruction.operands.get("dst")
        if result and result != VCC and instruction.form not in ("dpp", "sdwa"):  # those depend on the modifiers
            reads, _, merges = effects(instruction, target)
            for names, holds in ((tied, registers[0] in registers[1:]), (read, result in reads), (kept, merges)):
                if holds:
                    names.add(instruction.name)
    assert len(tied) > 10
    assert tied <= read | kept
    assert read - tied <= {"v_cvt_pkaccum_u8_f32", "v_pk_fmac_f16"}  # they accumulate, by the guides


@pytest.mark.parametrize(
    ("line", "reads", "writes", "merges"),
    [
        ("v_cndmask_b32 v0, v1, v2", "v1 v2 vcc exec", "v0", ""),
        ("v_cmpx_eq_u32 s[0:1], v1, 0", "v1 exec", "s[0:1] exec", ""),
        ("v_swap_b32 v0, v1", "v0 v1 exec", "v0 v1", ""),
        ("v_readlane_b32 s0, v1, m0", "v1 m0", "s0", ""),
        ("v_writelane_b32 v0, s1, 3", "s1", "v0", "v0"),
        ("v_mov_b32 v0, vccz", "vcc exec", "v0", ""),
        ("s_mov_b64 s[0:1], src_shared_base", "", "s[0:1]", ""),
        ("s_cmov_b32 s0, s1", "s1 src_scc", "s0", "s0"),
        ("v_mov_b32 v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE", "v1 exec", "v0", "v0"),
        ("v_mov_b32 v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD", "v1 exec", "v0", ""),
        ("v_mov_b32 v0, v1 row_shr:1", "v1 exec", "v0", "v0"),
        ("v_mov_b32 v0, v1 row_shr:1 bound_ctrl:1", "v1 exec", "v0", ""),
        ("v_mov_b32 v0, v1 row_shr:1 row_mask:7 bound_ctrl:1", "v1 exec", "v0", "v0"),
        ("v_fma_f16 v0, v1, v2, v3", "v1 v2 v3 exec", "v0", "v0"),
        ("v_fma_legacy_f16 v0, v1, v2, v3", "v1 v2 v3 exec", "v0", ""),
        ("v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, a[4:7]", "v0 v1 a[4:7]", "a[0:3]", ""),
        ("buffer_load_dword v1, s[4:7], 0 offen lds", "v1 s[4:7] m0 exec", "", ""),
        ("buffer_atomic_cmpswap v[2:3], off, s[4:7], 0 sc0", "v[2:3] s[4:7] exec", "v2", ""),
        ("ds_read_addtid_b32 v0", "m0 exec", "v0", ""),
    ],
)
def test_effects_that_depend_on_operands_and_modifiers(line, reads, writes, merges):
    found = effects(decode(assemble_line(line, GFX950), 0, GFX950), GFX950)
    assert [set(map(register_name, registers)) for registers in found] == [
        set(names.split()) for names in (reads, writes, merges)
    ]


def test_overlap_and_bits_agree_with_sets_of_dwords():
    ranges = [Register(file, first, dwords) for file in "sva" for first in (0, 1, 3, 252) for dwords in (1, 2, 4)]

    def dwords(register):
        return {(register.file, register.first + n) for n in range(register.dwords)} if register else set()

    for one in ranges:
        for other in ranges:
            shared = dwords(one) & dwords(other)
            assert dwords(overlap(one, other)) == shared
            assert (register_bits([one]) & register_bits([other])).bit_count() == len(shared)

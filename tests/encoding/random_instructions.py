"""Random lines of assembly and random machine code, both valid and damaged."""

import os

from llvm_encoding import assemble_line

from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.fields import Modifier, Slot
from cdna_emu.isa.encoding.forms import forms
from cdna_emu.isa.encoding.modifiers import keywords
from cdna_emu.isa.encoding.opcodes import opcodes
from cdna_emu.isa.errors import Error

ROUNDS = int(os.environ.get("CDNA_EMU_TEST_ROUNDS", "1"))  # for a longer run

INLINE = "0 1 7 64 -1 -16 0.5 -0.5 1.0 -2.0 4.0 0.0 0.15915494 0.15915494309189532"
NUMBERS = """
    65 -17 255 0x1234 0x3c00 0x3f80 0x3e22 0x3118 0x8000 0xffff 0xfff0 0x10000 -32768 -32769 0x3f800000 0x3ff00000
    0x3c003c00 0x7fffffff 0x80000000 0xffffffff 0xfffffff0 0x100000000 0x3ff0000000000000 -2147483649 1.5 -0.0
    3.14159 1.0001 65504.0 70000.0 1e-5 1e-10 1e-40 1e39 1e300 0.1592 (2+3)*4 lit(1) lit(1.0) lit(0x1234)
"""
NAMED = {
    1: "vcc_lo vcc_hi exec_lo exec_hi m0 ttmp3 flat_scratch_lo xnack_mask_hi",
    2: "vcc exec flat_scratch xnack_mask ttmp[2:3] [vcc_lo,vcc_hi]",
    4: "ttmp[4:7]",
}
READ_ONLY = "scc src_scc vccz execz src_shared_base private_limit src_pops_exiting_wave_id lds_direct"
COUNTS = "0 1 3 15 16 64 65 127 128 4095 4096 0x7fff 0xffff 0x10000 0xfffff 0x100000 -1 -4096 -4097 -32768"
IMMEDIATES = {
    "waitcnt": "vmcnt(0);vmcnt(63) lgkmcnt(3);expcnt(7) & vmcnt(17);lgkmcnt(16);lgkmcnt_sat(99), vmcnt(1);vscnt(0)",
    "hwreg": "hwreg(HW_REG_MODE);hwreg(5, 3, 4);hwreg(HW_REG_XCC_ID, 0, 32);hwreg(64);hwreg(1, 32, 1);hwreg(1, 0, 0)",
    "sendmsg": "sendmsg(MSG_INTERRUPT);sendmsg(MSG_GS, GS_OP_EMIT, 2);sendmsg(MSG_GS);sendmsg(2, 0, 3);sendmsg(16);"
    "sendmsg(MSG_GS_DONE, GS_OP_NOP, 0);sendmsg(MSG_SYSMSG, SYSMSG_OP_REG_RD);"
    "sendmsg(MSG_SAVEWAVE, 0);sendmsg(MSG_GS, 1)",
    "gpr_idx": "gpr_idx();gpr_idx(SRC0,DST);gpr_idx(SRC1,SRC1);gpr_idx(SRC2)",
}
SELECTS = "BYTE_0 BYTE_3 WORD_1 DWORD 4"
LISTS = "[1] [0,1] [1,0] [1,1] [0,0,1] [1,1,0] [0,1,1] [0,0,0,1] [1,0,1,0] [0,2]"
VALUES = {
    **dict.fromkeys(("dst_sel", "src0_sel", "src1_sel"), SELECTS),
    **dict.fromkeys(("op_sel", "op_sel_hi", "neg_lo", "neg_hi", "neg"), LISTS),
    **dict.fromkeys(("row_shl", "row_shr", "row_ror", "row_newbcast", "row_mask", "bank_mask", "abid"), "0 1 5 15 16"),
    **dict.fromkeys(("wave_shl", "wave_shr", "wave_rol", "wave_ror", "bound_ctrl", "fi"), "0 1 1 2"),
    **dict.fromkeys(("offset0", "offset1", "bitop3"), "0 1 11 200 255 256"),
    **dict.fromkeys(("cbsz", "blgp"), "0 1 2 4 7 8"),
    "dst_unused": "UNUSED_PAD UNUSED_SEXT UNUSED_PRESERVE",
    "quad_perm": "[0,1,2,3] [3,3,1,0] [0,1,2,4] [0,1]",
    "row_bcast": "15 31 7",
    "mul": "1 2 4 3",
    "div": "1 2 4",
    "offset": COUNTS,
    "format": "22 127 128 [BUF_DATA_FORMAT_32] [BUF_NUM_FORMAT_SINT,BUF_DATA_FORMAT_8_8] [BUF_NUM_FORMAT_UINT]",
}
SWIZZLES = 'QUAD_PERM,0,3,1,2 BITMASK_PERM,"01pi0" BROADCAST,8,7 BROADCAST,8,8 SWAP,4 SWAP,3 REVERSE,8 FFT,9 ROTATE,1,5'
FLAGS = "clamp noclamp gds idxen offen lds tfe glc slc scc sc0 sc1 nt nosc1 dlc row_mirror row_half_mirror"


def _pick(rng, words):
    return rng.choice(words.split())


def _register(rng, file, dwords):
    first = rng.choice((0, 4, 8, 32, 64, rng.randrange(0, 96, 4), rng.randrange(0, 96, 4), rng.randrange(16)))
    return f"{file}{first}" if dwords == 1 else f"{file}[{first}:{first + dwords - 1}]"


def _operand(rng, kinds, dwords):
    kind = rng.choice(kinds)
    if kind == "s" and dwords in NAMED and rng.random() < 0.3:
        return _pick(rng, NAMED[dwords])
    if kind in "vas":
        return _register(rng, kind, dwords)
    return _pick(rng, {"i": INLINE, "l": NUMBERS}.get(kind, READ_ONLY))


def _wrap(rng, text, wrappers):
    spellings = {"neg": ("neg({})", "-|{}|"), "abs": ("|{}|", "abs({})"), "sext": ("sext({})",)}
    plain = rng.random() < 0.6 or not wrappers or "(" in text
    return text if plain else rng.choice(spellings[rng.choice(wrappers)]).format(text)


def _item(rng, item):
    if isinstance(item, Slot):
        text = _operand(rng, item.kinds * 2 + item.kinds[0], item.type.dwords)
        return "vcc" if item.is_vcc else _wrap(rng, text, item.wrappers)
    if isinstance(item, Modifier):
        symbolic = item.syntax in IMMEDIATES and rng.random() < 0.8
        return rng.choice(IMMEDIATES[item.syntax].split(";")) if symbolic else _pick(rng, COUNTS)
    return item


def _modifier(rng, word):
    return f"{word}:{_pick(rng, VALUES[word])}" if word in VALUES else word


def _modifiers(rng, form):
    for modifier in form.trailing:
        word = keywords(modifier)[0]
        if modifier.name in form.pinned:
            value = form.pinned[modifier.name]
            yield from [f"{word}:{value}" if modifier.width > 1 else word] * bool(value)
        elif modifier.syntax == "swizzle":
            yield f"offset:swizzle({_pick(rng, SWIZZLES)})"
        elif modifier.name == "dpp_ctrl" or (rng.random() < 0.3 and modifier.name != "nfmt"):
            yield _modifier(rng, "format" if modifier.name == "dfmt" else rng.choice(keywords(modifier)))


def _damage(rng, operands, modifiers, form):
    place = rng.randrange(len(operands)) if operands else None
    change = rng.randrange(10)
    if change < 4 and operands:
        item = form.written[place]
        dwords = item.type.dwords if isinstance(item, Slot) and change else rng.choice((1, 2, 3, 4, 8))
        operands[place] = rng.choice([_operand(rng, "vasxill", dwords)] * 9 + ["off"])
    elif change == 4 and operands:
        operands[place] = _wrap(rng, operands[place], ("neg", "abs", "sext"))
    elif change == 5 and operands:
        del operands[place]
    elif change == 6:
        rng.shuffle(modifiers)
    elif change == 7 and modifiers:
        del modifiers[rng.randrange(len(modifiers))]
    else:
        modifiers.insert(rng.randint(0, len(modifiers)), _modifier(rng, rng.choice([*VALUES, *FLAGS.split()])))


def random_line(rng, opcode, target, damaged):
    form = rng.choice(forms(opcode.name, target))
    operands, modifiers = [_item(rng, item) for item in form.written], list(_modifiers(rng, form))
    suffix = rng.choice(("", f"_{form.name}" if form.name else ""))
    if damaged:
        _damage(rng, operands, modifiers, form)
        suffix = rng.choice([suffix] * 30 + ["_e32", "_e64", "_dpp", "_sdwa"])
    return " ".join((rng.choice((opcode.name, *opcode.aliases)) + suffix, ", ".join(operands), *modifiers)).strip()


def random_lines(rng, target, rounds):
    """Each round has a plain and a damaged line for every opcode that can run."""
    runnable = [opcode for opcode in opcodes(target).values() if not opcode.refusal]
    return [
        random_line(rng, op, target, damaged) for _ in range(rounds) for op in runnable for damaged in (False, True)
    ]


def random_codes(rng, target, rounds):
    """The bytes of valid lines, with up to two bits flipped, and then cut or padded to one instruction."""
    codes = []
    for line in random_lines(rng, target, rounds):
        code = assemble_line(line, target)
        if isinstance(code, bytes):
            word = int.from_bytes(code, "little")
            for _ in range(rng.randrange(3)):
                word ^= 1 << rng.randrange(8 * len(code))
            padded = word.to_bytes(16, "little")
            try:
                codes.append(padded[: decode(padded, 0, target).size])
            except Error:
                codes.append(padded[: len(code)])
    return codes

"""The layouts of the vector ALU and the matrix cores."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from cdna_emu.isa.encoding.fields import (
    AGPR,
    ENCODINGS,
    VGPR,
    VOP3_OFFSETS,
    Field,
    Form,
    Modifier,
    Slot,
    absent,
    bits,
    deposit,
    flag,
    make_form,
    make_slot,
)
from cdna_emu.isa.encoding.opcodes import Opcode, matrix_operands, opcodes
from cdna_emu.isa.instruction import VCC
from cdna_emu.isa.matrix.catalog import FORMATS, matrix_ops
from cdna_emu.isa.targets import GFX90A, GFX942, Target

SOURCES = ("src0", "src1", "src2")
SCALES = ("scale_a", "scale_b")
SCALE_PREFIX = "v_mfma_ld_scale_b32"  # the first half of a scaled MFMA
_SDWA, _DPP = 249, 250  # in place of src0
SDWA_DWORD, SDWA_PRESERVE = 6, 2  # the defaults of a select and of dst_unused
_WIDE_SOURCES = (bits(32, 9), bits(41, 9), bits(50, 9))
_OP_SEL_HI = bits(59, 2) + bits(14, at=2)


def _sources(opcode: Opcode) -> list[str]:
    return [role for role in SOURCES if role in opcode.operands]


def _is_mask(opcode: Opcode, role: str) -> bool:
    return opcode.operands[role].type.name == "mask"


def _vcc(opcode: Opcode, role: str) -> Slot:
    return make_slot(opcode, role, "s", (), VCC)


def _result(opcode: Opcode, field: Field) -> Slot:
    kind = "s" if _is_mask(opcode, "dst") else opcode.operands["dst"].kinds or "v"
    return make_slot(opcode, "dst", kind, field, {"s": 0, "v": VGPR, "a": AGPR}[kind])


def _source(opcode: Opcode, role: str, field: Field, kinds: str) -> Slot:
    if opcode.operands[role].kinds == "a":
        return make_slot(opcode, role, "a", field, AGPR ^ VGPR)
    if _is_mask(opcode, role):
        return make_slot(opcode, role, "sx", field)
    direct = role == "src0" and "reversed" not in opcode.traits
    return make_slot(opcode, role, kinds + "d" * direct, field)


def _signs(opcode: Opcode, role: str) -> tuple[str, ...]:
    """The wrappers that change a source's sign, if it takes them."""
    return ("neg", "abs") if role in SOURCES and opcode.takes_signs(role) else ()


def _wrapper_fields(slots: list[Slot], **places: tuple[int, ...]) -> tuple[list[Modifier], tuple[Field, int]]:
    """For each wrapper, a field with the bits of the sources that take it; and the demand that the others are 0."""
    modifiers = []
    unused: Field = ()
    for name, positions in places.items():
        taking = {SOURCES.index(slot.role) for slot in slots if name in slot.wrappers}
        used: Field = ()
        for source, position in enumerate(positions):
            if source in taking:
                used += bits(position, at=source)
            else:
                unused += bits(position)
        modifiers.append(Modifier(name, used))
    return modifiers, (unused, 0)


def _short_slots(opcode: Opcode, src0: Slot | None = None, src1: Slot | None = None) -> list[Slot]:
    """The operands of the 32-bit word, with these in place of its own sources."""
    slots = []
    for role in opcode.order:
        if _is_mask(opcode, role):
            slots.append(_vcc(opcode, role))
        elif role == "dst":
            slots.append(_result(opcode, bits(17, 8)))
        elif role == "src0":
            slots.append(src0 or _source(opcode, role, bits(0, 9), "vsxil"))
        else:
            slots.append(src1 or make_slot(opcode, role, "v", bits(9, 8), VGPR))
    return slots


def _e32(opcode: Opcode, target: Target) -> Iterator[Form]:
    yield make_form(opcode, _short_slots(opcode), name="e32")


def _dpp(opcode: Opcode, target: Target) -> Iterator[Form]:
    src0 = make_slot(opcode, "src0", "v", bits(32, 8), VGPR) if opcode.operands else None
    slots = [slot._replace(wrappers=_signs(opcode, slot.role)) for slot in _short_slots(opcode, src0)]
    signs, zeros = _wrapper_fields(slots, neg=(52, 54), abs=(53, 55))
    modifiers = [
        Modifier("dpp_ctrl", bits(40, 9), "dpp_ctrl"),
        Modifier("row_mask", bits(60, 4), "hex", 15),
        Modifier("bank_mask", bits(56, 4), "hex", 15),
        Modifier("bound_ctrl", bits(51), "bound_ctrl"),
    ]
    yield make_form(opcode, slots, modifiers + signs, name="dpp", size=8, fixed=[(bits(0, 9), _DPP), zeros])


def _sdwa(opcode: Opcode, target: Target) -> Iterator[Form]:
    places = {"src0": bits(32, 8) + bits(55, at=8), "src1": bits(9, 8) + bits(63, at=8)}
    roles = [role for role in places if role in opcode.operands]
    whole = "whole" in opcode.traits
    extends = () if whole else ("sext",)
    sources = [
        make_slot(opcode, role, "vsxi", places[role], VGPR)._replace(wrappers=_signs(opcode, role) or extends)
        for role in roles
    ]
    slots = _short_slots(opcode, *sources)
    wrappers, zeros = _wrapper_fields(slots, sext=(51, 59), neg=(52, 60), abs=(53, 61))
    selects = [Modifier(f"{role}_sel", bits(48 + 8 * n, 3), "select", SDWA_DWORD) for n, role in enumerate(roles)]
    modifiers, fixed = selects + wrappers, [(bits(0, 9), _SDWA), zeros]
    if opcode.family == "VOPC":
        for explicit, result in enumerate((slots[0], _result(opcode, bits(40, 7)))):
            written = [result, *slots[1:]]
            chosen = [*fixed, (bits(47), explicit)]
            yield make_form(opcode, written, modifiers + absent("clamp", "omod"), name="sdwa", size=8, fixed=chosen)
        return
    output = [
        flag("clamp", 45),
        Modifier("omod", bits(46, 2), "omod" if opcode.operands["dst"].type.is_float else ""),
        Modifier("dst_sel", bits(40, 3), "" if whole else "select", SDWA_DWORD),
        Modifier("dst_unused", bits(43, 2), "" if whole else "unused", 0 if whole else SDWA_PRESERVE),
    ]
    yield make_form(opcode, slots, output + modifiers, name="sdwa", size=8, fixed=fixed)


def _wide_slots(opcode: Opcode) -> list[Slot]:
    slots = []
    for role in opcode.order:
        if role == "dst":
            slots.append(_result(opcode, bits(0, 8)))
        elif role == "sdst":
            slots.append(make_slot(opcode, role, "s", bits(8, 7)))
        else:
            slots.append(_source(opcode, role, _WIDE_SOURCES[SOURCES.index(role)], "vsxi"))
    return slots


def _vop3_selects(opcode: Opcode) -> list[Modifier]:
    """What the op_sel bits are for."""
    if "permlane" in opcode.traits:
        return [Modifier("bound_ctrl", bits(12), "bound_ctrl"), Modifier("fi", bits(11), "number"), *absent("op_sel")]
    if "sdst" in opcode.operands:
        return absent("op_sel")
    sources = 3 if "byte_sel" in opcode.traits else len(_sources(opcode))
    syntax = "op_sel" if opcode.traits & {"op_sel", "byte_sel"} else ""
    return [Modifier("op_sel", bits(11, 4), syntax, entries=sources + 1)]


def _vop3(opcode: Opcode) -> Form:
    carries = "sdst" in opcode.operands  # in the bits of abs and op_sel
    slots = [slot._replace(wrappers=_signs(opcode, slot.role)[: 1 if carries else 2]) for slot in _wide_slots(opcode)]
    modifiers, fixed = _vop3_selects(opcode), []
    if "bitop3" in opcode.traits:
        table = Modifier("bitop3", bits(61, 3) + bits(8, 3, at=3) + bits(59, 2, at=6), "table")
        modifiers = [table, *modifiers, *absent("neg", "abs", "clamp", "omod")]
    else:
        signs, zeros = _wrapper_fields(slots, neg=(61, 62, 63), abs=() if carries else (8, 9, 10))
        modifiers += signs
        fixed.append(zeros)
        for modifier in (flag("clamp", 15), Modifier("omod", bits(59, 2), "omod")):
            modifiers.append(modifier if modifier.name in opcode.traits else modifier._replace(syntax=""))
    number = opcode.number + VOP3_OFFSETS[opcode.family]
    return make_form(opcode, slots, modifiers, name="e64", encoding="VOP3", number=number, fixed=fixed)


def _vop3p(opcode: Opcode) -> Form:
    slots, count = _wide_slots(opcode), len(_sources(opcode))
    mix = "mix" in opcode.traits
    selects = "list" if "op_sel" in opcode.traits else ""
    signs = "list" if "neg" in opcode.traits else ""
    modifiers = [
        Modifier("op_sel", bits(11, 3), selects, entries=count),
        Modifier("op_sel_hi", _OP_SEL_HI, selects, 0 if mix else 7, entries=count),
        Modifier("neg", bits(61, 3), signs and "neg_lo", entries=count),
        Modifier("abs" if mix else "neg_hi", bits(8, 3), signs, entries=count),
        Modifier("clamp", bits(15), "flag" if "clamp" in opcode.traits else ""),
    ]
    if mix:
        slots = [slot._replace(wrappers=_signs(opcode, slot.role)) for slot in slots]
    return make_form(opcode, slots, modifiers, name="e64")


def _e64(opcode: Opcode, target: Target) -> Iterator[Form]:
    if "scale_a" in opcode.operands:
        yield from _scaled_matrix(opcode, target)
    elif opcode.family == "MAI":
        yield from _matrix(opcode, target)
    else:
        yield _vop3p(opcode) if opcode.family == "VOP3P" else _vop3(opcode)


def _matrix_slots(opcode: Opcode, target: Target, start: int) -> list[Slot]:
    """One bit chooses the file of both C and D; gfx908 has no choice."""
    choice = target.generation >= GFX90A.generation
    files, agpr = ("va", bits(start + 15, at=9)) if choice else ("a", ())
    result = make_slot(opcode, "dst", files, bits(start, 8) + agpr, VGPR if choice else AGPR)
    a, b = (
        make_slot(opcode, role, "va", bits(start + 32 + 9 * n, 9) + bits(start + 59 + n, at=9))
        for n, role in enumerate(SOURCES[:2])
    )
    if "sparse" in opcode.traits:
        return [result, a, b, make_slot(opcode, "src2", "v", bits(start + 50, 9))]
    kinds = files + "i" * choice
    return [result, a, b, make_slot(opcode, "src2", kinds, bits(start + 50, 9) + agpr, 0 if choice else AGPR ^ VGPR)]


def _matrix_modifiers(opcode: Opcode, target: Target, start: int) -> list[Modifier]:
    if "neg" in opcode.traits and target.generation >= GFX942.generation:
        blgp = "neg"
    else:
        blgp = "" if "sparse" in opcode.traits else "number"
    return [
        Modifier("cbsz", bits(start + 8, 3), "number"),
        Modifier("abid", ()) if "formats" in opcode.traits else Modifier("abid", bits(11, 4), "number"),
        Modifier("blgp", bits(start + 61, 3), blgp, entries=3),
    ]


def _by_format(opcode: Opcode, target: Target) -> Iterator[tuple[Opcode, dict[str, int]]]:
    """The opcode with its inputs sized for each pair of formats, and the modifiers that choose the pair."""
    if "formats" not in opcode.traits:
        yield opcode, {}
        return
    for cbsz, blgp in product(range(len(FORMATS)), repeat=2):
        op = matrix_ops(target)[opcode.name].with_formats(cbsz, blgp)
        yield opcode._replace(operands=matrix_operands(op)), {"cbsz": cbsz, "blgp": blgp}


def _matrix(opcode: Opcode, target: Target) -> Iterator[Form]:
    modifiers = _matrix_modifiers(opcode, target, 0)
    for sized, pinned in _by_format(opcode, target):
        yield make_form(opcode, _matrix_slots(sized, target, 0), modifiers, name="e64", encoding="VOP3P", pinned=pinned)


def _scaled_matrix(opcode: Opcode, target: Target) -> Iterator[Form]:
    """Two instructions in one: the prefix that loads the scales, then the plain form with abid:1."""
    start, layout = 64, ENCODINGS["VOP3P"]
    scales = [make_slot(opcode, role, "vi", _WIDE_SOURCES[n]) for n, role in enumerate(SCALES)]
    modifiers = [
        Modifier("op_sel", bits(11, 2), "list", entries=3),
        Modifier("op_sel_hi", bits(59, 2), "always", entries=3),
        *_matrix_modifiers(opcode, target, start),
    ]
    second = layout.match | deposit(layout.opcode, opcode.number)
    for sized, pinned in _by_format(opcode, target):
        yield make_form(
            opcode,
            _matrix_slots(sized, target, start) + scales,
            modifiers,
            name="e64",
            encoding="VOP3P",
            number=opcodes(target)[SCALE_PREFIX].number,
            size=16,
            fixed=[(bits(start + 16, 16), second >> 16), (bits(start + 11), 1)],
            pinned=pinned,
        )


def vector_forms(opcode: Opcode, target: Target) -> Iterator[Form]:
    builders = {"e32": _e32, "e64": _e64, "dpp": _dpp, "sdwa": _sdwa}
    for name in opcode.forms:
        yield from builders[name](opcode, target)

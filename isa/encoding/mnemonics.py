"""Finds the layouts that a mnemonic may mean, or says why there are none."""

from __future__ import annotations

import re

from cdna_emu.isa.encoding.fields import Form
from cdna_emu.isa.encoding.forms import forms
from cdna_emu.isa.encoding.opcodes import Opcode, spellings
from cdna_emu.isa.encoding.operands import FORM_NAMES
from cdna_emu.isa.encoding.reading import either
from cdna_emu.isa.errors import AssemblyError, did_you_mean
from cdna_emu.isa.targets import TARGETS, Target

_SIZES = {"b32": "dword", "b64": "dwordx2", "b96": "dwordx3", "b128": "dwordx4", "b256": "dwordx8", "b512": "dwordx16"}
_SIZES |= {"u8": "ubyte", "i8": "sbyte", "u16": "ushort", "i16": "sshort", "b8": "byte", "b16": "short"}
# How RDNA renamed instructions, backwards. These serve messages only.
_RDNA_RENAMES = (
    *((rf"(load|store)_{rdna}$", rf"\1_{cdna}") for rdna, cdna in _SIZES.items()),
    (r"^ds_load(.*)_2addr_stride64", r"ds_read2st64\1"),
    (r"^ds_store(.*)_2addr_stride64", r"ds_write2st64\1"),
    (r"^ds_load_2addr", "ds_read2"),
    (r"^ds_store_2addr", "ds_write2"),
    (r"^ds_load", "ds_read"),
    (r"^ds_store", "ds_write"),
    (r"(atomic_[a-z]+)_[bu]32$", r"\1"),
    (r"(atomic_[a-z]+)_[bu]64$", r"\1_x2"),
    (r"_nc_", "_"),
    (r"^v_add_co_ci", "v_addc_co"),
    (r"^v_sub(rev)?_co_ci", r"v_subb\1_co"),
    (r"_(and|or)_not1", r"_\1n2"),
    (r"^s_(waitcnt_\w+|wait_(load|store|ds|km)cnt)$", "s_waitcnt"),
    (r"^s_barrier_(signal|wait)$", "s_barrier"),
    (r"saveexec_b32$", "saveexec_b64"),
)
_RDNA_ONLY = r"v_(wmma|swmmac|dual|permlanex?16_b32)|s_(clause|delay_alu|code_end|wait_alu)|buffer_gl[01]_inv"


def why_unknown(name: str, target: Target) -> str:
    known = spellings(target)
    if others := [other for other in TARGETS.values() if name in spellings(other)]:
        theirs = spellings(others[0])[name]
        twin = next((alias for alias in theirs.aliases if _same(known.get(alias), theirs)), None)
        hint = f", which calls it {twin}" if twin else ""
        return f"{name} needs {either([other.name for other in others])}, and the target is {target}{hint}"
    renamed = (re.sub(pattern, replacement, name) for pattern, replacement in _RDNA_RENAMES)
    if twin := next((other for other in renamed if other in known), None):
        return f"{name} is an RDNA name; here it is {twin}"
    if re.match(_RDNA_ONLY, name):
        return f"{name} is an RDNA instruction, which CDNA does not have"
    return f"there is no instruction {name}{did_you_mean(name, known)}"


def _same(one: Opcode | None, other: Opcode) -> bool:
    return one is not None and one.operands == other.operands


def find_forms(mnemonic: str, target: Target) -> tuple[Form, ...]:
    stem, _, suffix = mnemonic.rpartition("_")
    if suffix not in FORM_NAMES:
        stem, suffix = mnemonic, ""
    opcode = spellings(target).get(stem)
    if opcode is None:
        raise AssemblyError(why_unknown(stem, target))
    if "opaque" in opcode.traits:
        raise AssemblyError(f"{stem} is not supported: {opcode.refusal}")
    found = forms(opcode.name, target)
    # LLVM lets _e32 pass on an opcode that it does not count among the 64-bit vector ones.
    suffixes = opcode.forms if opcode.forms and "lane_select" not in opcode.traits else ()
    if not suffix or (suffix == "e32" and not suffixes):
        return found
    if suffix not in suffixes:
        hint = f"; it has _{', _'.join(suffixes)}" if suffixes else ""
        raise AssemblyError(f"{stem} has no _{suffix} form on {target}{hint}")
    return tuple(form for form in found if form.name == suffix)

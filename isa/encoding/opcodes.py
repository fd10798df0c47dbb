"""Each target's opcodes, with their operands and traits.

An opcode's traits say which modifiers and rules it has beyond those of its family:

| Trait | Meaning |
|---|---|
| `clamp`, `omod`, `op_sel`, `neg`, `bitop3` | takes these modifiers (`neg` is `neg_lo` and `neg_hi`) |
| `byte_sel` | `op_sel` has a place for a third source that is not there; it and the last pick the result's byte |
| `negatable`, `plain` | sources take `neg` and `abs` though they are no floats, or do not though they are |
| `accumulates` | `dst` is read too |
| `reads_vcc` | VCC is read though the text does not show it |
| `lane_select` | M0 as the lane does not use up the one scalar source |
| `unaligned` | `dst` may start at an odd register |
| `reversed` | the operands of the operation are swapped, so the first cannot be `lds_direct` |
| `mix` | `op_sel_hi` chooses between f32 and f16 for each source |
| `whole` | its SDWA form always writes the whole result |
| `permlane` | takes `fi` and `bound_ctrl` |
| `atomic` | has `dst` only with `sc0` |
| `lds` | moves data to or from LDS: on request if it has a `dst`, otherwise always |
| `scoped` | a cache operation that takes `sc0` and `sc1` |
| `pair`, `swizzle`, `gds`, `local` | has two offsets; its offset is a lane pattern; needs `gds`; never takes `gds` |
| `sparse`, `formats` | a matrix opcode whose `src2` is an index; whose `cbsz` and `blgp` give the input types |
| `opaque` | is only recognised, and its operands are unknown |
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from cdna_emu.isa.encoding.table import Row, rows
from cdna_emu.isa.encoding.values import ValueType, value_type
from cdna_emu.isa.matrix.catalog import MatrixOp, matrix_ops
from cdna_emu.isa.targets import GFX90A, LANES, Target

VECTOR_ALU = frozenset(("VOP1", "VOP2", "VOPC", "VOP3", "VOP3P", "MAI"))
_MEMORY = frozenset(("SMEM", "DS", "MUBUF", "MTBUF", "FLAT", "GLOBAL", "SCRATCH"))
_BUFFER = "addr=u32 base=b128 soffset=u32"
# What the word `memory` stands for. SBUFFER is SMEM with a descriptor in place of the address.
_ADDRESSING = {
    "SMEM": "base=u64 soffset=u32",
    "SBUFFER": "base=b128 soffset=u32",
    "MUBUF": _BUFFER,
    "MTBUF": _BUFFER,
    "FLAT": "addr=u64",
    "GLOBAL": "addr=u64 base=u64",
    "SCRATCH": "addr=u32 base=u32",
}
_REFUSALS = {
    "image": "it is an image instruction, and needs the texture units that graphics use",
    "export": "it exports to the graphics pipeline",
    "interpolation": "it interpolates the attributes of a pixel shader",
    "graphics": "it belongs to the graphics pipeline",
    "gds": "it works on the global data share (GDS), which is not emulated",
    "debugger": "it talks to a hardware debugger or profiler",
    "trap-handler": "it belongs in a trap handler",
}


class Parameter(NamedTuple):
    type: ValueType
    kinds: str = ""  # if not empty, the only kinds of operand allowed, in the letters of fields.KINDS


class Opcode(NamedTuple):
    name: str
    family: str
    number: int  # within the family
    forms: tuple[str, ...]  # of e32, e64, dpp and sdwa; empty outside the vector ALU
    operands: Mapping[str, Parameter]  # by role. The size of `addr` and of f8f6f4 inputs depends on the instruction
    immediates: Mapping[str, str]  # fields that are written like operands, each with its syntax
    order: tuple[str, ...]  # the names of both, as the table gives them
    traits: frozenset[str]
    aliases: tuple[str, ...] = ()
    category: str = ""  # image, export, interpolation, graphics, gds, debugger or trap-handler; empty for compute

    @property
    def refusal(self) -> str:
        """Why it cannot run, as a clause. Empty for a compute instruction."""
        return _REFUSALS.get(self.category, "")

    def takes_signs(self, role: str) -> bool:
        """Whether a source of the vector ALU can have `neg` and `abs`."""
        kind = self.operands[role].type
        return (kind.is_float and "plain" not in self.traits) or ("negatable" in self.traits and kind.name != "mask")


def _default_forms(family: str, operands: Mapping[str, Parameter], traits: set[str], target: Target) -> tuple[str, ...]:
    if family == "VINTRP":
        return ("e32", "e64")
    if family not in ("VOP1", "VOP2", "VOPC"):
        return ("e64",) if family in VECTOR_ALU else ()
    wide = {role for role, (kind, _) in operands.items() if kind.dwords > 1 and kind.name != "mask"}
    dpp = family != "VOPC" and ("src0" not in wide or target.generation >= GFX90A.generation)
    sdwa = not wide and "accumulates" not in traits
    return ("e32", "e64") + ("dpp",) * dpp + ("sdwa",) * sdwa


def _is_type(word: str) -> bool:
    return word == "mask" or (word[-1].isdigit() and word != "bitop3") or ":" in word


def _table_opcode(row: Row, target: Target) -> Opcode:
    words = row.words.replace("memory", _ADDRESSING.get(row.family, "")).split()
    family = "SMEM" if row.family == "SBUFFER" else row.family
    operands: dict[str, Parameter] = {}
    settings: dict[str, str] = {}
    order, traits = [], set()
    roles = iter(("dst", "sdst"))
    for word in words:
        role, _, value = word.rpartition("=")
        if word == "<-":
            roles = iter(("data0", "data1") if family in _MEMORY else ("src0", "src1", "src2"))
        elif role in ("no", "forms", "simm16", "probe"):
            settings[role] = value
            order.append(role)
        elif _is_type(value):
            name, _, kinds = value.partition(":")
            order.append(role or next(roles))
            operands[order[-1]] = Parameter(value_type(name), kinds)
        else:
            traits.add(word)
    category, listed = settings.pop("no", ""), settings.pop("forms", "")
    forms = tuple(listed.split(",")) if listed else _default_forms(family, operands, traits, target)
    written = tuple(name for name in order if name in operands or name in settings)
    return Opcode(
        row.name, family, row.number, forms, operands, settings, written, frozenset(traits), row.aliases, category
    )


def matrix_operands(op: MatrixOp) -> dict[str, Parameter]:
    def vector(element: str, bits: int, registers: int) -> Parameter:
        count = registers * 32 // bits
        return Parameter(value_type(f"{element}x{count}" if count > 1 else element))

    result = Parameter(value_type(f"{op.d_type.short}x{op.blocks * op.m * op.n // LANES}".removesuffix("x1")))
    operands = {
        "dst": result,
        "src0": vector(op.a_type.short, op.a_type.bits, op.a_regs),
        "src1": vector(op.b_type.short, op.b_type.bits, op.b_regs),
        "src2": Parameter(value_type("b32"), "v") if op.sparse else result,
    }
    if op.scaled:
        operands["scale_a"] = operands["scale_b"] = Parameter(value_type("b32"))
    return operands


def _matrix_opcode(op: MatrixOp) -> Opcode:
    has = {"sparse": op.sparse, "formats": op.blgp == "format", "neg": op.blgp == "neg"}
    traits = frozenset(trait for trait, present in has.items() if present)
    operands = matrix_operands(op)
    return Opcode(op.name, "MAI", op.opcode, ("e64",), operands, {}, tuple(operands), traits, op.aliases)


@cache
def _opcode(row: Row, target: Target) -> Opcode:
    return _matrix_opcode(matrix_ops(target)[row.name]) if row.family == "MAI" else _table_opcode(row, target)


class _Opcodes(Mapping[str, Opcode]):
    """Reads a row when it is first asked for."""

    def __init__(self, by_name: Mapping[str, Row], target: Target) -> None:
        self._rows = by_name
        self._target = target

    def __getitem__(self, name: str) -> Opcode:
        return _opcode(self._rows[name], self._target)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


@cache
def opcodes(target: Target) -> Mapping[str, Opcode]:
    """A target's opcodes by the names that LLVM prints."""
    return _Opcodes(rows(target), target)


@cache
def spellings(target: Target) -> Mapping[str, Opcode]:
    """A target's opcodes by their names and their aliases."""
    aliases = {alias: row for row in rows(target).values() for alias in row.aliases}
    return _Opcodes({**aliases, **rows(target)}, target)

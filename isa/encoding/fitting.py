"""Tries a statement against each layout of its opcode, and notes how far each one gets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from cdna_emu.isa.assembler.syntax import Array, Encoded, Name, Named, Node, Number, RegisterRange, Statement
from cdna_emu.isa.encoding.codec import pack
from cdna_emu.isa.encoding.fields import OFF, Form, Modifier, Slot
from cdna_emu.isa.encoding.mnemonics import find_forms
from cdna_emu.isa.encoding.modifiers import SYNTAXES, keyword_of, keywords
from cdna_emu.isa.encoding.operands import Filling
from cdna_emu.isa.encoding.reading import Context, refuse
from cdna_emu.isa.encoding.rules import check_rules
from cdna_emu.isa.encoding.symbolic import read_format
from cdna_emu.isa.errors import AssemblyError
from cdna_emu.isa.targets import Target

_CACHE_POLICY = (("sc0", "glc"), ("nt", "slc"), ("sc1", "scc"))  # from gfx942 on, and before
OTHER_SPELLING = dict(_CACHE_POLICY) | {old: new for new, old in _CACHE_POLICY}
_FLAGS = ("clamp", "gds", "idxen", "offen", "lds", "tfe", "dlc", *OTHER_SPELLING)
_BARE_WORDS = frozenset((*_FLAGS, *(f"no{flag}" for flag in _FLAGS), "row_mirror", "row_half_mirror"))
_FORMAT_WORDS = ("dfmt", "nfmt")  # an older spelling puts them before soffset

# How far a layout got. Each keyword and operand that fits adds one.
KEYWORDS, VALUES, PINNED, COUNT, OFFS, OPERANDS = range(0, 600, 100)

_Vocabulary = Mapping[str, tuple[Modifier, int]]  # by keyword, the field and its place in the order
_Written = tuple[Slot | Modifier | str, ...]


class Candidate(NamedTuple):
    form: Form
    vocabulary: _Vocabulary
    shapes: Mapping[int, _Written]  # the operands, by how many are written


class Line(NamedTuple):
    statement: Statement
    operands: Sequence[Node]
    modifiers: Sequence[Name | Named]
    context: Context


class Miss(Exception):
    def __init__(self, progress: int, error: AssemblyError | None = None) -> None:
        self.progress = progress
        self.error = error  # None if it is left to the matcher, since most misses are never shown


_OTHER_LAYOUT = Miss(PINNED)


@cache
def _vocabulary(modifiers: tuple[Modifier, ...]) -> _Vocabulary:
    """Cache-policy bits may come in any order among themselves, and so may the two formats."""
    groups = [("policy" if item.name in OTHER_SPELLING else item.syntax == "format" or item.name) for item in modifiers]
    pairs = zip(modifiers, groups, strict=True)
    return {word: (modifier, groups.index(group)) for modifier, group in pairs for word in keywords(modifier)}


def _is_optional(item: Slot | Modifier | str, form: Form) -> bool:
    if isinstance(item, Slot):
        return item.is_vcc and form.name == "e32"
    return isinstance(item, Modifier) and item.syntax in ("optional", "address", "index")


def _candidate(form: Form) -> Candidate:
    needed = tuple(item for item in form.written if not _is_optional(item, form))
    shapes = {len(needed): needed} if len(needed) == len(form.written) - 1 else {}
    return Candidate(form, _vocabulary(form.trailing), shapes | {len(form.written): form.written})


@lru_cache(maxsize=1 << 13)
def _candidates(mnemonic: str, target: Target) -> tuple[tuple[Candidate, ...], int]:
    """The layouts to try, and the fewest operands that any has."""
    found = tuple(map(_candidate, find_forms(mnemonic, target)))
    return found, min(count for candidate in found for count in candidate.shapes)


def _split(statement: Statement, form: Form, fewest: int, context: Context) -> Line:
    """Parts operands from modifiers. Where an operand must stand, a word such as `lds` is a symbol."""
    operands: list[Node] = []
    modifiers: list[Name | Named] = []
    for node in statement.operands:
        if isinstance(node, Named) and node.name == "format" and "dfmt" in form.modifiers:
            values = zip(_FORMAT_WORDS, read_format(node.value, context), strict=True)
            modifiers += [Named(word, Number(value, node.column), node.column) for word, value in values]
        elif isinstance(node, Named) or (
            isinstance(node, Name) and len(operands) >= fewest and _is_flag(node, operands, form)
        ):
            modifiers.append(node)
        elif modifiers and keyword_of(modifiers[-1]) not in _FORMAT_WORDS:
            if not isinstance(node, Name):
                refuse(f"operands come before modifiers such as {keyword_of(modifiers[-1])}", node)
            modifiers.append(node)
        else:
            operands.append(node)
    if len(operands) > 1 and form.opcode.immediates.get("simm16") == "waitcnt":
        operands = [Array(tuple(operands), operands[0].column)]
    return Line(statement, operands, modifiers, context)


def _is_flag(node: Name, before: Sequence[Node], form: Form) -> bool:
    if node.text != "scc":
        return node.text in _BARE_WORDS and not node.variant
    # It is a register too, and may follow a buffer's descriptor as its soffset.
    last = before[-1] if before else None
    after_range = isinstance(last, Array) or (isinstance(last, RegisterRange) and last.first is not last.last)
    return "sc1" in form.modifiers and not (after_range and "soffset" in form.opcode.operands)


def read_modifiers(candidate: Candidate, line: Line) -> dict[str, int]:
    vocabulary = candidate.vocabulary
    for n, node in enumerate(line.modifiers):
        if keyword_of(node) not in vocabulary:
            raise Miss(KEYWORDS + n)
    values: dict[str, int] = {}
    last_place, last_word = 0, ""
    try:
        for node in line.modifiers:
            word = keyword_of(node)
            modifier, place = vocabulary[word]
            if modifier.name in values:
                refuse(f"{word} sets a field that is set already", node)
            if place < last_place:
                refuse(f"{word} must come before {last_word}", node)
            values[modifier.name] = SYNTAXES[modifier.syntax].read(modifier, node, line.context)
            last_place, last_word = place, word
    except AssemblyError as error:
        raise Miss(VALUES, error) from None
    if candidate.form.name == "dpp" and "dpp_ctrl" not in values:
        raise Miss(KEYWORDS + len(values))
    return values


def is_off(node: Node) -> bool:
    return isinstance(node, Name) and node.text == OFF


def fill(candidate: Candidate, line: Line, values: dict[str, int]) -> Encoded:
    form = candidate.form
    written = candidate.shapes.get(len(line.operands))
    if written is None:
        raise Miss(COUNT)
    pairs = list(zip(written, line.operands, strict=True))
    if "addr" in form.opcode.operands and any((item is OFF) != is_off(node) for item, node in pairs):
        raise Miss(OFFS)
    filling = Filling(form, line.context, dict(values))
    progress = OPERANDS
    try:
        for item, node in pairs:
            if isinstance(item, Slot):
                filling.read_operand(item, node)
            elif isinstance(item, Modifier):
                filling.read_immediate(item, node)
            progress += 1
        for slot in form.slots:  # VCC that is left out, and an atomic's result
            if slot.role not in filling.codes:
                filling.codes[slot.role] = filling.codes["data0"] if slot.field else slot.flip
        check_rules(filling)
    except AssemblyError as error:
        raise Miss(progress, error) from None
    return Encoded(pack(form, filling.codes, filling.values, filling.literal), filling.fixups)


def try_layouts(statement: Statement, context: Context) -> Encoded | tuple[Line, list[tuple[Miss, Candidate]]]:
    """The bytes from the first layout that fits, or else how each one missed."""
    candidates, fewest = _candidates(statement.mnemonic, context.target)
    line = _split(statement, candidates[0].form, fewest, context)
    misses, vocabulary, values = [], None, {}
    for candidate in candidates:
        try:
            if candidate.vocabulary is not vocabulary:
                values, vocabulary = read_modifiers(candidate, line), candidate.vocabulary
            for name, value in candidate.form.pinned.items():
                if values.get(name, 0) != value:
                    misses.append((_OTHER_LAYOUT, candidate))
                    break
            else:
                return fill(candidate, line, values)
        except Miss as miss:
            misses.append((miss.with_traceback(None), candidate))
    return line, misses

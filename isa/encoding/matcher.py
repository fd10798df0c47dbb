"""From a parsed statement to bytes, or to the reason why no layout of its opcode fits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from cdna_emu.isa.assembler.syntax import Encoded, Evaluate, Name, Named, Node, Statement
from cdna_emu.isa.encoding.fields import OFF, Form, Modifier, Slot
from cdna_emu.isa.encoding.fitting import (
    COUNT,
    OFFS,
    OTHER_SPELLING,
    PINNED,
    Candidate,
    Line,
    Miss,
    fill,
    is_off,
    read_modifiers,
    try_layouts,
)
from cdna_emu.isa.encoding.lane_patterns import DPP_KEYWORDS
from cdna_emu.isa.encoding.modifiers import keyword_of, spelling
from cdna_emu.isa.encoding.operands import FORM_NAMES, ROLE_NAMES
from cdna_emu.isa.encoding.reading import Context, either
from cdna_emu.isa.errors import AssemblyError, did_you_mean
from cdna_emu.isa.targets import TARGETS, Target

_RDNA_WORDS = frozenset(("row_xmask", "row_share", "dpp8", "dlc", "scope", "th"))


def encode_statement(statement: Statement, target: Target, evaluate: Evaluate) -> Encoded:
    """The bytes of an instruction, as LLVM's assembler would choose them."""
    try:
        result = try_layouts(statement, Context(target, evaluate))
    except AssemblyError as error:
        error.column = error.column or statement.column
        raise
    if isinstance(result, Encoded):
        return result
    raise _explain(*result)


def _explain(line: Line, misses: list[tuple[Miss, Candidate]]) -> AssemblyError:
    miss, candidate = max(misses, key=lambda pair: (pair[0].progress, _freedom(pair[1].form)))
    candidates = [candidate for _, candidate in misses]
    error = miss.error
    if changes := list(_other_modifiers(line, misses)):
        fewest = min(map(len, changes))
        options = dict.fromkeys(" and ".join(change) for change in changes if len(change) == fewest)
        advice = f"{line.statement.mnemonic} takes these operands only {either(list(options))}"
        if error is None:
            error = _at(line.statement, advice)
        else:
            error.notes.append(advice)
    if error is None:
        error = _wrong_shape(line, candidate, miss) if miss.progress >= PINNED else _wrong_keyword(line, candidates)
    later = [target for target in TARGETS.values() if target.generation > line.context.target.generation]
    if others := [target.name for target in later if _fits_target(line, target)]:
        error.notes.append(f"this line needs {either(others)}, and the target is {line.context.target}")
    return error


def _freedom(form: Form) -> tuple[bool, bool]:
    """Of the layouts that got equally far, the one that takes the most has the real complaint."""
    return form.name == "e64", not any(slot.is_vcc for slot in form.slots)


def _at(place: Node | Statement, message: str) -> AssemblyError:
    return AssemblyError(message, column=place.column)


def _fits_target(line: Line, target: Target) -> bool:
    try:
        return isinstance(try_layouts(line.statement, line.context._replace(target=target)), Encoded)
    except AssemblyError:
        return False


def _other_modifiers(line: Line, misses: list[tuple[Miss, Candidate]]) -> Iterator[list[str]]:
    """The changes to the modifiers with which the operands would fit."""
    for miss, candidate in misses:
        if miss.progress == PINNED:
            with suppress(Miss):
                given, form = read_modifiers(candidate, line), candidate.form
                fill(candidate, line, given)
                changed = [(form.modifiers[name], to) for name, to in form.pinned.items() if given.get(name, 0) != to]
                yield [_setting(modifier, value) for modifier, value in changed]


def _setting(modifier: Modifier, value: int) -> str:
    word = spelling(modifier)
    if modifier.width > 1:
        return f"with {word}:{value}"
    return f"with {word}" if value else f"without {word}"


def _label(item: Slot | Modifier | str) -> str:
    if isinstance(item, Slot):
        return "vcc" if item.is_vcc else item.role
    return item.name if isinstance(item, Modifier) else item


def _wrong_shape(line: Line, candidate: Candidate, miss: Miss) -> AssemblyError:
    name, written = line.statement.mnemonic, candidate.form.written
    if miss.progress == OFFS:
        item, node = next(
            pair for pair in zip(written, line.operands, strict=True) if (pair[0] is OFF) != is_off(pair[1])
        )
        role = _label(item)
        return _at(node, "expected off here" if item is OFF else f"{ROLE_NAMES.get(role, role)} cannot be off here")
    if miss.progress != COUNT:
        return _at(line.statement, f"{name} does not take these modifiers together")
    extra = line.operands[len(written) :]
    if extra and isinstance(extra[0], Name) and (hint := did_you_mean(extra[0].text.lower(), candidate.vocabulary)):
        return _at(extra[0], f"{name} has no modifier {extra[0].text}{hint}")
    usage = f"{len(written)} operand{'s' * (len(written) > 1)} ({', '.join(map(_label, written))})"
    message = f"{name} takes {usage if written else 'no operands'}, and this has {len(line.operands)}"
    return _at(extra[0] if extra else line.statement, message)


def _wrong_keyword(line: Line, candidates: list[Candidate]) -> AssemblyError:
    name = line.statement.mnemonic
    known = {word for candidate in candidates for word in candidate.vocabulary}
    for node in line.modifiers:
        if keyword_of(node) not in known:
            return _at(node, _unknown_keyword(node, known, line, candidates[0]))
    words = [keyword_of(node) for node in line.modifiers]
    if any(candidate.vocabulary.keys() >= set(words) for candidate in candidates):
        return _at(line.statement, "the DPP form needs a lane control, such as row_shr:1 or quad_perm:[1,0,3,2]")
    return _at(line.modifiers[-1], f"no form of {name} takes {' together with '.join(words)}")


def _unknown_keyword(node: Name | Named, known: set[str], line: Line, candidate: Candidate) -> str:
    word, name, opcode = keyword_of(node), line.statement.mnemonic, candidate.form.opcode
    if word in _RDNA_WORDS:
        return f"{word} belongs to RDNA; CDNA does not have it"
    if OTHER_SPELLING.get(word) in known:
        return f"{name} has no {word} on {line.context.target}; that bit is called {OTHER_SPELLING[word]}"
    if word in DPP_KEYWORDS and opcode.forms and "dpp" not in opcode.forms:
        return f"{opcode.name} has no DPP form; move the lanes first with v_mov_b32_dpp"
    if name.endswith(f"_{candidate.form.name}") and len(opcode.forms) > 1:
        name = f"{FORM_NAMES[candidate.form.name]} of {opcode.name}"
    return f"{name} has no modifier {word}{did_you_mean(word.lower(), known)}"

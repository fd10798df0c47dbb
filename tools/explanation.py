"""What `explain` says of an instruction, read from the encoding tables and from its definition."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from types import FunctionType
from typing import NamedTuple

from cdna_emu.isa.encoding.fields import Form, Modifier, Slot
from cdna_emu.isa.encoding.forms import forms
from cdna_emu.isa.encoding.mnemonics import why_unknown
from cdna_emu.isa.encoding.modifiers import SYNTAXES, keywords, spelling
from cdna_emu.isa.encoding.opcodes import Opcode, spellings
from cdna_emu.isa.encoding.operands import FORM_NAMES
from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.matrix.arithmetic import arithmetic_of
from cdna_emu.isa.matrix.catalog import matrix_ops
from cdna_emu.isa.semantics.registry import find_definition
from cdna_emu.isa.targets import DEFAULT_TARGET, TARGETS, Target, find_target

_LONGEST_HELPER = 15  # lines
_KINDS = {"v": "VGPR", "a": "AGPR", "s": "SGPR", "i": "inline constant", "l": "literal"}


class Operand(NamedTuple):
    role: str
    type: str
    takes: str


class Encoding(NamedTuple):
    name: str  # e32, e64, dpp, sdwa or nothing
    size: int
    syntaxes: list[str]
    operands: list[Operand]
    modifiers: list[str]


class Excerpt(NamedTuple):
    place: str
    code: str
    bindings: list[str]  # what the function's free variables stand for in this instruction


class Explanation(NamedTuple):
    opcode: Opcode
    target: Target
    targets: dict[str, str]  # each that has the instruction, with its name there
    encodings: list[Encoding]
    accuracy: str
    definition: list[Excerpt]


def explain(mnemonic: str, target_name: str | None = None) -> Explanation:
    """Without a target, it is the default one if that has the instruction, else the latest that does."""
    name = (mnemonic.lower().split() or [""])[0]
    stem, _, suffix = name.rpartition("_")
    name = stem if suffix in FORM_NAMES else name
    having = {target: spellings(target)[name] for target in TARGETS.values() if name in spellings(target)}
    if not having and target_name is None:
        _refuse_unknown(name)
    target = find_target(target_name or (DEFAULT_TARGET if DEFAULT_TARGET in having else [*having][-1]))
    if target not in having:
        raise Error(why_unknown(name, target))
    opcode = having[target]
    names = {opcode.name, *opcode.aliases}
    targets = {
        other.name: spellings(other)[known].name
        for other in TARGETS.values()
        for known in sorted(names)
        if known in spellings(other)
    }
    layouts = () if "opaque" in opcode.traits else forms(opcode.name, target)
    encodings = [
        _encoding([form for form in layouts if form.name == each]) for each in _unique(f.name for f in layouts)
    ]
    definition = None if opcode.category else find_definition(opcode.name, opcode.family)
    if definition is None:
        return Explanation(opcode, target, targets, encodings, "", [])
    source = arithmetic_of(matrix_ops(target)[opcode.name]) if opcode.family == "MAI" else definition.source
    return Explanation(opcode, target, targets, encodings, definition.accuracy_on(target), _excerpts(source))


def _refuse_unknown(name: str) -> None:
    known = {each for target in TARGETS.values() for each in spellings(target)}
    if name and (longer := sorted(each for each in known if each.startswith(name))):
        raise Error(f"there is no instruction {name}; these begin with it:\n{textwrap.fill(' '.join(longer), 80)}")
    reason = why_unknown(name, DEFAULT_TARGET)
    raise Error(reason if "RDNA" in reason else f"there is no instruction {name}{did_you_mean(name, known)}")


def _unique(words: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(words))


def _encoding(layouts: Sequence[Form]) -> Encoding:
    slots = [slot for form in sorted(layouts, key=lambda form: -len(form.slots)) for slot in form.slots]
    operands = [_operand([slot for slot in slots if slot.role == role]) for role in _unique(s.role for s in slots)]
    modifiers = _unique(text for form in layouts for modifier in form.trailing for text in _modifier_texts(modifier))
    return Encoding(layouts[0].name, layouts[0].size, _unique(map(_syntax, layouts)), operands, modifiers)


def _syntax(form: Form) -> str:
    mnemonic = form.opcode.name + f"_{form.name}" * (len(form.opcode.forms) > 1)
    words = (
        item if isinstance(item, str) else item.role if isinstance(item, Slot) else item.name for item in form.written
    )
    return f"{mnemonic} {', '.join(words)}".strip()


def _operand(slots: Sequence[Slot]) -> Operand:
    kinds = [name for letter, name in _KINDS.items() if any(letter in each.kinds and not each.is_vcc for each in slots)]
    takes = ", ".join(kinds or ["vcc"])
    if wrappers := _unique(wrapper for slot in slots for wrapper in slot.wrappers):
        takes += f"; with {', '.join(wrappers)}"
    return Operand(slots[0].role, " or ".join(_unique(slot.type.name for slot in slots)), takes)


def _modifier_texts(modifier: Modifier) -> list[str]:
    if modifier.syntax in ("omod", "dpp_ctrl"):
        return list(keywords(modifier))
    if modifier.syntax == "format":
        return ["format:[...]"]
    if SYNTAXES[modifier.syntax].show is None:
        return [spelling(modifier)]
    return [f"{spelling(modifier)}:{'[...]' if modifier.entries and modifier.syntax != 'number' else 'N'}"]


def _excerpts(source: object) -> list[Excerpt]:
    """The defining function, the functions that were passed to it, and the short helpers beside it that it calls."""
    function = _function(source)
    if function is None:
        return []
    variables = inspect.getclosurevars(function)
    passed = [_function(value) for value in variables.nonlocals.values()]
    called = [_function(value) for value in variables.globals.values()]
    helpers = [each for each in called if each and each.__module__ == function.__module__]
    helpers = [each for each in helpers if len(inspect.getsourcelines(each)[0]) <= _LONGEST_HELPER]
    return [_excerpt(each) for each in dict.fromkeys([function, *filter(None, passed), *helpers])]


def _function(value: object) -> FunctionType | None:
    value = value.func if isinstance(value, partial) else value
    return value if isinstance(value, FunctionType) else None


def _excerpt(function: FunctionType) -> Excerpt:
    lines, first = inspect.getsourcelines(function)
    path = function.__module__.removeprefix("cdna_emu.").replace(".", "/")
    bindings = [f"{name} = {_shown(value)}" for name, value in inspect.getclosurevars(function).nonlocals.items()]
    return Excerpt(f"{path}.py:{first}", textwrap.dedent("".join(lines)).rstrip(), bindings)


def _shown(value: object) -> str:
    if isinstance(value, partial):
        given = [*map(_shown, value.args), *(f"{name}={_shown(each)}" for name, each in value.keywords.items())]
        return f"{_shown(value.func)} with {', '.join(given)}"
    return str(getattr(value, "__name__", None) or getattr(value, "name", None) or repr(value))

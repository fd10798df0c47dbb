"""Reads a source file line by line, hands each statement to the part that deals with it, and links the result."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from cdna_emu.isa.assembler.conditions import Conditions
from cdna_emu.isa.assembler.data import Data
from cdna_emu.isa.assembler.fixups import Fixups
from cdna_emu.isa.assembler.includes import Includes
from cdna_emu.isa.assembler.instructions import Instructions
from cdna_emu.isa.assembler.kernels import Kernels, TargetChanged, TargetChoice
from cdna_emu.isa.assembler.macros import Macros
from cdna_emu.isa.assembler.operators import signed64
from cdna_emu.isa.assembler.origins import Origins
from cdna_emu.isa.assembler.pasted import tidy
from cdna_emu.isa.assembler.reader import Directive, Handlers, Reader
from cdna_emu.isa.assembler.sections import Sections
from cdna_emu.isa.assembler.source import Line, split_lines, strip_comments
from cdna_emu.isa.assembler.symbols import Symbols
from cdna_emu.isa.assembler.syntax import Node, Number
from cdna_emu.isa.errors import AssemblyError, Error, did_you_mean
from cdna_emu.isa.linker import Linker, OpenSection
from cdna_emu.isa.program import Program
from cdna_emu.isa.targets import Target

_NAME = r'\s*([\w.$?@]+|"(?:\\.|[^"\\])+")\s*'
_HEAD = re.compile(_NAME + r"(:|=(?!=))?")
_ASSIGNED_NAME = re.compile(_NAME + ",")
_REGISTER_COUNTS = {".amdgcn.next_free_vgpr": "v", ".amdgcn.next_free_sgpr": "s"}
_VERSION_PARTS = ("number", "minor", "stepping")
# These matter only to a linker of several files, to a debugger or to a listing.
_WITHOUT_EFFECT = (
    *(".globl", ".global", ".local", ".hidden", ".protected", ".internal", ".extern", ".type", ".symver"),
    *(".ident", ".addrsig", ".addrsig_sym", ".cg_profile", ".loc_label", ".no_dead_strip", ".amdgpu_lds"),
    *(".amdhsa_code_object_version", ".print", ".warning", ".list", ".nolist"),
)


def assemble(
    text: str, name: str, target: Target | None, symbols: Mapping[str, int], include_dirs: Sequence[Path]
) -> Program:
    try:
        return _Assembler(name, target, include_dirs).assemble(text, symbols)
    except TargetChanged as change:
        return _Assembler(name, change.target, include_dirs).assemble(text, symbols)


class _End(Exception):
    """`.end` was reached."""


class _Assembler:
    def __init__(self, name: str, target: Target | None, include_dirs: Sequence[Path]) -> None:
        self.name = name
        self.target = TargetChoice(target)
        self.reader = Reader(name, self._process)
        self.sections = Sections()
        self.origins = Origins()
        self.symbols = Symbols(self.sections.here, self.target.get)
        self.fixups = Fixups(self.reader, self.symbols)
        self.conditions = Conditions(self.reader, self.symbols)
        self.macros = Macros(self.reader, self.symbols, self.conditions)
        self.kernels = Kernels(self.reader, self.sections, self.symbols, self.fixups, self.target)
        self.instructions = Instructions(self.reader, self.sections, self.symbols, self.fixups, self.target)
        self.handlers: Handlers = {
            **dict.fromkeys(_WITHOUT_EFFECT, lambda directive: None),
            **dict.fromkeys((".set", ".equ", ".equiv"), self._set),
            **dict.fromkeys((".error", ".err", ".abort"), _raise_users_error),
            ".weak": self._declare_weak,
            ".end": _end,
        }
        includes = Includes(self.reader, self.conditions, self.sections, self.symbols, include_dirs)
        data = Data(self.sections, self.symbols, self.fixups)
        for part in (self.sections, self.origins, self.conditions, self.macros, includes, self.kernels, data):
            self.handlers |= part.handlers()

    def assemble(self, text: str, symbols: Mapping[str, int]) -> Program:
        try:
            self._predefine(symbols)
            rows = self.reader.files[self.name] = split_lines(text)
            listing = tidy(text, rows, self.name, self.target.chosen)
            self._read(strip_comments(listing.rows, self.name))
            return self._link(listing.kernels)
        except RecursionError:
            raise self.reader.locate(Error("the expression, or the symbols in it, nest too deeply")) from None
        except Error as error:
            from cdna_emu.isa.assembler.foreign import name_the_language

            raise name_the_language(self.reader.locate(error), text) from None

    def _predefine(self, symbols: Mapping[str, int]) -> None:
        for name, file in _REGISTER_COUNTS.items():
            self.symbols.computed[name] = partial(self.instructions.next_free, file)
        for place, part in enumerate(_VERSION_PARTS):
            self.symbols.computed[f".amdgcn.gfx_generation_{part}"] = partial(self._version_digit, place)
        for name, value in symbols.items():
            if not hasattr(value, "__index__") or not -(1 << 63) <= value < 1 << 64:
                raise Error(f"the symbol {name} must be an integer of at most 64 bits, not {value!r}")
            self._assign(name, Number(signed64(int(value)), 0))

    def _version_digit(self, place: int) -> int:
        return int(self.target.get().name.removeprefix("gfx")[place], 16)

    def _read(self, lines: list[Line]) -> None:
        try:
            self.conditions.run(lines, ())
        except _End:
            self.reader.callers = ()
        self.kernels.check_closed()

    def _link(self, functions: list[str]) -> Program:
        nowhere = self.reader.line = Line(self.name, 0, "")
        linker = Linker(section for section in self.sections.by_name.values() if section.loaded)
        self.fixups.apply(linker)
        self.reader.line, self.reader.callers = nowhere, ()
        addresses = {
            name: label.anchor.start + label.number
            for name, label in self.symbols.labels.items()
            if isinstance(label.anchor, OpenSection) and label.anchor.loaded
        }
        program = linker.program(self.name, self.target.get(), addresses, self.kernels.entries, functions)
        kernels = tuple(
            replace(kernel, has_lost_descriptor=bool(functions) and not kernel.descriptor) for kernel in program.kernels
        )
        lines, files = self.instructions.lines(), self.reader.files
        return replace(program, kernels=kernels, lines=lines, files=files, ecc=self.target.ecc)

    def _process(self, code: str) -> None:
        position = 0
        while (head := _HEAD.match(code, position)) and head[2] == ":":
            self.symbols.define_label(head[1].strip('"'), self.sections.here())
            position = head.end()
        if head is None:
            if code[position:].strip():
                column = len(code) - len(code[position:].lstrip()) + 1
                raise AssemblyError("expected an instruction, a directive or a label", column=column)
        elif head[2]:
            self._assign(head[1].strip('"'), Directive("=", code, head.end()).expression())
        elif head[1] in self.macros.defined:
            self.macros.call(Directive(head[1], code, head.end(1)))
        elif head[1][0] == ".":
            self._obey(Directive(head[1].lower(), code, head.end(1)))
        else:
            self._add_instruction(head[1], " " * position + code[position:] if position else code)

    def _add_instruction(self, mnemonic: str, code: str) -> None:
        try:
            self.instructions.add(code, self.origins.current)
        except AssemblyError as error:
            if error.message.startswith("there is no instruction") and (
                hint := did_you_mean(mnemonic, self.macros.defined)
            ):
                error.notes.append(f"there is no such macro either{hint}")
            raise

    def _obey(self, directive: Directive) -> None:
        if directive.name == ".long" and self.sections.current.executable:
            self.instructions.add_words(partial(self.handlers[".long"], directive), self.origins.current)
        elif handler := self.handlers.get(directive.name):
            handler(directive)
        elif directive.name.startswith(".amdhsa_"):
            self.kernels.set_field(directive)
        elif not directive.name.startswith(".cfi_"):
            hint = did_you_mean(directive.name, (*self.handlers, *self.macros.defined))
            raise Error(f"{directive.name} is not a directive{hint}")

    def _set(self, directive: Directive) -> None:
        match = _ASSIGNED_NAME.match(directive.code, directive.start)
        if not match:
            raise directive.refuse("a name, a comma and an expression")
        name = match[1].strip('"')
        if directive.name == ".equiv" and self.symbols.is_defined(name):
            raise AssemblyError(f"{name} is already defined", column=directive.column)
        self._assign(name, directive._replace(start=match.end()).expression())

    def _assign(self, name: str, node: Node) -> None:
        if name in _REGISTER_COUNTS:
            self.instructions.set_next_free(_REGISTER_COUNTS[name], self.symbols.integer(node))
        elif name == ".":
            raise Error("use .org to move the current address")
        else:
            self.symbols.computed.pop(name, None)
            self.symbols.assign(name, node)

    def _declare_weak(self, directive: Directive) -> None:
        self.fixups.weak.update(name.strip().strip('"') for name in directive.text.split(","))


def _raise_users_error(directive: Directive) -> None:
    raise Error(directive.string() if directive.text.startswith('"') else f"{directive.name} was reached")


def _end(directive: Directive) -> None:
    raise _End

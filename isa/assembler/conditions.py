"""`.if` and its family."""

from __future__ import annotations

import operator
from collections.abc import Iterable

from cdna_emu.isa.assembler.reader import Callers, Directive, Handlers, Reader, first_directive
from cdna_emu.isa.assembler.source import Line
from cdna_emu.isa.assembler.symbols import Symbols
from cdna_emu.isa.errors import Error

_AGAINST_ZERO = {
    ".if": operator.ne,
    ".elseif": operator.ne,
    ".ifne": operator.ne,
    ".ifeq": operator.eq,
    ".ifgt": operator.gt,
    ".ifge": operator.ge,
    ".iflt": operator.lt,
    ".ifle": operator.le,
}
_OPENERS = frozenset(
    (*_AGAINST_ZERO, ".ifdef", ".ifndef", ".ifnotdef", ".ifb", ".ifnb", ".ifc", ".ifnc", ".ifeqs", ".ifnes")
) - {".elseif"}
_CONTINUATIONS = (".elseif", ".else", ".endif")


class Conditions:
    def __init__(self, reader: Reader, symbols: Symbols) -> None:
        self._reader = reader
        self._symbols = symbols
        # Each .if of this file or expansion that is open, and the directive that began the branch being read.
        self._open: list[tuple[Line, str]] = []
        self.decisions = 0

    def handlers(self) -> Handlers:
        return {**dict.fromkeys(_OPENERS, self._choose_branch), **dict.fromkeys(_CONTINUATIONS, self._leave_branch)}

    def run(self, lines: Iterable[Line], callers: Callers) -> None:
        """Processes a file or an expansion, which must close each `.if` that it opens."""
        outer, self._open = self._open, []
        self._reader.run(lines, callers)
        if self._open:
            self._reader.callers = callers
            raise self._unclosed(self._open[-1][0])
        self._open = outer

    def abandon(self) -> None:
        self._open.clear()

    def _unclosed(self, opening: Line) -> Error:
        self._reader.line = opening
        return Error("this .if has no .endif")

    def _choose_branch(self, directive: Directive) -> None:
        opening = self._reader.line
        self.decisions += 1
        while directive.name != ".endif":
            _check_else(directive)
            if directive.name == ".else" or self._holds(directive):
                self._open.append((opening, directive.name))
                return
            directive = self._skip_branch(opening)

    def _leave_branch(self, directive: Directive) -> None:
        if not self._open:
            raise Error(f"there is no .if for this {directive.name}")
        opening, previous = self._open.pop()
        while directive.name != ".endif":
            _check_else(directive)
            if previous == ".else":
                raise Error(f"this {directive.name} follows the .else of its .if")
            previous, directive = directive.name, self._skip_branch(opening)

    def _skip_branch(self, opening: Line) -> Directive:
        """Moves to the next `.elseif`, `.else` or `.endif` of an `.if`."""
        depth = 0
        for line in self._reader.pending:
            directive = first_directive(line)
            if not depth and directive.name in _CONTINUATIONS:
                self._reader.line = line
                return directive
            depth += (directive.name in _OPENERS) - (directive.name == ".endif")
        raise self._unclosed(opening)

    def _holds(self, directive: Directive) -> bool:
        name = directive.name
        if name in _AGAINST_ZERO:
            return bool(_AGAINST_ZERO[name](self._symbols.integer(directive.expression()), 0))
        if name in (".ifb", ".ifnb"):
            outcome = not directive.text
        elif name in (".ifc", ".ifnc"):
            left, comma, right = directive.text.partition(",")
            if not comma:
                raise directive.refuse("two texts with a comma between them")
            outcome = left.strip() == right.strip()
        elif name in (".ifeqs", ".ifnes"):
            left, right = map(directive.string, directive.operands("two strings", 2, 2))
            outcome = left == right
        elif directive.text:
            outcome = self._symbols.is_defined(directive.text.strip('"'))
        else:
            raise directive.refuse("the name of a symbol")
        return outcome != name.startswith(".ifn")


def _check_else(directive: Directive) -> None:
    if directive.name == ".else" and directive.text:
        raise directive.refuse("nothing after it; did you mean .elseif?")

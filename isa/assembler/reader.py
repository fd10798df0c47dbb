"""Where the assembler is in its input: the current line, and the macro calls, repeats and includes around it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from cdna_emu.isa import limits
from cdna_emu.isa.assembler.parser import parse_operands, quote_register_names, unescape
from cdna_emu.isa.assembler.source import Line
from cdna_emu.isa.assembler.syntax import Node, String
from cdna_emu.isa.errors import AssemblyError, Error

_FIRST_WORD = re.compile(r"\s*([\w.$]*)")
_CONTROL_CHARACTER = r"[\0-\b\n-\x1f\x7f-\x9f\ud800-\udfff]"
_LONG_WORD = r"(?<!\S)(\S{300})\S+"
_SHOWN_CHARACTERS = 400
_SHOWN_CALLERS = 4

Callers: TypeAlias = tuple[tuple[str, int], ...]


class Directive(NamedTuple):
    """A directive or a macro call. What follows its name starts at `code[start]`."""

    name: str
    code: str
    start: int

    @property
    def text(self) -> str:
        return self.code[self.start :].strip()

    @property
    def column(self) -> int:
        return len(self.code) - len(self.code[self.start :].lstrip()) + 1

    def refuse(self, usage: str) -> AssemblyError:
        return AssemblyError(f"{self.name} takes {usage}", column=self.column)

    def operands(self, usage: str = "", fewest: int = 0, most: int | None = None) -> tuple[Node, ...]:
        code = self.code[: self.start] + quote_register_names(self.code[self.start :], lambda name: True)
        nodes = parse_operands(code, self.start)
        if len(nodes) < fewest or (most is not None and len(nodes) > most):
            raise self.refuse(usage)
        return nodes

    def expression(self) -> Node:
        return self.operands("one expression", 1, 1)[0]

    def string(self, node: Node | None = None) -> str:
        """The contents of an operand in quotes; by default, of the only one."""
        node = node or self.operands("one string in double quotes", 1, 1)[0]
        if not isinstance(node, String):
            raise AssemblyError("expected a string in double quotes", column=node.column)
        return unescape(node.text).decode(errors="replace")


Handlers: TypeAlias = dict[str, Callable[[Directive], None]]


def first_directive(line: Line) -> Directive:
    match = _FIRST_WORD.match(line.code)
    assert match
    return Directive(match[1].lower(), line.code, match.end())


class Reader:
    def __init__(self, file: str, process: Callable[[str], None]) -> None:
        self.files: dict[str, list[str]] = {}
        self.line = Line(file, 0, "")
        self.callers: Callers = ()
        self.pending: Iterator[Line] = iter(())
        self._process = process
        self._depth = 0
        self.expanded_lines = self._expanded_characters = 0

    def run(self, lines: Iterable[Line], callers: Callers) -> None:
        """Processes some lines in place of the current one. After an error, the current line is the faulty one."""
        if self._depth > limits.NESTING_DEPTH:
            raise Error(f"macros, repeats and includes nest deeper than the limit of {limits.NESTING_DEPTH}")
        outer = self.line, self.callers, self.pending
        self.callers, self.pending = callers, iter(lines)
        self._depth += 1
        for line in self.pending:
            self.line = line
            self._process(line.code)
        self._depth -= 1
        self.line, self.callers, self.pending = outer

    def charge(self, lines: int, characters: int) -> None:
        """Counts text that is about to be produced."""
        self.expanded_lines += lines
        self._expanded_characters += characters
        if self.expanded_lines > limits.EXPANDED_LINES or self._expanded_characters > limits.EXPANDED_CHARACTERS:
            raise Error(
                f"macros, repeats and includes expand past the limit of {limits.EXPANDED_LINES:,} lines "
                f"or {limits.EXPANDED_CHARACTERS >> 20} MiB"
            )

    def take_block(self, name: str, closers: tuple[str, ...], openers: tuple[str, ...] = ()) -> list[Line]:
        """The lines up to the directive that closes the current one."""
        body: list[Line] = []
        depth = 0
        for line in self.pending:
            word = first_directive(line).name
            depth += (word in openers) - (word in closers)
            if depth < 0:
                return body
            body.append(line)
        raise Error(f"this {name} has no {closers[0]}")

    def later(self, action: Callable[[], None]) -> Callable[[], None]:
        """Wraps an action, so that its errors are laid on the line that is current now."""
        place = self.line, self.callers

        def resume() -> None:
            self.line, self.callers = place
            action()

        return resume

    def locate(self, error: Error) -> AssemblyError:
        """The error, with the current line unless it has a place already."""
        located = error if isinstance(error, AssemblyError) else AssemblyError(str(error))
        if not located.file:
            located.file, located.line, code = self.line
            row = self.files[located.file][located.line - 1] if located.line else ""
            located.source = row if row.startswith(code.lstrip(), len(code) - len(code.lstrip())) else code
            located.column = located.column or (len(code) - len(code.lstrip()) + 1 if code else 0)
        callers = list(dict.fromkeys(self.callers))
        shown = callers if len(callers) <= _SHOWN_CALLERS else [*callers[: _SHOWN_CALLERS - 1], callers[-1]]
        located.notes += [f"in the macro called at {file}:{number}" for file, number in shown]
        source = located.source[:_SHOWN_CHARACTERS] if located.column <= _SHOWN_CHARACTERS else ""
        message = re.sub(_LONG_WORD, r"\1...", located.message)
        located.source, located.message = (re.sub(_CONTROL_CHARACTER, "?", text) for text in (source, message))
        return located

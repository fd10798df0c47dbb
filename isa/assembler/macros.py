"""Macros and repeats."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice, repeat
from typing import NamedTuple

from cdna_emu.isa import limits
from cdna_emu.isa.assembler.conditions import Conditions
from cdna_emu.isa.assembler.reader import Callers, Directive, Handlers, Reader
from cdna_emu.isa.assembler.source import Line
from cdna_emu.isa.assembler.symbols import Symbols
from cdna_emu.isa.errors import AssemblyError, Error, did_you_mean

_REPEATS = (".rept", ".rep", ".irp", ".irpc")
_SAMPLED_COPIES = 4
_LEADING_NAME = r"([\w.$]+)\s*,?\s*"
_PARAMETER = r"([\w.$]+)(?:\s*:\s*(\w+))?(?:=(.*))?"
_KEYWORD = r"([A-Za-z_.$][\w.$]*)=(?!=)"
_ARGUMENT_PART = r'"(?:\\.|[^"\\])*+"|[(),]|\s+|[^"(),\s<]+|.'
_BRACKETED = r"<(?:!.|[^!>])*+>"
_OPERATOR_CHARACTERS = "+-~/*=|^&!<>"
_REFERENCE = r"\\(\(\)|[@+]|[\w.$]+)"
_BARE_REFERENCE = r"\\?(?<![\w.$])([\w.$]+)&?|\\(\(\)|[@+]|[\w.$]+)&?"


class Parameter(NamedTuple):
    name: str
    qualifier: str
    default: str


class Macro(NamedTuple):
    parameters: list[Parameter]
    body: list[Line]


class Macros:
    def __init__(self, reader: Reader, symbols: Symbols, conditions: Conditions) -> None:
        self.defined: dict[str, Macro] = {}
        self._reader = reader
        self._symbols = symbols
        self._conditions = conditions
        self._calls = 0
        self._calls_of: dict[str, int] = {}
        self._open_expansions = 0
        self._alternate = False

    def handlers(self) -> Handlers:
        return {
            ".macro": self._define,
            ".purgem": self._purge,
            ".exitm": self._exit,
            **dict.fromkeys((".altmacro", ".noaltmacro"), self._choose_dialect),
            **dict.fromkeys((".rept", ".rep"), self._repeat),
            **dict.fromkeys((".irp", ".irpc"), self._repeat_for_each),
            **dict.fromkeys((".endm", ".endmacro", ".endr"), _refuse_stray),
        }

    def call(self, call: Directive) -> None:
        macro = self.defined[call.name]
        values = self._match_arguments(call, macro.parameters)
        count = self._calls_of[call.name] = self._calls_of.get(call.name, -1) + 1
        values |= {"@": str(self._calls), "+": str(count)}
        self._calls += 1
        self._charge(macro.body, 1)
        self._expand(self._substitute(macro.body, values), (self._reader.line[:2], *self._reader.callers))

    def _choose_dialect(self, directive: Directive) -> None:
        self._alternate = directive.name == ".altmacro"

    def _define(self, directive: Directive) -> None:
        name, rest = _leading_name(directive, "a name, and then the parameters")
        if name in self.defined:
            raise AssemblyError(f"the macro {name} is already defined; .purgem removes it", column=directive.column)
        parameters: dict[str, Parameter] = {}
        for text, _ in self._split(rest):
            match = re.fullmatch(_PARAMETER, text)
            if not match or match[2] not in (None, "req", "vararg"):
                raise Error(f"{text!r} is not a parameter; the forms are name, name=default, name:req and name:vararg")
            if match[1] in parameters:
                raise Error(f"the macro {name} has two parameters called {match[1]}")
            parameters[match[1]] = Parameter(match[1], match[2] or "", self._argument_value(match[3] or ""))
        listed = list(parameters.values())
        if any(parameter.qualifier == "vararg" for parameter in listed[:-1]):
            raise Error("only the last parameter can be :vararg")
        self.defined[name] = Macro(listed, self._reader.take_block(".macro", (".endm", ".endmacro"), (".macro",)))

    def _purge(self, directive: Directive) -> None:
        if self.defined.pop(directive.text, None) is None:
            hint = did_you_mean(directive.text, self.defined)
            raise AssemblyError(f"there is no macro {directive.text}{hint}", column=directive.column)

    def _exit(self, directive: Directive) -> None:
        if not self._open_expansions:
            raise Error(".exitm stands outside any macro")
        self._conditions.abandon()
        for _ in self._reader.pending:
            pass

    def _repeat(self, directive: Directive) -> None:
        count = self._symbols.integer(directive.expression())
        if count < 0:
            raise AssemblyError(f"the count of {directive.name} is {count}", column=directive.column)
        body = self._reader.take_block(directive.name, (".endr",), _REPEATS)
        self._charge(body, count)
        copies: Iterator[list[Line]] = repeat(body, count)
        if any("\\" in line.code for line in body):
            copies = (self._substitute(body, {"+": str(number)}) for number in range(count))
        self._expand(chain.from_iterable(self._foreseeing(copies, count)), self._reader.callers)

    def _foreseeing(self, copies: Iterator[list[Line]], count: int) -> Iterator[list[Line]]:
        """Stops early if the first copies expand alike, with no `.if`, and the rest would then pass the limit."""
        reader, decisions, sizes = self._reader, self._conditions.decisions, set()
        opening = reader.line
        for copy in islice(copies, _SAMPLED_COPIES):
            before = reader.expanded_lines
            yield copy
            sizes.add(reader.expanded_lines - before)
        if len(sizes) == 1 and decisions == self._conditions.decisions:
            rest = sizes.pop() * (count - _SAMPLED_COPIES)
            if reader.expanded_lines + rest > limits.EXPANDED_LINES:
                reader.line = opening
                reader.charge(rest, 0)
        yield from copies

    def _repeat_for_each(self, directive: Directive) -> None:
        name, rest = _leading_name(directive, "a name, and then its values")
        if directive.name == ".irpc":
            values = list(rest.strip('"'))
        else:
            values = [self._argument_value(text) for text, _ in self._split(rest)]
        body = self._reader.take_block(directive.name, (".endr",), _REPEATS)
        self._charge(body, len(values))
        calls = str(self._calls)
        copies = (self._substitute(body, {name: each, "@": calls, "+": str(n)}) for n, each in enumerate(values))
        self._expand(chain.from_iterable(copies), self._reader.callers)

    def _charge(self, body: list[Line], copies: int) -> None:
        self._reader.charge(max(len(body), 1) * copies, sum(len(line.code) for line in body) * copies)

    def _expand(self, lines: Iterator[Line] | list[Line], callers: Callers) -> None:
        self._open_expansions += 1
        self._conditions.run(lines, callers)
        self._open_expansions -= 1

    def _substitute(self, body: list[Line], values: Mapping[str, str]) -> list[Line]:
        added = 0

        def replace(match: re.Match[str]) -> str:
            nonlocal added
            name = match[match.lastindex or 0]
            text = "" if name == "()" else values.get(name, match[0])
            added += len(text) - len(match[0])
            if added > limits.LINE_CHARACTERS:
                raise Error(f"the arguments make a line longer than the limit of {limits.LINE_CHARACTERS:,} characters")
            return text

        pattern = re.compile(_BARE_REFERENCE if self._alternate else _REFERENCE)
        lines = []
        for line in body:
            added = 0
            lines.append(Line(line.file, line.number, pattern.sub(replace, line.code)))
            self._reader.charge(0, max(added, 0))
        return lines

    def _split(self, text: str) -> Iterator[tuple[str, int]]:
        """Each argument and where it starts. A comma parts two, and so does a space that no operator stands beside."""
        pattern = f"{_BRACKETED}|{_ARGUMENT_PART}" if self._alternate else _ARGUMENT_PART
        parts: list[str] = []
        depth, start, spaced = 0, 0, False
        for match in re.finditer(pattern, text):
            part = match[0]
            if not depth and part.isspace():
                spaced = bool(parts)
                continue
            apart = spaced and part[0] not in _OPERATOR_CHARACTERS and parts[-1][-1] not in _OPERATOR_CHARACTERS
            spaced = False
            if not depth and (part == "," or apart):
                yield "".join(parts), start
                parts, start = [], match.end()
                if part == ",":
                    continue
            if not parts:
                start = match.start()
            parts.append(part)
            depth = max(depth + (part == "(") - (part == ")"), 0)
        if depth:
            raise Error("an argument has a ( without its )")
        if parts:
            yield "".join(parts), start

    def _argument_value(self, text: str) -> str:
        if self._alternate and text.startswith("%"):
            return str(self._symbols.integer(Directive("%", text, 1).expression()))
        if self._alternate and re.fullmatch(_BRACKETED, text):
            return re.sub("!(.)", r"\1", text[1:-1])
        return re.sub(r'"((?:\\.|[^"\\])*+)"', r"\1", text) if '"' in text else text

    def _match_arguments(self, call: Directive, parameters: list[Parameter]) -> dict[str, str]:
        by_name = {parameter.name: parameter for parameter in parameters}
        values = dict.fromkeys(by_name, "")
        arguments = call.text
        for position, (text, start) in enumerate(self._split(arguments)):
            column = call.column + start
            keyword = re.match(_KEYWORD, text)
            if keyword and keyword[1] not in by_name:
                hint = did_you_mean(keyword[1], by_name)
                raise AssemblyError(f"the macro {call.name} has no parameter {keyword[1]}{hint}", column=column)
            if not keyword and position >= len(parameters):
                takes = f"the arguments {', '.join(by_name)}" if by_name else "no arguments"
                raise AssemblyError(f"the macro {call.name} takes {takes}; this is one too many", column=column)
            parameter = by_name[keyword[1]] if keyword else parameters[position]
            if parameter.qualifier == "vararg":
                values[parameter.name] = arguments[start:].partition("=")[2] if keyword else arguments[start:]
                break
            values[parameter.name] = self._argument_value(text[keyword.end() :] if keyword else text)
        for name, qualifier, _ in parameters:
            if qualifier == "req" and not values[name]:
                raise Error(f"the macro {call.name} needs a value for {name}")
        return {name: values[name] or default for name, _, default in parameters}


def _leading_name(directive: Directive, usage: str) -> tuple[str, str]:
    match = re.match(_LEADING_NAME, directive.text)
    if not match:
        raise directive.refuse(usage)
    return match[1], directive.text[match.end() :]


def _refuse_stray(directive: Directive) -> None:
    raise Error(f"there is no {'.rept or .irp' if directive.name == '.endr' else '.macro'} for this {directive.name}")

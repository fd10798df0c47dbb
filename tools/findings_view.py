"""Findings as a compiler would print them, and as JSON."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from cdna_emu.findings import Finding, Place
from cdna_emu.isa.program import Origin, Program, SourceLine
from cdna_emu.tools.printable import printable

_COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_FRAME = "bold blue"
_CONTEXT = 1  # lines on each side
_LONGEST_LINE = 400
_LARGEST_ORIGIN = 16 << 20


class _Mark(NamedTuple):
    """An underlined line. In a binary, `line` is an address."""

    file: str
    line: int
    text: str
    label: str
    is_main: bool = False


def origin_text(origin: Origin) -> str:
    """The line that a `.loc` names, if its file is at hand."""
    if not os.path.isfile(origin.file) or os.path.getsize(origin.file) > _LARGEST_ORIGIN:
        return ""
    return linecache.getline(origin.file, origin.line).strip()


def print_findings(findings: Sequence[Finding], program: Program, console: Console) -> None:
    for finding in findings:
        for row in _View(finding, program, console).rows():
            console.print(row, soft_wrap=True)
        console.print()


def finding_record(finding: Finding) -> dict[str, object]:
    main, *related = (
        place_record(place.source, place.address) | {"label": place.label}
        for place in (finding.place, *finding.related)
    )
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "message": finding.message,
        "repair": finding.repair,
        "count": finding.count,
        **main,
        "related": related,
    }


def place_record(source: SourceLine, address: int) -> dict[str, object]:
    return {
        "file": source.file,
        "line": source.line,
        "address": address,
        "instruction": source.text,
        "callers": [{"file": file, "line": line} for file, line in source.callers],
        "origin": source.origin and source.origin._asdict(),
    }


def without_comment(line: str) -> str:
    return line.partition(";")[0].partition("//")[0].rstrip()


def _shown(text: str) -> str:
    return printable(text[:_LONGEST_LINE]).rstrip() + " ..." * (len(text) > _LONGEST_LINE)


class _View:
    def __init__(self, finding: Finding, program: Program, console: Console) -> None:
        self._finding, self._files, self._console = finding, program.files, console
        self._colour = _COLOURS[finding.severity]
        self._places = (finding.place, *finding.related)
        self._marks = list(dict.fromkeys(mark for place in self._places for mark in self._marks_of(place)))
        self._gutter = max(len(self._number(mark.file, mark.line + _CONTEXT)) for mark in self._marks)

    def _marks_of(self, place: Place) -> Iterator[_Mark]:
        source = place.source
        yield _Mark(source.file, source.line or place.address, source.text, place.label, place is self._finding.place)
        for file, line in source.callers:
            yield _Mark(file, line, "", "in this macro call")

    def _number(self, file: str, line: int) -> str:
        return str(line) if file in self._files else hex(line)

    def _framed(self, number: str, *parts: str | tuple[str, str]) -> Text:
        return Text.assemble((f"{number:>{self._gutter}} |", _FRAME), " " * bool(parts), *parts)

    def _wrapped(self, head: Text, body: str, style: str, indent: int) -> Iterator[Text]:
        """Logs get each message on one line, where a search can find it."""
        text = Text.assemble(head, (printable(body), style))
        if not self._console.is_terminal:
            yield text
            return
        for index, row in enumerate(text.wrap(self._console, max(self._console.width - indent, 20))):
            row.rstrip()
            yield Text.assemble(" " * indent * bool(index), row)

    def _note(self, topic: str, body: str) -> Iterator[Text]:
        head = Text.assemble((f"{'':{self._gutter}} = ", _FRAME), (topic, "bold"))
        return self._wrapped(head, body, "", self._gutter + 3)

    def rows(self) -> Iterator[Text]:
        finding = self._finding
        yield from self._wrapped(
            Text(f"{finding.severity}[{finding.kind}]: ", self._colour), finding.message, "bold", 2
        )
        for index, file in enumerate(dict.fromkeys(mark.file for mark in self._marks)):
            marks = [mark for mark in self._marks if mark.file == file]
            arrow = f"{'':{self._gutter}}{':::' if index else '-->'} "
            yield Text.assemble((arrow, _FRAME), f"{printable(file)}:{self._number(file, marks[0].line)}")
            yield self._framed("")
            yield from self._excerpt(file, marks)
            yield self._framed("")
        for place in self._places:
            yield from self._notes_on(place)
        if finding.count > 1:
            yield from self._note("note: ", f"this happened {finding.count:,} times")
        if finding.repair:
            yield from self._note("help: ", finding.repair)

    def _excerpt(self, file: str, marks: list[_Mark]) -> Iterator[Text]:
        lines = self._files.get(file, [])
        near = {mark.line + step for mark in marks for step in range(-_CONTEXT, _CONTEXT + 1)}
        texts = {mark.line: mark.text for mark in marks} | {n: lines[n - 1] for n in near if 0 < n <= len(lines)}
        for number in sorted(texts):
            if number - 1 not in texts and number != min(texts):
                yield Text("...", _FRAME)
            own, text = [mark for mark in marks if mark.line == number], _shown(texts[number])
            yield self._framed(self._number(file, number), *[(text, "" if own else "dim")] * bool(text))
            for mark in own:
                yield self._underline(text, mark)

    def _underline(self, text: str, mark: _Mark) -> Text:
        code = without_comment(text)
        indent = len(code) - len(code.lstrip())
        stroke, style = ("^", self._colour) if mark.is_main else ("-", _FRAME)
        return self._framed(
            "", " " * indent, (f"{stroke * (len(code) - indent)} {printable(mark.label)}".strip(), style)
        )

    def _notes_on(self, place: Place) -> Iterator[Text]:
        source = place.source
        which, lines = f"line {source.line}", self._files.get(source.file, [])
        if 0 < source.line <= len(lines) and "\\" in lines[source.line - 1]:
            yield from self._note("note: ", f"{which} expands to {_shown(source.text)}")
        if origin := source.origin:
            yield from self._note("note: ", f"{which} was compiled from {origin.file}:{origin.line}")
            if text := origin_text(origin):
                yield Text(f"{'':{self._gutter + 7}}{_shown(text)}", "green")

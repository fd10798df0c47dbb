"""The directives that bring in other files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from cdna_emu.isa.assembler.conditions import Conditions
from cdna_emu.isa.assembler.reader import Directive, Handlers, Reader
from cdna_emu.isa.assembler.sections import Sections
from cdna_emu.isa.assembler.source import Line, decode_text, read_file, split_lines, strip_comments
from cdna_emu.isa.assembler.symbols import Symbols
from cdna_emu.isa.errors import AssemblyError


class Includes:
    def __init__(
        self, reader: Reader, conditions: Conditions, sections: Sections, symbols: Symbols, folders: Sequence[Path]
    ) -> None:
        self._reader = reader
        self._conditions = conditions
        self._sections = sections
        self._symbols = symbols
        self._folders = [os.fspath(folder) for folder in folders]
        self._lines: dict[str, list[Line]] = {}

    def handlers(self) -> Handlers:
        return {".include": self._include, ".incbin": self._include_bytes}

    def _find(self, name: str, column: int) -> str:
        folders = dict.fromkeys((os.path.dirname(self._reader.line.file), *self._folders, ""))
        for folder in folders:
            if os.path.isfile(path := os.path.join(folder, name)):
                return os.path.normpath(path) if ".." not in path else path
        searched = ", ".join(folder or "the current folder" for folder in folders)
        raise AssemblyError(f"there is no file {name} in {searched}", column=column)

    def _include(self, directive: Directive) -> None:
        path = self._find(directive.string(), directive.column)
        if path not in self._lines:
            rows = self._reader.files[path] = split_lines(decode_text(read_file(path), path))
            self._lines[path] = strip_comments(rows, path)
        lines = self._lines[path]
        self._reader.charge(len(lines), sum(len(line.code) for line in lines))
        self._conditions.run(lines, self._reader.callers)

    def _include_bytes(self, directive: Directive) -> None:
        usage = "a file, how many bytes to skip, and how many to take"
        name, *rest = directive.operands(usage, 1, 3)
        numbers = [self._symbols.integer(node) for node in rest]
        if any(number < 0 for number in numbers):
            raise directive.refuse(usage)
        data = read_file(self._find(directive.string(name), name.column))
        self._reader.charge(0, len(data) >> 4)  # reading costs time, however little is taken
        skip, count = (*numbers, *(0, len(data))[len(numbers) :])
        self._sections.emit(data[skip : skip + count])

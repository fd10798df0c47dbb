"""`.file` and `.loc`: the line of a higher language that each instruction came from."""

from __future__ import annotations

import posixpath
import re

from cdna_emu.isa.assembler.parser import unescape
from cdna_emu.isa.assembler.reader import Directive, Handlers
from cdna_emu.isa.program import Origin

_FILE = r'(\d{1,9})\s+"((?:\\.|[^"\\])*)"(?:\s+"((?:\\.|[^"\\])*)")?'
_LOC = r"(\d{1,9})\s+(\d{1,18})(?:\s+(\d{1,18}))?"


class Origins:
    def __init__(self) -> None:
        self.current: Origin | None = None
        self._files: dict[int, str] = {}

    def handlers(self) -> Handlers:
        return {".file": self._name_file, ".loc": self._move, ".size": self._end_function}

    def _name_file(self, directive: Directive) -> None:
        if match := re.match(_FILE, directive.text):  # one without a number only names the object file's source
            parts = (unescape(part).decode(errors="replace") for part in match.groups()[1:] if part)
            self._files[int(match[1])] = posixpath.join("", *parts).removeprefix("./")

    def _move(self, directive: Directive) -> None:
        match = re.match(_LOC, directive.text)
        if not match:
            raise directive.refuse("the number of a .file, a line and a column")
        number, line, column = map(int, match.groups("0"))
        file = self._files.get(number)  # an excerpt of a listing may lack its .file lines
        self.current = Origin(file, line, column) if file and line else None

    def _end_function(self, directive: Directive) -> None:
        self.current = None

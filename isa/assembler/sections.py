"""The sections being written."""

from __future__ import annotations

import re
from collections.abc import Callable

from cdna_emu.isa import limits
from cdna_emu.isa.assembler.reader import Directive, Handlers
from cdna_emu.isa.assembler.symbols import Value
from cdna_emu.isa.errors import Error
from cdna_emu.isa.linker import OpenSection, check_image_size

_FLAGS_BY_NAME = {"text": "ax", "data": "aw", "bss": "aw", "rodata": "a", "init_array": "aw", "fini_array": "aw"}
_NAME_AND_FLAGS = re.compile(r'("[^"]+"|[^\s,"]+)\s*(?:,\s*(?:"(\w*)".*|(#.*)))?')
_FLAG_WORDS = {"#alloc": "a", "#write": "w", "#execinstr": "x"}


class Sections:
    def __init__(self) -> None:
        self.current = self._previous = OpenSection(".text", executable=True, alignment=4)
        self.by_name = {".text": self.current}
        self._stack: list[tuple[OpenSection, OpenSection]] = []
        self._data_bytes = 0

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys((".text", ".data", ".bss", ".rodata"), self._switch_to_standard),
            ".section": self._switch,
            ".pushsection": self._push,
            ".popsection": self._pop,
            ".previous": self._swap,
        }

    def here(self) -> Value:
        return Value(len(self.current.data), self.current, from_labels=True)

    def emit(self, pattern: bytes, count: int = 1) -> None:
        """Adds data. Sections that are never loaded, such as debug information, stay empty."""
        if self.current.loaded and pattern:
            self._data_bytes += len(pattern) * count
            check_image_size(self._data_bytes)
            self.current.data += pattern * count

    def within(self, name: str, action: Callable[[], None]) -> None:
        outer, self.current = self.current, self._find(name, "")
        action()
        self.current = outer

    def _find(self, name: str, flags: str) -> OpenSection:
        if name not in self.by_name:
            if len(self.by_name) >= limits.SECTIONS:
                raise Error(f"there are more sections than the limit of {limits.SECTIONS:,}")
            flags += _FLAGS_BY_NAME.get(name.removeprefix(".").partition(".")[0], "") if name[0] == "." else ""
            self.by_name[name] = OpenSection(name, "w" in flags, "x" in flags, "a" in flags)
        return self.by_name[name]

    def _switch_to_standard(self, directive: Directive) -> None:
        if directive.text not in ("", "0"):
            raise directive.refuse("nothing after it; subsections are not supported")
        self._previous, self.current = self.current, self._find(directive.name, "")

    def _switch(self, directive: Directive) -> None:
        match = _NAME_AND_FLAGS.fullmatch(directive.text)
        if not match:
            raise directive.refuse('a name, and then flags such as "ax"')
        flags = match[2] or "".join(flag for word, flag in _FLAG_WORDS.items() if word in (match[3] or ""))
        self._previous, self.current = self.current, self._find(match[1].strip('"'), flags)

    def _push(self, directive: Directive) -> None:
        self._stack.append((self._previous, self.current))
        self._switch(directive)

    def _pop(self, directive: Directive) -> None:
        if not self._stack:
            raise Error("there is no .pushsection for this .popsection")
        self._previous, self.current = self._stack.pop()

    def _swap(self, directive: Directive) -> None:
        self._previous, self.current = self.current, self._previous

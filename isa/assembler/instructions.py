"""Encodes instructions into their section, and remembers where each was written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from cdna_emu.isa.assembler.fixups import Fixups
from cdna_emu.isa.assembler.kernels import TargetChoice
from cdna_emu.isa.assembler.parser import parse_statement, quote_register_names
from cdna_emu.isa.assembler.reader import Reader
from cdna_emu.isa.assembler.sections import Sections
from cdna_emu.isa.assembler.symbols import Symbols
from cdna_emu.isa.assembler.syntax import Encoded, Node, Number
from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.matcher import encode_statement
from cdna_emu.isa.errors import AssemblyError, Error
from cdna_emu.isa.instruction import FLAT_SCRATCH, Register
from cdna_emu.isa.linker import OpenSection
from cdna_emu.isa.program import Origin, SourceLine

_INSIDE_EXPRESSION = r'(?:[\[(:+*/%&^<>~]|(?<=[\w)"])\s?-)\s?'
_UPPER_KEYWORD = r"""(?x) (?<![\w.$]) (?:
    (?:[VSA]|ACC|TTMP)\d* | (?:VCC|EXEC|FLAT_SCRATCH|XNACK_MASK)(?:_LO|_HI|Z)? | M0 | SCC | SRC_\w+
  | OFF | OFFEN | IDXEN | GLC | SLC | SC[01] | NT | LDS | GDS | CLAMP | ROW_\w+ | \w+(?=:|\()
) (?![\w.$@])"""


class Instructions:
    def __init__(
        self, reader: Reader, sections: Sections, symbols: Symbols, fixups: Fixups, target: TargetChoice
    ) -> None:
        self._reader = reader
        self._sections = sections
        self._symbols = symbols
        self._fixups = fixups
        self._target = target
        self._placed: list[tuple[OpenSection, int, SourceLine]] = []
        self._words: dict[OpenSection, dict[int, SourceLine]] = {}
        self._without_symbols: dict[str, Encoded] = {}
        self._used_symbols = False
        self._unknown: dict[int, Node] = {}  # by column, the expressions of this line that have no value yet
        self._next_free = {"v": 0, "s": 0}
        self._counted = 0

    def add(self, code: str, origin: Origin | None) -> None:
        encoded = self._without_symbols.get(code) or self._encode(code)
        section = self._sections.current
        offset = len(section.data)
        if not section.executable:
            raise Error(f"section {section.name} cannot hold instructions; put .text above this line")
        if offset % 4:
            raise Error("the data above leaves this instruction off a 4-byte boundary; add .p2align 2")
        for kind, field, expression in encoded.fixups:
            add = self._fixups.add_branch if kind == "branch" else self._fixups.add_literal
            add(section, offset + field, expression)
        section.data += encoded.code
        self._placed.append((section, offset, self._source_line(code.strip(), origin)))

    def add_words(self, emit: Callable[[], None], origin: Origin | None) -> None:
        """Notes the line of words in the code, since people write an instruction so when an assembler lacks it."""
        section, start = self._sections.current, len(self._sections.current.data)
        emit()
        line = self._source_line("", origin)
        self._words.setdefault(section, {}).update(dict.fromkeys(range(start, len(section.data), 4), line))

    def _source_line(self, text: str, origin: Origin | None) -> SourceLine:
        file, number, _ = self._reader.line
        return SourceLine(file, number, text, origin, self._reader.callers)

    def _encode(self, code: str) -> Encoded:
        self._used_symbols = False
        self._unknown.clear()
        try:
            statement = parse_statement(self._lower_keywords(code) if code.lstrip()[:2].isupper() else code)
            encoded = encode_statement(statement, self._target.get(), self._evaluate)
        except AssemblyError as error:
            if (quoted := quote_register_names(code, self._symbols.is_defined, _INSIDE_EXPRESSION)) != code:
                return self._encode(quoted)
            raise self._blame_symbol(error) from None
        if not self._used_symbols:
            self._without_symbols[code] = encoded
        return encoded

    def _blame_symbol(self, error: AssemblyError) -> AssemblyError:
        """Only here are the symbols known that a misspelt one is close to."""
        if "no known value" in error.message and error.column in self._unknown:
            name = self._symbols.missing_name(self._unknown[error.column])
            if name:
                return self._symbols.undefined(name.text, error.column, " above this line")
        return error

    def _lower_keywords(self, code: str) -> str:
        """A line whose mnemonic is in upper case may have its registers and modifiers so too."""
        if "BRANCH" in code:
            return code
        self._used_symbols = True
        return re.sub(
            _UPPER_KEYWORD, lambda word: word[0] if self._symbols.is_defined(word[0]) else word[0].lower(), code
        )

    def _evaluate(self, node: Node) -> int | None:
        self._used_symbols = True
        bound = self._symbols.bind(node)
        if isinstance(bound, Number):
            return bound.value
        value = self._symbols.known(bound)
        if value is None:
            self._unknown[node.column] = bound
        # LLVM keeps a literal even for the distance between two labels that it has seen.
        return None if value is None or value.from_labels or value.variant else value.number

    def next_free(self, file: str) -> int:
        """One more than the highest register of a file that is used so far. Few programs ask, so it counts late."""
        for section, offset, _ in self._placed[self._counted :]:
            for operand in decode(bytes(section.data[offset : offset + 16]), 0, self._target.get()).operands.values():
                if isinstance(operand, Register) and (operand.file == "v" or _is_numbered_sgpr(operand)):
                    self._next_free[operand.file] = max(self._next_free[operand.file], operand.first + operand.dwords)
        self._counted = len(self._placed)
        return self._next_free[file]

    def set_next_free(self, file: str, count: int) -> None:
        self.next_free(file)
        self._next_free[file] = count

    def lines(self) -> Mapping[int, SourceLine]:
        lines = {section.start + offset: line for section, offset, line in self._placed}
        for section, words in self._words.items():
            lines.update(self._decode_words(section, words))
        return lines

    def _decode_words(self, section: OpenSection, words: Mapping[int, SourceLine]) -> Iterator[tuple[int, SourceLine]]:
        from cdna_emu.isa.encoding.printer import format_instruction

        code, target, end = bytes(section.data), self._target.get(), 0
        texts: dict[bytes, str] = {}
        for offset, line in words.items():
            if offset >= end:
                with suppress(Error):  # then it is plain data
                    instruction = decode(code, offset, target)
                    end = offset + instruction.size
                    if code[offset:end] not in texts:
                        texts[code[offset:end]] = format_instruction(instruction, target)
                    yield section.start + offset, line._replace(text=texts[code[offset:end]])


def _is_numbered_sgpr(register: Register) -> bool:
    return register.file == "s" and register.first < FLAT_SCRATCH

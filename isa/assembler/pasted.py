"""Turns listings from llvm-objdump and Compiler Explorer into assembly, keeping each line's number."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cdna_emu.isa.errors import AssemblyError
from cdna_emu.isa.targets import Target

_DUMPED_LABEL = r"\s*(?:([\da-f]{8,16}) )?<(.+)>:\s*"
_DUMPED_INSTRUCTION = r"(.*)// ([\dA-F]{12}):((?: [\dA-F]{8})*).*"
_DUMPED_RELOCATION = r"\s*[\da-f]{16}:\s+R_AMDGPU_(\w+)\s+(\S+?)([-+]0x[\da-f]+)?\s*"
_DUMPED_HEADING = r"(?:\S.*:\s+file format elf\S+|Disassembly of section (\S+):)\s*"
_NUMERIC_BRANCH = r"(\s*s_(?:c?branch\w*|call_b64\s+\S+))\s+(-?\d{1,5})\s*"
_DEMANGLED_LABEL = r"([A-Za-z_(][\w\s:<>(),*&~\[\]{}#'$.+-]*\)(?: const)?):\s*(?:;.*)?"
_BUNDLE_START = "__CLANG_OFFLOAD_BUNDLE____START__"
_KERNEL_ALIGNMENT = 256
_MOST_DEMANGLED_NAMES = 1000
_MOST_SGPRS = 102


class Listing(NamedTuple):
    rows: list[str]
    kernels: list[str]  # the functions that end the program, for a listing that has lost its descriptors


def tidy(text: str, rows: list[str], file: str, target: Target | None) -> Listing:
    if _BUNDLE_START in text:
        rows = _device_part(rows, target)
    if "):" in text:
        rows = _without_demangled_names(rows)
    if ">:" in text or "// 0000" in text:
        dump = _Dump(rows, file)
        return Listing(dump.rows, list(_ending_functions(dump.rows, dump.functions)))
    if "; @" in text and ".amdhsa_kernel" not in text:
        named = (re.match(r"([\w.$]+):\s*; @", row) for row in rows)
        return Listing(rows, list(_ending_functions(rows, {n: match[1] for n, match in enumerate(named) if match})))
    return Listing(rows, [])


def _ending_functions(rows: list[str], functions: dict[int, str]) -> Iterator[str]:
    starts = list(functions)
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        if any("s_endpgm" in row for row in rows[start:end]):
            yield functions[start]


def _device_part(rows: list[str], target: Target | None) -> list[str]:
    """One part of what `clang -S` writes for HIP: host and device assembly in one file."""
    starts = [number for number, row in enumerate(rows) if _BUNDLE_START in row]
    devices = [number for number in starts if "amdgcn" in rows[number]]
    if not devices:
        return rows
    first = next((number for number in devices if target and target.name in rows[number]), devices[0])
    end = next((number for number in starts if number > first), len(rows))
    return [row if first < number < end else "" for number, row in enumerate(rows)]


def _without_demangled_names(rows: list[str]) -> list[str]:
    """Calls `void ns::scale<2>(float*)` just `scale`."""
    short: dict[str, str] = {}
    for row in rows:
        match = "):" in row and re.fullmatch(_DEMANGLED_LABEL, row)
        if match and len(short) < _MOST_DEMANGLED_NAMES:
            name = re.findall(r"\w+", "function " + re.split(r"[<(]", match[1].replace("(anonymous ", ""))[0])[-1]
            short[match[1]] = f"{name}.{len(short)}" if name in short.values() else name
    if not short:
        return rows
    names = "|".join(map(re.escape, sorted(short, key=len, reverse=True)))
    pattern = re.compile(rf"({names})(?: \[clone (\.[\w.]+)\]| \((\.[\w.]+)\))?")
    return [pattern.sub(lambda match: short[match[1]] + (match[2] or match[3] or ""), row) for row in rows]


class _Dump:
    """Branches and calls get labels, so that the listing can be edited. Of the data, only descriptors are kept."""

    def __init__(self, rows: list[str], file: str) -> None:
        self.rows = list(rows)
        self._original, self._file = rows, file
        self.functions: dict[int, str] = {}
        self._row_at: dict[int, int] = {}
        self._branches: dict[int, tuple[str, int]] = {}  # by row, the text before the operand, and the target
        self._references: dict[int, int] = {}  # by row, the address that a sum with the program counter gives
        self._unrelocated: list[int] = []
        self._previous = self._next_address = 0
        self._gap: int | None = None  # the row of a ..., which stands for zeros
        self._section = ".text"
        for number, row in enumerate(rows):
            self.rows[number] = self._convert(number, row)
        if self._unrelocated:
            cause = "the listing is of an unlinked object, and lacks this address; dump it with llvm-objdump -dr"
            raise self._refuse(self._unrelocated[0], cause)
        self._label_targets()

    def _refuse(self, number: int, cause: str) -> AssemblyError:
        return AssemblyError(cause, self._file, number + 1, 0, self._original[number])

    def _convert(self, number: int, row: str) -> str:
        if match := re.fullmatch(_DUMPED_HEADING, row):
            self._label_targets()
            self._section = match[1] or ".text"
            return f'.section {self._section}, "a{"x" * ("text" in self._section)}"'
        if "text" not in self._section:
            return _descriptor_row(row)
        if match := re.fullmatch(_DUMPED_INSTRUCTION, row):
            return self._instruction(number, match[1].rstrip(), int(match[2], 16), match[3].split())
        if match := re.fullmatch(_DUMPED_LABEL, row):
            return self._symbol(number, match[2].removesuffix("$local"), int(match[1] or "0", 16))
        if match := re.fullmatch(_DUMPED_RELOCATION, row):
            self._relocate(match[1], match[2].removesuffix("$local"), match[3] or "")
            return ""
        if row.strip() == "..." and self._row_at:
            self._gap = number
            return ""
        return row

    def _symbol(self, number: int, name: str, address: int) -> str:
        if address % _KERNEL_ALIGNMENT == 0 and not self._falls_through() and not re.fullmatch(r"L\d+", name):
            self.functions[number] = name
        return "" if name.endswith(".kd") else f'"{name}":'

    def _falls_through(self) -> bool:
        last = self.rows[self._previous].split()[:1] if self._row_at else []
        return bool(last) and not last[0].startswith(("s_nop", "s_endpgm", "s_setpc", "s_branch", "."))

    def _instruction(self, number: int, text: str, address: int, words: list[str]) -> str:
        if self._gap is not None and address > self._next_address:
            self.rows[self._gap] = f".zero {address - self._next_address}"
        self._gap = None
        if match := re.fullmatch(_NUMERIC_BRANCH, text):
            dwords = (int(match[2]) + 0x8000) % 0x10000 - 0x8000
            self._branches[number] = match[1], address + 4 + 4 * dwords
        elif len(words) == 2 and text.lstrip().startswith(("s_add_u32", "s_addc_u32")):
            # Older versions of LLVM print a literal 0 or -1 as if it were an inline constant.
            text = re.sub(r", (0|-1)$", r", lit(\1)", text)
            if "s_getpc" in self.rows[self._previous]:
                if distance := int.from_bytes(bytes.fromhex(words[1]), signed=True):
                    self._references[number] = address + distance
                else:
                    self._unrelocated.append(number)
        self._row_at[address], self._previous, self._next_address = number, number, address + 4 * len(words)
        return text

    def _relocate(self, kind: str, symbol: str, addend: str) -> None:
        variant = kind.lower().replace("_", "@")
        if symbol == self._section and 0 in self._row_at:
            symbol = self._label(0)
        head = self.rows[self._previous].rpartition(",")[0]
        self.rows[self._previous] = f'{head}, "{symbol}"@{variant}{addend}'
        self._references.pop(self._previous, None)
        if self._unrelocated[-1:] == [self._previous]:
            self._unrelocated.pop()

    def _label(self, address: int) -> str:
        return f".Lline{self._row_at[address] + 1}"

    def _label_targets(self) -> None:
        labelled = {0} & self._row_at.keys()
        for number, address in self._references.items():
            if address not in self._row_at:
                raise self._refuse(number, "the listing lacks what this refers to; load the code object itself")
            self.rows[number] = f"{self.rows[number].rpartition(',')[0]}, {self._label(address)}@rel32@lo+4"
            labelled.add(address)
        for number, (head, address) in self._branches.items():
            if address in self._row_at:
                self.rows[number] = f"{head} {self._label(address)}"
                labelled.add(address)
        for address in labelled:
            number = self._row_at[address]
            self.rows[number] = f"{self._label(address)}: {self.rows[number].lstrip()}"
            if address:
                self.functions.pop(number - 1, None)
        # The next section may start at 0 again.
        self._row_at, self._branches, self._references, self._gap = {}, {}, {}, None


def _descriptor_row(row: str) -> str:
    if row.rstrip().endswith(".kd>:"):
        return ".p2align 6"
    # llvm-objdump counts the reserved SGPRs in, which can make more than an assembler takes.
    if match := re.fullmatch(r"(\s*\.amdhsa_next_free_sgpr) (\d{3})\s*", row):
        return f"{match[1]} {min(int(match[2]), _MOST_SGPRS)}"
    return row if row.lstrip().startswith((".amdhsa_", ".end_amdhsa_kernel")) else ""

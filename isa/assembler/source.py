"""From a file to its lines, without comments."""

from __future__ import annotations

import json
import re
from typing import BinaryIO, NamedTuple

from cdna_emu.isa import limits
from cdna_emu.isa.errors import AssemblyError, Error

_UNBUNDLE = "an offload bundle; extract the code object with clang-offload-bundler --unbundle"
_SIGNATURES = {
    b"__CLANG_OFFLOAD_BUNDLE__": f"{_UNBUNDLE}, or compile with --no-gpu-bundle-output",
    b"CCOB": f"{_UNBUNDLE}, or compile with --no-gpu-bundle-output",
    b"\x10\xff\x10\xad": "an LLVM offload package; extract the code object with llvm-objdump --offloading",
    b"BC\xc0\xde": "LLVM bitcode; compile it to assembly or a code object first",
    b"\x50\xed\x55\xba": "an NVIDIA fat binary, not AMD code",
    b"\x03\x02\x23\x07": "SPIR-V; compile it for a CDNA target first",
    b"!<arch>": "an archive; extract the code object with llvm-ar",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\x93NUMPY": "a NumPy array, not a kernel",
}
_COMMENT_OR_QUOTED = re.compile(
    r"""(?=[;/"'\#])(?:
        (?P<quoted>"(?:\\.|[^"\\\n])*+"?|'\\.'|'[^'\n]*+')
      | (?P<block>/\*(?s:.*?)(?:\*/|(?P<unclosed>\Z)))
      | ;.*|//.*|\#(?!alloc\b|write\b|execinstr\b).*
    )""",
    re.VERBOSE,
)
_C_PREPROCESSOR = re.compile(
    r"#(?:(?:define|undef|if|ifdef|ifndef|elif|endif)\b|\s*include\s*[<\"]|\s+(?:define|ifn?def)\s+[A-Z_]{2})"
)
# What a browser or a word processor leaves in pasted text.
_INVISIBLE = {0xFEFF: "", 0x200B: "", 0xA0: " ", 0x202F: " "}
_TERMINAL_COLOUR = r"\x1b\[[\d;]*[mK]"


class Line(NamedTuple):
    file: str
    number: int
    code: str  # without comments, in the columns that it had, and with macro arguments filled in


def read_bytes(stream: BinaryIO, name: str) -> bytes:
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        if len(data) > limits.FILE_BYTES:
            raise Error(f"{name} is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    return bytes(data)


def read_file(name: str) -> bytes:
    try:
        with open(name, "rb") as stream:
            return read_bytes(stream, name)
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None


def decode_text(data: bytes, name: str) -> str:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise Error(f"{name} is {kind}")
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise Error(f"{name} is a binary file, neither assembly text nor an ELF code object")
    return text


def split_lines(text: str) -> list[str]:
    """The lines as an editor numbers them."""
    if not text.isascii():
        text = text.translate(_INVISIBLE)
    if "\x1b" in text:
        text = re.sub(_TERMINAL_COLOUR, "", text)
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def strip_comments(rows: list[str], file: str) -> list[Line]:
    """The lines that hold more than comments."""
    text = "\n".join(rows)

    def refuse(cause: str, position: int) -> AssemblyError:
        number = text.count("\n", 0, position) + 1
        return AssemblyError(cause, file, number, position - text.rfind("\n", 0, position), rows[number - 1])

    def blank(match: re.Match[str]) -> str:
        if match["quoted"]:
            return match[0]
        if match["unclosed"] is not None:
            raise refuse("the comment has no closing */", match.start())
        if match["block"]:
            return "\n".join(" " * len(row) for row in match[0].split("\n"))
        if _C_PREPROCESSOR.match(match[0]) and not text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip():
            cause = (
                "this line is for the C preprocessor; run `clang -E` on a .S file, or compile C or HIP source, first"
            )
            raise refuse(cause, match.start())
        return ""

    if len(longest := max(rows, key=len)) > limits.LINE_CHARACTERS:
        cause = f"the line is longer than the limit of {limits.LINE_CHARACTERS:,} characters"
        raise AssemblyError(cause, file, rows.index(longest) + 1)
    stripped = map(str.rstrip, _COMMENT_OR_QUOTED.sub(blank, text).split("\n"))
    return [Line(file, number, code) for number, code in enumerate(stripped, 1) if code]

"""What llvm-mc makes of single instructions, in either direction, and what we make of a line."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple

import pytest

from cdna_emu.isa.assembler.parser import parse_statement
from cdna_emu.isa.encoding.matcher import encode_statement
from cdna_emu.isa.errors import AssemblyError
from cdna_emu.isa.targets import TARGETS

_SEPARATOR = bytes.fromhex("5a5a8ebf")  # s_sleep 0x5a5a
_BATCH = 2000  # a crash costs only its own batch

every_target = pytest.mark.parametrize("target", TARGETS.values(), ids=str)


def needs(*tools):
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {', '.join(tools)}")


class Assembled(NamedTuple):
    text: str  # in LLVM's own spelling
    code: bytes


def assemble_line(line, target):
    """The bytes of a line, or the error."""
    try:
        encoded = encode_statement(parse_statement(line), target, lambda node: None)
    except AssemblyError as error:
        return error
    return AssemblyError("there are no symbols") if encoded.fixups else encoded.code


def run_llvm(tool, target, text, *options):
    triple = "-mtriple" if tool == "llc-22" else "-triple"
    command = [tool, f"{triple}=amdgcn-amd-amdhsa", f"-mcpu={target}", *options]
    environment = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"}
    return subprocess.run(command, input=text, capture_output=True, text=True, env=environment, check=False)


def _outputs(inputs, target, separator, option):
    """The output for each input line, or None where llvm-mc complains or crashes."""
    written, printed = separator
    if len(inputs) <= _BATCH:
        run = run_llvm("llvm-mc-22", target, "".join(f"{line}\n{written}\n" for line in inputs), option)
        pieces = run.stdout.split(printed)[:-1]
        if len(pieces) == len(inputs):
            failed = {
                (int(number) - 1) // 2
                for number in re.findall(r"<stdin>:(\d+):\d+: (?:error|warning: invalid)", run.stderr)
            }
            return [None if n in failed else piece for n, piece in enumerate(pieces)]
    half = len(inputs) // 2
    if not half:
        return [None]
    return _outputs(inputs[:half], target, separator, option) + _outputs(inputs[half:], target, separator, option)


def llvm_assemble(lines, target):
    """For each line an `Assembled`, or None if LLVM refuses it or it needs a symbol."""
    pieces = _outputs(lines, target, (".byte 1", ".byte\t1\n"), "-show-encoding")
    matches = (re.search(r"\t(.*?) *; encoding: \[((?:0x..,?)+)\]", piece or "") for piece in pieces)
    return [found and Assembled(found[1], bytes.fromhex(re.sub("0x|,", "", found[2]))) for found in matches]


def _block(code):
    return f"[{' '.join(map(hex, code))}]"


def llvm_disassemble(codes, target):
    """For each string of bytes LLVM's text, or None if it is not exactly one instruction."""
    pieces = _outputs([*map(_block, codes)], target, (_block(_SEPARATOR), "\ts_sleep 0x5a5a\n"), "--disassemble")
    return [piece.strip() if piece and piece.count("\n") == 1 else None for piece in pieces]

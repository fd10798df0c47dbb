"""`cdna-emu disasm`: a code object as assembly."""

from __future__ import annotations

import argparse
import sys

from cdna_emu.isa.assembler.writer import write_program
from cdna_emu.isa.targets import TARGETS
from cdna_emu.module import load
from cdna_emu.tools.launching.options import add_assembler_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a code object (.hsaco, .co or .o), or assembly, to see it with its macros expanded; - is standard input",
    )
    parser.add_argument("--target", help=f"{', '.join(TARGETS)}, for a file that names none")
    add_assembler_options(parser)


def main(options: argparse.Namespace) -> int:
    module = load(options.file, options.target, symbols=dict(options.symbols), include_dirs=options.include_dirs)
    sys.stdout.write(write_program(module.program))
    return 0

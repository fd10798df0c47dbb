"""`cdna-emu disasm`: a code object as assembly."""

from __future__ import annotations

import argparse
import sys

from cdna_emu.isa.assembler.writer import write_program
from cdna_emu.isa.loader import load_program
from cdna_emu.isa.targets import TARGETS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a code object (.hsaco, .co or .o), or assembly, to see it with its macros expanded; - is standard input",
    )
    parser.add_argument("--target", help=f"{', '.join(TARGETS)}, for a file that names none")


def main(options: argparse.Namespace) -> int:
    sys.stdout.write(write_program(load_program(options.file, options.target)))
    return 0

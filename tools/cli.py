"""The `cdna-emu` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cdna_emu.isa.errors import Error

COMMANDS = {
    "run": "run a kernel from a file, or a library program",
    "programs": "list, print and check the library programs",
    "trace": "show what each instruction changes",
    "debug": "step through a kernel at a prompt",
    "profile": "annotate the source with exact counts",
    "layout": "show which lane and register hold which matrix element",
    "explain": "describe an instruction and show its definition",
    "disasm": "print a code object as assembly",
}
BAD_INPUT = 2
INTERRUPTED = 130


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cdna-emu", description="Runs AMD CDNA GPU assembly on an ordinary CPU.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name == chosen:  # importing the others would only slow the start
            module = import_module(f"cdna_emu.tools.commands.{name}")
            module.configure(command)
            command.set_defaults(main=module.main)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        options = _parser(argv[0] if argv else None).parse_args(argv)
        status: int = options.main(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    return status

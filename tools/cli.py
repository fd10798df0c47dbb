"""The `cdna-emu` command."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.tools.printable import printable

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
_FIRST_STEPS = """first steps:
  cdna-emu run first_mfma
  cdna-emu programs
  cdna-emu COMMAND --help"""


class _Version(argparse.Action):
    """Looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *unused: object, **also_unused: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version("cdna-emu"))
        parser.exit()


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cdna-emu", description="Runs AMD CDNA GPU assembly on an ordinary CPU.")
    parser.epilog, parser.formatter_class = _FIRST_STEPS, argparse.RawDescriptionHelpFormatter
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name == chosen:  # importing the others would only slow the start
            module = import_module(f"cdna_emu.tools.commands.{name}")
            command.formatter_class = parser.formatter_class
            module.configure(command)
            command.set_defaults(main=module.main)
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    first = argv[0] if argv else None
    parser = _parser(first)
    if first is None:
        parser.exit(BAD_INPUT, parser.format_help())
    if first not in COMMANDS and not first.startswith("-"):
        hint = did_you_mean(first, COMMANDS) or f"; to run a kernel, write `cdna-emu run {first}`"
        raise Error(f"{first} is not a command{hint}")
    return parser.parse_args(argv)


def _set_up_process() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when a reader such as `head` has had enough
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting NumPy's threads costs more than they save here
    gc.set_threshold(100_000)  # nearly all that is made stays, so looking for garbage is mostly wasted
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _set_up_process()
        argv = sys.argv[1:]
    try:
        options = _parse(argv)
        status: int = options.main(options)
        sys.stdout.flush()
    except (Error, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("error: there is not enough memory", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    return status

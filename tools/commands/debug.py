"""`cdna-emu debug`: step through a kernel at a prompt."""

from __future__ import annotations

import argparse
import sys

from cdna_emu.isa.errors import Error
from cdna_emu.tools.cli import BAD_INPUT
from cdna_emu.tools.debugger.prompt import Prompt
from cdna_emu.tools.debugger.session import Session
from cdna_emu.tools.launching import add_options, prepare
from cdna_emu.trace.choices import one_wave, one_workgroup

_EXAMPLES = """examples:
  cdna-emu debug first_mfma
  cdna-emu debug mma_op_gemm --workgroup 1 --wave 2
  cdna-emu debug k.s --arg x=iota:f32:64 < commands.txt

At the prompt, `help` lists the commands."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.usage = "%(prog)s FILE|NAME [options]"
    add = parser.add_argument_group("where to start").add_argument
    add("--workgroup", default="0", metavar="X[,Y[,Z]]", help="its id, or its number in launch order (default: 0)")
    add("--wave", default="0", metavar="N", help="default: 0")
    add_options(parser)


def main(options: argparse.Namespace) -> int:
    if options.file == "-":
        raise Error("the debugger reads its commands from standard input, so give the kernel as a file")
    job = prepare(options)
    geometry, is_typed = job.launch.geometry, sys.stdin.isatty()
    group, wave = one_workgroup(options.workgroup, geometry), one_wave(options.wave, geometry)
    prompt = Prompt(job, Session(job.launch, job.buffers, group, wave))
    if is_typed:
        print("`help` lists the commands, and an empty line repeats the last.")
    prompt.run(is_typed)
    if prompt.status is None and (options.save or options.expect):
        print("nothing was saved or compared, since the launch did not reach its end", file=sys.stderr)
    return BAD_INPUT if prompt.mistakes and not is_typed else prompt.status or 0

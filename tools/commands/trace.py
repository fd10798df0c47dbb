"""`cdna-emu trace`: show what each instruction changes."""

from __future__ import annotations

import argparse
import os
import sys

from cdna_emu.isa.errors import Error
from cdna_emu.tools.launching import add_options, prepare
from cdna_emu.tools.launching.npy_files import check_destination
from cdna_emu.tools.launching.options import integer
from cdna_emu.tools.printable import counted, printable
from cdna_emu.trace import Trace, write_jsonl

_EXAMPLES = """examples:
  cdna-emu trace lane_ids --workgroup 0 --wave 1
  cdna-emu trace first_mfma --matrices
  cdna-emu trace mma_op_gemm --workgroup 1,0 --wave 2 --registers a[0:3] --count 20
  cdna-emu trace k.s --arg x=iota:f32:64 --watch v1,vcc --lanes 0-3
  cdna-emu trace k.s --arg x=iota:f32:64 --format jsonl > k.jsonl
  cdna-emu trace first_mfma --html first_mfma.html"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.usage = "%(prog)s FILE|NAME [options]"
    add = parser.add_argument_group("what to trace (default: everything)").add_argument
    add("--workgroup", action="append", metavar="X[,Y[,Z]]", help="its id, or numbers in launch order such as 0-3")
    add("--wave", action="append", metavar="N,...", help="waves of each workgroup, as in 0 or 0-1,3")
    add("--lanes", action="append", metavar="N,...", help="lanes, as in 0-3,32")
    add("--registers", action="append", metavar="R,...", help="only writes to these, as in v4,a[0:3],exec")
    add("--lines", action="append", metavar="N,...", help="lines, labels or addresses, as in 10-20,loop,0x40")
    add("-n", "--count", type=integer, metavar="N", help="at most N instructions; the rest runs untraced")

    add = parser.add_argument_group("what to show").add_argument
    add("--watch", action="append", default=[], metavar="R,...", help="these registers, after every instruction")
    add("--inputs", action="store_true", help="the registers that each instruction reads")
    add("--full", action="store_true", help="every lane, also where the values have no pattern")
    add("--matrices", action="store_true", help="the operands of matrix instructions, as matrices")
    add("--format", choices=["text", "jsonl"], default="text", help="default: text")
    add("--html", metavar="FILE", help="write a page that steps through the trace, and works offline")
    add_options(parser)


def main(options: argparse.Namespace) -> int:
    _check_output(options)
    job = prepare(options)
    trace = Trace(
        job.launch,
        workgroups=options.workgroup,
        waves=options.wave,
        lanes=options.lanes,
        registers=options.registers,
        lines=options.lines,
        count=options.count,
        watch=options.watch,
        inputs=options.inputs or options.matrices or options.format == "text",
        names=job.buffers,
    )
    if options.html:
        _write_page(trace, options)
    elif options.format == "jsonl":
        write_jsonl(trace, sys.stdout.buffer)
    else:
        from rich.console import Console

        from cdna_emu.tools.trace.text import print_trace

        print_trace(trace, Console(), options.inputs, options.full, options.matrices)
    return job.finish(trace.findings(), trace.instructions, quiet=options.format == "jsonl", is_traced=True)


def _check_output(options: argparse.Namespace) -> None:
    if options.format == "jsonl" and options.html:
        raise Error("--html and --format are different outputs; choose one")
    if options.matrices and (options.lanes or options.registers):
        raise Error("--matrices needs whole operands, so it does not go with --lanes or --registers")
    if options.html is not None:
        path = check_destination(options.html)
        if path.exists() and os.path.exists(options.file) and path.samefile(options.file):
            raise Error(f"--html {options.html} would overwrite the kernel")


def _write_page(trace: Trace, options: argparse.Namespace) -> None:
    from cdna_emu.tools.trace.page import MOST_STEPS, trace_page

    page = trace_page(trace, options.count or MOST_STEPS)
    check_destination(options.html).write_text(page.html, encoding="utf-8")
    advice = "; choose others with --workgroup, --wave or --lines, or more with --count" * page.is_cut
    print(
        printable(f"wrote {options.html} with {'the first ' * page.is_cut}{counted(page.steps, 'instruction')}{advice}")
    )

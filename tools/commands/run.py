"""`cdna-emu run`: run a kernel from a file, or a library program."""

from __future__ import annotations

import argparse

from cdna_emu.tools.launching import add_options, prepare
from cdna_emu.tools.launching.report import outcome_record, print_json, print_outcome, refusals_as_json

_EXAMPLES = """examples:
  cdna-emu run first_mfma
  cdna-emu run mma_op_gemm --set m=100,n=72 --dtype bf16 --target gfx950
  cdna-emu run k.s --grid 4,4 --block 256 --arg a=a.npy --arg c=zeros:f32:128x128 --arg i32:128 --save c=c.npy
  cdna-emu run k.hsaco --arg x=x.npy:bf16 --arg y=zeros:bf16:64 --expect y=y.npy --rtol 1e-2 --format json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.usage = "%(prog)s FILE|NAME [options]"
    add_options(parser)
    parser.add_argument("--format", choices=["text", "json"], default="text", help="default: text")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only findings and failures")


def main(options: argparse.Namespace) -> int:
    with refusals_as_json(options.format == "json"):
        job = prepare(options)
        outcome = job.conclude(*job.run())
    if options.format == "json":
        print_json(outcome_record(outcome))
    else:
        print_outcome(outcome, options.quiet)
    return outcome.status

"""`cdna-emu profile`: annotate the source with exact counts."""

from __future__ import annotations

import argparse

from rich.console import Console

from cdna_emu.isa.errors import Error
from cdna_emu.profile import measure
from cdna_emu.tools import profile_view
from cdna_emu.tools.launching import add_options, prepare
from cdna_emu.tools.launching.progress import progress_bar
from cdna_emu.tools.launching.report import launch_text, outcome_record, print_json, print_outcome, refusals_as_json

_EXAMPLES = """examples:
  cdna-emu profile lds_transpose
  cdna-emu profile mma_op_gemm --set swizzle=off --summary
  cdna-emu profile k.s --grid 4 --block 256 --arg x=random:f32:1024 --by origin"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.usage = "%(prog)s FILE|NAME [options]"
    add_options(parser)
    parser.add_argument(
        "--by",
        choices=profile_view.ROWS,
        default="line",
        help="a row for each source line (the default), for each instruction, or for each line that .loc names",
    )
    parser.add_argument("--summary", action="store_true", help="leave the annotated source out")
    parser.add_argument("--format", choices=["text", "json"], default="text", help="default: text")


def main(options: argparse.Namespace) -> int:
    with refusals_as_json(options.format == "json"):
        job = prepare(options)
        launch, program = job.launch, job.launch.kernel.module.program
        if options.by == "origin" and not any(line.origin for line in program.lines.values()):
            raise Error(f"--by origin needs .loc lines, and {program.name} has none; compile it to assembly with -g")
        with progress_bar(launch.geometry.groups) as progress:
            profile = measure(launch, progress)
        outcome = job.conclude(profile.findings, profile.instructions)
    if options.format == "json":
        print_json(outcome_record(outcome) | {"profile": profile_view.profile_record(profile)})
        return outcome.status
    rows = profile_view.ROWS[options.by](profile, program)
    console = Console()
    if not options.summary:
        profile_view.print_rows(rows, console)
        console.print()
    console.print(launch_text(launch, profile.instructions), soft_wrap=True)
    profile_view.print_summary(profile, rows, console)
    print_outcome(outcome, shows_launch=False)
    return outcome.status

"""`cdna-emu programs`: list, print and check the library programs."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import product

from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.targets import find_target
from cdna_emu.programs import INCLUDE_DIR, PROGRAMS, Case, LibraryProgram, find_program

_EXAMPLES = """examples:
  cdna-emu programs
  cdna-emu programs first_mfma > my_mfma.s
  cdna-emu programs mma_op.inc
  cdna-emu programs mma_op_gemm --options
  cdna-emu programs --check --target gfx950"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("name", nargs="?", metavar="NAME", help="a program or an include file to print")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--options", action="store_true", help="show the targets, dtypes and options of NAME, or of every program")
    add("--check", action="store_true", help="run NAME, or every program, and compare with NumPy")
    add("--include-dir", action="store_true", help="print the folder of the include files, for llvm-mc's -I")
    add = parser.add_argument_group("with --check").add_argument
    add("--target", help="check on this target, and leave out the programs that do not run on it")
    add("--all", action="store_true", help="check every dtype on every target, not just the defaults")
    add("--seed", type=int, help="the seed of the inputs (default: 0)")


def main(options: argparse.Namespace) -> int:
    if options.check:
        return _check(list(_cases(options)))
    if options.target or options.all or options.seed is not None:
        raise Error("--target, --all and --seed go with --check")
    if options.include_dir:
        print(INCLUDE_DIR)
    elif options.options:
        print("\n\n".join(map(_describe, _chosen(options.name))))
    elif options.name:
        sys.stdout.write(_source(options.name))
    else:
        print(_listing())
    return 0


def _chosen(name: str | None) -> list[LibraryProgram]:
    return [find_program(name)] if name else list(PROGRAMS.values())


def _include_files() -> list[str]:
    return sorted(path.name for path in INCLUDE_DIR.glob("*.inc"))


def _source(name: str) -> str:
    if not name.endswith(".inc"):
        return find_program(name.removesuffix(".s")).source
    if name not in (names := _include_files()):
        raise Error(f"there is no include file {name}{did_you_mean(name, names) or '; see `cdna-emu programs`'}")
    return (INCLUDE_DIR / name).read_text(encoding="utf-8")


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _listing() -> str:
    ladder = [(each.name, each.summary) for each in PROGRAMS.values() if not each.primitive]
    primitives = [(each.name, each.primitive, each.summary) for each in PROGRAMS.values() if each.primitive]
    return (
        f"For learners, in order:\n{_columns(ladder)}\n\n"
        f"Mojo's primitives:\n{_columns(primitives)}\n\n"
        f"Macros that any kernel can .include:\n  {'  '.join(_include_files())}\n\n"
        "`cdna-emu run NAME` runs a program. `cdna-emu programs NAME` prints it, and with --options lists its options."
    )


def _describe(program: LibraryProgram) -> str:
    rows = [
        ("target", program.default_target, f"one of {', '.join(program.targets)}"),
        ("dtype", program.dtypes[0], f"one of {', '.join(program.dtypes)}"),
    ]
    for name, option in program.options.items():
        default = ("off", "on")[option.default] if isinstance(option.default, bool) else str(option.default)
        rows.append((name, default, f"{option.help} ({option.allowed})"))
    return f"{program.name}: {program.summary}\n{_columns(rows)}"


def _cases(options: argparse.Namespace) -> Iterator[Case]:
    target = options.target and find_target(options.target).name
    for program in _chosen(options.name):
        if target and target not in program.targets and not options.name:
            continue
        targets = [target] if target else program.targets if options.all else [program.default_target]
        for each, dtype in product(targets, program.dtypes if options.all else program.dtypes[:1]):
            yield program.prepare(each, options.seed, dtype)


def _check(cases: Sequence[Case]) -> int:
    """A program passes if it matches NumPy and the default checks find nothing."""
    from cdna_emu import KernelError

    failures = 0
    width = max(len(case.name) for case in cases)
    for case in cases:
        try:
            findings = case.kernel.launch(case.grid, case.block, case.args, case.lds_bytes).findings
        except KernelError as error:
            findings = error.findings
        comparison = case.compare()
        passed = comparison.passed and not findings
        failures += not passed
        print(f"{'ok' if passed else 'FAILED':6}  {case.name:{width}}  {case.target}  {case.dtype:5}  {comparison}")
        for finding in findings:
            print(finding)
        sys.stdout.flush()
    print(f"{len(cases) - failures} of {len(cases)} passed")
    return int(failures > 0)

"""The options that describe a launch."""

from __future__ import annotations

import argparse
import re
from functools import partial

from cdna_emu.isa.targets import TARGETS
from cdna_emu.launch import MAX_INSTRUCTIONS


def add_assembler_options(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    add = partial(parser.add_argument, action="append", default=[])
    add("-D", dest="symbols", type=symbol, metavar="NAME[=N]", help="define an assembler symbol")
    add("-I", dest="include_dirs", metavar="FOLDER", help="look for .include files here too")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE|NAME", help="assembly, a code object, - for standard input, or a library program"
    )
    group = parser.add_argument_group("the kernel")
    add = group.add_argument
    add("--kernel", metavar="NAME", help="which one, if the file has several")
    add("--target", help=f"{', '.join(TARGETS)}, for a library program or a file that names none")
    add_assembler_options(group)

    add = parser.add_argument_group("the launch").add_argument
    add("--grid", type=extent, metavar="X[,Y[,Z]]", help="workgroups (default: 1)")
    add("--block", type=extent, metavar="X[,Y[,Z]]", help="work-items in each (default: from the metadata, or 64)")
    add("--lds-bytes", type=integer, metavar="N", help="dynamic LDS")
    add(
        "--arg",
        dest="args",
        metavar="[NAME=]VALUE",
        help="the next argument: FILE.npy[:TYPE], zeros|ones|iota|random:TYPE:SHAPE, full:TYPE:SHAPE:N, TYPE:N, "
        "null, @NAME, or a struct of those in parentheses",
        action="append",
        default=[],
    )
    add("--packed", action="store_true", help="lay the arguments out as one struct, whatever the metadata says")
    add("--seed", type=integer, metavar="N", help="the seed of random inputs (default: 0)")
    add("--checks", metavar="NAME,...", help="all, none, default, or names; --checks=-NAME leaves one out")
    add("--threads", type=integer, metavar="N", help="host threads (default: one for each core)")
    add(
        "--max-instructions",
        type=integer,
        default=MAX_INSTRUCTIONS,
        metavar="N",
        help=f"how many a workgroup may run before it counts as hung (default: {MAX_INSTRUCTIONS:,})",
    )

    add = parser.add_argument_group("library programs").add_argument
    add(
        "--set",
        dest="sizes",
        metavar="NAME=VALUE,...",
        help="sizes and switches, as in m=100,swizzle=off",
        action="append",
        default=[],
    )
    add("--dtype", metavar="TYPE", help="the element type")
    add("--like", metavar="NAME", help="run FILE with the launch, inputs and NumPy reference of this program")

    add = parser.add_argument_group("the results").add_argument
    add("--save", metavar="NAME=FILE.npy", help="write a buffer, if the run succeeds", action="append", default=[])
    add(
        "--expect",
        metavar="NAME=FILE.npy",
        help="compare a buffer with a file, or with a generator",
        action="append",
        default=[],
    )
    add("--rtol", type=tolerance, default=0.0, metavar="X", help="the relative tolerance of --expect (default: 0)")
    add("--atol", type=tolerance, default=0.0, metavar="X", help="its absolute tolerance (default: 0)")


# argparse names these functions in its messages: "invalid integer value".


def integer(text: str) -> int:
    return int(text) if text.isdecimal() else int(text, 0)


def extent(text: str) -> int | tuple[int, ...]:
    """`0x10` is sixteen, as it is everywhere else."""
    text = text.strip("()[] ").rstrip(",").lower()
    try:
        sizes = tuple(integer(size.strip()) for size in re.split("," if text.startswith("0x") else "[,x]", text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"write up to three sizes, as in 256 or 16,16, not {text!r}") from None
    return sizes if len(sizes) > 1 else sizes[0]


def symbol(text: str) -> tuple[str, int]:
    name, has_value, value = text.partition("=")
    if not name:
        raise ValueError(text)
    return name, integer(value) if has_value else 1


def tolerance(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)

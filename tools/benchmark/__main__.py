"""Runs sections of the benchmark, and prints a row for each figure."""

from __future__ import annotations

import argparse
import os
import platform

from llvmlite.binding import get_host_cpu_name

from cdna_emu.tools.benchmark import matrix, starting, throughput

SECTIONS = {
    "start": starting.commands,
    "size": starting.long_kernels,
    "programs": throughput.programs,
    "scaling": throughput.scaling,
    "trace": throughput.tracing,
    "hosts": throughput.hosts,
    "matrix": matrix.formats,
    "gemm": throughput.large_gemm,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cdna_emu.tools.benchmark", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="default: all")
    names = parser.parse_args().only
    print(f"{get_host_cpu_name()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        print(f"\n{name}: {SECTIONS[name].__doc__}")
        for label, figures in SECTIONS[name]():
            print(f"  {label:56} {figures}", flush=True)


if __name__ == "__main__":
    main()

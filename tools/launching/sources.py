"""Makes a `Job` from the options: for a file, or for a library program."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cdna_emu.arguments import Packed
from cdna_emu.geometry import Extent
from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.targets import LANES
from cdna_emu.launch import Launch
from cdna_emu.module import Kernel, load
from cdna_emu.programs import PROGRAMS, Case, find_program
from cdna_emu.tools.launching.comparison import Expectation, Verdict
from cdna_emu.tools.launching.job import Job
from cdna_emu.tools.launching.npy_files import check_destination
from cdna_emu.tools.launching.values import ValueReader, blaming, split_name


def prepare(options: argparse.Namespace) -> Job:
    """Checks all that can be checked before the run. A file of a library program's name wins over the program."""
    file = options.file
    if file in PROGRAMS and not os.path.isfile(file):
        if options.like:
            raise Error(f"--like goes with a file of your own, and {file} is a library program")
        return _library_job(options, file, None)
    if file.isidentifier() and not os.path.exists(file):
        hint = did_you_mean(file, PROGRAMS) or "; `cdna-emu programs` lists them"
        raise Error(f"there is no file or library program {file}{hint}")
    return _library_job(options, options.like, file) if options.like else _file_job(options)


def _file_job(options: argparse.Namespace) -> Job:
    if options.sizes or options.dtype:
        raise Error("--set and --dtype are for library programs; for an edited copy of one, add --like NAME")
    module = load(options.file, options.target, symbols=dict(options.symbols), include_dirs=options.include_dirs)
    if options.kernel is None and len(module.kernels) > 1:
        raise Error(f"{module.program.name} has several kernels; choose one with --kernel: {', '.join(module.kernels)}")
    kernel = module.kernel(options.kernel)
    reader = ValueReader(module.target.generation, options.seed or 0)
    values = reader.arguments(options.args, kernel.info, options.packed)
    args = Packed(*values) if options.packed else values
    launch = _launch(options, kernel, 1, _default_block(kernel), args)
    return _job(options, launch, reader, [])


def _default_block(kernel: Kernel) -> Extent:
    """Compilers put 1,024 where the source sets no bound, so only a smaller limit says what was meant."""
    required, limit = (kernel.info.metadata.get(key) for key in (".reqd_workgroup_size", ".max_flat_workgroup_size"))
    if isinstance(required, list) and any(required):
        return required
    return limit if isinstance(limit, int) and 0 < limit < 1024 else LANES


def _library_job(options: argparse.Namespace, name: str, file: str | None) -> Job:
    if options.args or options.packed:
        raise Error(f"{name} makes its own arguments; to pass yours, copy it with `cdna-emu programs {name} > my.s`")
    case = find_program(name).prepare(options.target, options.seed, options.dtype, **_sizes(options.sizes))
    if file or options.symbols or options.include_dirs:
        symbols = {**case.symbols, **dict(options.symbols)}
        module = load(file or case.path, case.target, symbols=symbols, include_dirs=options.include_dirs)
    else:
        module = case.module
    kernel = module.kernel(options.kernel or (name if name in module.kernels else None))
    reader = ValueReader(module.target.generation, options.seed or 0)
    reader.buffers.update({key: value for key, value in case.arguments.items() if isinstance(value, np.ndarray)})
    launch = _launch(options, kernel, case.grid, case.block, case.args, case.lds_bytes)
    return _job(options, launch, reader, [lambda: _against_numpy(case)])


def _sizes(texts: Sequence[str]) -> dict[str, str]:
    sizes = {}
    for item in (item for text in texts for item in text.split(",")):
        name, value = split_name(item)
        if not name:
            raise Error(f"--set takes NAME=VALUE, as in --set m=100,n=64, not {item!r}")
        if name in ("target", "seed", "dtype", "self"):
            raise Error(f"{name} is not a size; --target, --seed and --dtype are options of their own")
        sizes[name] = value
    return sizes


def _against_numpy(case: Case) -> Verdict:
    result = case.compare()
    record: dict[str, object] = {
        "buffer": ",".join(case.expected),
        "reference": "NumPy",
        "passed": result.passed,
        "elements": result.elements,
        "mismatches": result.mismatches,
        "max_error": result.max_error if np.isfinite(result.max_error) else None,
    }
    return Verdict(result.passed, str(result), [], record)


def _launch(
    options: argparse.Namespace,
    kernel: Kernel,
    grid: Extent,
    block: Extent,
    args: Sequence[object] | Packed,
    lds_bytes: int = 0,
) -> Launch:
    """The options override the sizes that are given here."""
    grid = grid if options.grid is None else options.grid
    block = block if options.block is None else options.block
    lds_bytes = lds_bytes if options.lds_bytes is None else options.lds_bytes
    return Launch(kernel, grid, block, args, lds_bytes, options.checks, options.threads, options.max_instructions)


def _job(options: argparse.Namespace, launch: Launch, reader: ValueReader, checks: list[Callable[[], Verdict]]) -> Job:
    if (options.rtol or options.atol) and not options.expect:
        raise Error("--rtol and --atol go with --expect")
    for text in options.expect:
        with blaming("--expect", text):
            name, source = _named_file(text)
            actual = reader.buffer(name)
            checks.append(Expectation(name, actual, source, reader.array(source), options.rtol, options.atol).check)
    destinations: dict[Path, str] = {}
    for text in options.save:
        with blaming("--save", text):
            name, file = _named_file(text)
            reader.buffer(name)
            path = check_destination(file)
            if destinations.setdefault(path, name) != name:
                raise Error(f"{destinations[path]} is saved to the same file")
            if path.exists() and os.path.exists(options.file) and path.samefile(options.file):
                raise Error("that would overwrite the kernel")
    return Job(launch, reader.buffers, checks, destinations)


def _named_file(text: str) -> tuple[str, str]:
    name, file = split_name(text)
    if not name or not file:
        raise Error("write a buffer's name and a file, as in c=c.npy")
    return name, file

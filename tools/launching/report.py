"""The outcome of a run, for people and as JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from rich.console import Console
from rich.text import Text

from cdna_emu.engine.state import Array
from cdna_emu.geometry import Triple
from cdna_emu.isa.errors import AssemblyError, Error
from cdna_emu.launch import Launch
from cdna_emu.tools.findings_view import finding_record, print_findings
from cdna_emu.tools.launching.comparison import element_text, shape_text
from cdna_emu.tools.launching.element_types import integer_range, is_untyped, short_name
from cdna_emu.tools.launching.job import Outcome
from cdna_emu.tools.printable import counted, printable

_HEAD, _TAIL = 4, 2  # rows shown of a long buffer
_LARGEST_SUMMARISED = 1 << 26


def _extent_text(extent: Triple) -> str:
    return "x".join(map(str, extent)).removesuffix("x1").removesuffix("x1")


def launch_text(launch: Launch, instructions: int) -> Text:
    grid, block = map(_extent_text, launch.geometry)
    facts = f" on {launch.kernel.module.target}: grid {grid}, block {block}, {counted(instructions, 'instruction')}"
    return Text.assemble((printable(launch.kernel.name), "bold"), facts)


def print_json(record: dict[str, object]) -> None:
    print(json.dumps(record, indent=2))


@contextmanager
def refusals_as_json(is_wanted: bool) -> Iterator[None]:
    """So that whatever reads the report gets one for bad input too."""
    try:
        yield
    except Error as error:
        if is_wanted:
            located = error if isinstance(error, AssemblyError) else AssemblyError(str(error))
            place = {"file": located.file or None, "line": located.line or None, "column": located.column or None}
            print_json({"passed": False, "error": {"message": located.message, **place, "notes": located.notes}})
        raise


def _remarks(launch: Launch) -> Iterator[str]:
    """Metadata seldom says what a pointer points to, and float64 is what NumPy makes unless told otherwise."""
    doubles = [name for name, element in launch.element_types.items() if element == "float64"]
    mnemonics = " ".join(each.name for each in launch.kernel.listing.distinct) if doubles else ""
    if "f64" not in mnemonics and ("f32" in mnemonics or "f16" in mnemonics):
        for name in doubles:
            yield f"{name} holds f64, but the kernel computes only with narrower floats; is its type right?"


def outcome_record(outcome: Outcome) -> dict[str, object]:
    launch = outcome.launch
    return {
        "passed": not outcome.status,
        "kernel": launch.kernel.name,
        "target": launch.kernel.module.target.name,
        **launch.geometry._asdict(),
        "instructions": outcome.instructions,
        "findings": [finding_record(finding) for finding in outcome.findings],
        "notes": list(_remarks(launch)),
        "changed": [
            {"buffer": name, "dtype": short_name(array.dtype), "shape": array.shape}
            for name, array in outcome.changed.items()
        ],
        "comparisons": [verdict.record for verdict in outcome.verdicts],
        "saved": [{"buffer": name, "file": str(path)} for path, name in outcome.saved.items()],
    }


def print_outcome(outcome: Outcome, quiet: bool = False, shows_launch: bool = True, is_traced: bool = False) -> None:
    out, errors = Console(soft_wrap=True, quiet=quiet), Console(soft_wrap=True, stderr=True)
    print_findings(outcome.findings, outcome.launch.kernel.module.program, errors)
    for remark in _remarks(outcome.launch):
        errors.print(Text.assemble(("note: ", "bold cyan"), printable(remark)))
    if shows_launch and not outcome.has_error and not quiet:
        out.print(launch_text(outcome.launch, outcome.instructions))
        for name, array in outcome.changed.items():
            out.print(Text("\n").join(_buffer_rows(name, array, out.width)))
        if not outcome.changed:
            hint = "; `cdna-emu trace` shows the registers" * (not is_traced and not outcome.launch.element_types)
            out.print(Text(f"no buffer changed{hint}"))
    for verdict in outcome.verdicts:
        console, word = (out, ("ok: ", "bold green")) if verdict.passed else (errors, ("failed: ", "bold red"))
        console.print(Text.assemble(word, printable("\n  ".join([verdict.summary, *verdict.details]))))
    for path, name in outcome.saved.items():
        out.print(Text(printable(f"saved {name} to {path}")))
    if outcome.findings:
        tally = ", ".join(counted(n, kind) for kind, n in Counter(each.severity for each in outcome.findings).items())
        errors.print(Text.assemble(("failed: " * outcome.has_error, "bold red"), tally))
    for path in outcome.unsaved:
        errors.print(Text(printable(f"{path} was not written, since the run failed")))


def _buffer_rows(name: str, array: Array, width: int) -> Iterator[Text]:
    """The first and last rows, with as many columns as fit. A vector is folded into rows."""
    yield Text.assemble(
        (printable(name), "bold cyan"), f": {short_name(array.dtype)} {shape_text(array.shape)}", (_range(array), "dim")
    )
    flat = array.reshape(-1)
    is_vector = array.ndim < 2 or array.shape[-1] in (1, array.size)
    label_width = len(str([size - 1 for size in ([array.size] if is_vector else array.shape[:-1])])) + 2

    def rows_of(columns: int) -> tuple[dict[int, list[str]], int]:
        length = columns if is_vector else array.shape[-1]
        starts = range(0, flat.size, length)
        shown = starts if len(starts) <= _HEAD + _TAIL + 1 else [*starts[:_HEAD], *starts[-_TAIL:]]
        rows = {start: _cells(flat[start : start + length], columns) for start in shown}
        return rows, max(len(cell) for cells in rows.values() for cell in cells) + 2

    for columns in (32, 16, 8, 4, 2) if is_vector else range(min(array.shape[-1], width // 3), 0, -1):
        rows, cell_width = rows_of(columns)
        if label_width + cell_width * max(map(len, rows.values())) <= width:
            break
    for index, (start, cells) in enumerate(rows.items()):
        if index == _HEAD and start > _HEAD * (columns if is_vector else array.shape[-1]):
            yield Text("...".rjust(label_width), "dim")
        position = [start] if is_vector else [int(each) for each in np.unravel_index(start, array.shape)[:-1]]
        yield Text.assemble((str(position).rjust(label_width), "dim"), *(cell.rjust(cell_width) for cell in cells))


def _cells(row: Array, columns: int) -> list[str]:
    if len(row) <= columns:
        return [_cell(value) for value in row]
    tail = (columns - 1) // 3
    return [*map(_cell, row[: max(columns - 1 - tail, 1)]), "...", *map(_cell, row[len(row) - tail :])]


def _is_real(array: Array | np.generic) -> bool:
    return not is_untyped(array.dtype) and "complex" not in array.dtype.name


def _cell(value: np.generic) -> str:
    is_float = _is_real(value) and integer_range(value.dtype) is None
    return f"{value.item():.5g}" if is_float else element_text(value)


def _range(array: Array) -> str:
    if not _is_real(array) or array.size > _LARGEST_SUMMARISED:
        return ""
    with np.errstate(invalid="ignore"):
        values = array if array.dtype.kind in "iu" or array.itemsize > 2 else array.astype(np.float32)
        finite, nans = values[np.isfinite(values)], int(np.isnan(values).sum())
    parts = [f"from {_cell(finite.min())} to {_cell(finite.max())}"] if finite.size else []
    parts += [f"{n:,} {kind}" for kind, n in (("NaN", nans), ("infinite", array.size - finite.size - nans)) if n]
    return "".join(f", {part}" for part in parts)

"""A profile as annotated source with a summary, and as JSON."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePath
from textwrap import wrap
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from cdna_emu.isa.program import Origin, Program
from cdna_emu.isa.targets import LANES
from cdna_emu.profile import Counts, Occupancy, Profile, Resources, Site
from cdna_emu.tools.findings_view import origin_text, place_record, without_comment
from cdna_emu.tools.printable import counted, printable

_NARROWEST_SOURCE = 44  # with less room than this, notes go below their lines
_WORST_LINES = 3
_MOST_IDLE_ROWS = 8  # a longer run of rows that were never executed is folded
_UNSHOWN_LABELS = (".Ltmp", ".Lfunc")
_UNCONFIRMED = "?"
_NO_ORIGIN = Origin("(no source line)", 0, 0)
_LABEL = re.compile(r"\s*([\w.$]+:)\s*")


class Row(NamedTuple):
    """A line of source, with the counts of all the instructions that it stands for."""

    file: str
    number: str
    text: str
    counts: Counts
    label: str = ""  # the one just above it


def profile_record(profile: Profile) -> dict[str, object]:
    return {
        "total": profile.total._asdict(),
        "mix": profile.mix,
        "cache_line_bytes": profile.cache_line_bytes,
        "resources": profile.resources._asdict(),
        "occupancy": profile.occupancy._asdict() | {"limited_by": profile.occupancy.limited_by},
        "sites": [
            place_record(site.source, site.address)
            | {"mnemonic": site.mnemonic, "unit": site.unit, **site.counts._asdict()}
            for site in profile.sites
        ],
    }


def _rows_by_instruction(profile: Profile, program: Program) -> list[Row]:
    labels = {address: f"{name}:" for name, address in program.symbols.items() if not name.startswith(_UNSHOWN_LABELS)}
    return [
        Row(source.file, str(source.line or hex(address)), source.text, counts, labels.get(address, ""))
        for address, source, _, _, counts in profile.sites
    ]


def _rows_by_line(profile: Profile, program: Program) -> list[Row]:
    """A macro's instructions count towards the line that calls it."""
    if not program.files:
        return _rows_by_instruction(profile, program)
    groups: dict[tuple[str, int], list[Site]] = defaultdict(list)
    for site in profile.sites:
        groups[site.source.outer_place].append(site)
    rows, previous = [], 0
    for (file, line), sites in groups.items():
        if not line:  # instructions that were written as data
            rows += [Row(file, hex(site.address), site.source.text, site.counts) for site in sites]
            continue
        lines = program.files.get(file, [])
        is_plain = len(sites) == 1 and not sites[0].source.callers
        text = sites[0].source.text if is_plain or line > len(lines) else without_comment(lines[line - 1]).strip()
        labels = [match[1] for each in lines[previous : line - 1] if (match := _LABEL.fullmatch(without_comment(each)))]
        label = next((label for label in reversed(labels) if not label.startswith(_UNSHOWN_LABELS)), "")
        rows.append(Row(file, str(line), text, Counts.sum(site.counts for site in sites), label))
        previous = line
    return rows


def _rows_by_origin(profile: Profile, program: Program) -> list[Row]:
    """By the lines that `.loc` directives name."""
    groups: dict[Origin, list[Counts]] = defaultdict(list)
    for site in profile.sites:
        origin = site.source.origin
        groups[origin._replace(column=0) if origin and origin.line else _NO_ORIGIN].append(site.counts)
    return [
        Row(origin.file, str(origin.line or ""), origin_text(origin), Counts.sum(counts))
        for origin, counts in sorted(groups.items())
    ]


ROWS = {"line": _rows_by_line, "instruction": _rows_by_instruction, "origin": _rows_by_origin}


def _conflicts(counts: Counts) -> tuple[str, str]:
    mark = _UNCONFIRMED * bool(counts.unconfirmed_lds_cycles)
    if not counts.bank_conflicts:
        return f"no conflicts{mark}", "green"
    return f"{counted(counts.bank_conflicts, 'conflict')}{mark} ({counts.conflict_ways}-way)", "bold red"


def _notes(counts: Counts) -> list[Text]:
    notes = []
    if counts.cache_lines:
        moved = counts.bytes_read + counts.bytes_written
        notes.append((f"{moved:,} B, {counted(counts.cache_lines, 'cache line')}", "cyan"))
    if counts.lds_cycles:
        notes.append(_conflicts(counts))
    if counts.lanes_out_of_range:
        notes.append((f"{counted(counts.lanes_out_of_range, 'lane')} out of range", "yellow"))
    if counts.mfma_passes:
        notes.append((f"{counts.mfma_passes:,} passes, {counts.mfma_flops:,} FLOPs", "magenta"))
    if counts.branches_taken:
        notes.append((f"{counts.branches_taken:,} taken", "dim"))
    return [Text(*note) for note in notes]


def _lanes(counts: Counts) -> str:
    """Only a mean of exactly 64 reads as 64."""
    mean = counts.mean_lanes
    return "" if mean is None else f"{mean:.0f}" if mean.is_integer() else f"{min(mean, LANES - 0.1):.1f}"


def print_rows(rows: Sequence[Row], console: Console) -> None:
    lines = _annotated(list(_folded(rows)), console.width, console.is_terminal)
    console.print(Text("\n").join(lines), soft_wrap=True)


def _folded(rows: Sequence[Row]) -> Iterator[Row]:
    for (_, was_run), group in groupby(rows, lambda row: (row.file, bool(row.counts.executions))):
        first, *others = group
        yield first
        if was_run or len(others) < _MOST_IDLE_ROWS:
            yield from others
        else:
            yield Row(first.file, "...", f"{len(others):,} more that never ran", Counts())


def _annotated(rows: Sequence[Row], width: int, truncates: bool) -> Iterator[Text]:
    notes = [Text("; ").join(_notes(row.counts)) for row in rows]
    number_width = max([len("line"), *(len(row.number) for row in rows)])
    count_width = max([len("executed"), *(len(f"{row.counts.executions:,}") for row in rows)])

    def figures(number: str, executions: str, lanes: str) -> str:
        return f"{number:>{number_width}}  {executions:>{count_width}}  {lanes:>5}  "

    margin = len(figures("", "", ""))
    room = max(width - margin, _NARROWEST_SOURCE // 2)
    longest = max((len(row.text) for row, note in zip(rows, notes, strict=True) if note), default=0)
    note_column = min(longest, max(room - 2 - max(map(len, notes), default=0), _NARROWEST_SOURCE)) + 2
    yield Text(figures("line", "executed", "lanes") + "source", "bold")
    file = None
    for row, note in zip(rows, notes, strict=True):
        if row.file != file:
            file = row.file
            yield Text(f"{'':{margin}}{printable(PurePath(file).name)}", "bold blue")
        if row.label:
            yield Text(f"{'':{margin}}{printable(row.label)}", "blue")
        counts, source = row.counts, Text(printable(row.text))
        if truncates:
            source.truncate(room, overflow="ellipsis")
        line = Text(figures(row.number, f"{counts.executions:,}", _lanes(counts)), "" if counts.executions else "dim")
        line.append_text(source)
        gap = min(note_column, room - len(note)) - len(source)
        if note and len(source) + 2 + len(note) <= room:
            yield Text.assemble(line, " " * max(gap, 2), note)
            continue
        line.rstrip()
        yield line
        for part in [note] if 0 < len(note) <= room - 4 else _notes(row.counts):
            yield Text.assemble(" " * margin, ("  ^ ", "dim"), part)


def print_summary(profile: Profile, rows: Sequence[Row], console: Console) -> None:
    entries = list(_summary(profile, rows))
    margin = max(len(topic) for topic, _ in entries) + 2
    for topic, text in entries:
        for index, part in enumerate(wrap(printable(text), max(console.width - margin, _NARROWEST_SOURCE))):
            console.print(Text.assemble((("" if index else topic).ljust(margin), "bold"), part), soft_wrap=True)


def _summary(profile: Profile, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    total = profile.total
    for index, (unit, executions) in enumerate(profile.mix.items()):
        share = f"{unit:13}  {executions:>{len(f'{total.executions:,}')},}  {executions / total.executions:6.1%}"
        yield "" if index else "mix", share
    if total.masked_executions:
        yield "lanes", f"{_lanes(total)} of {LANES} active in the mean vector instruction"
    if total.cache_lines:
        yield "memory", f"{total.bytes_read:,} B read, {total.bytes_written:,} B written"
        yield "", f"{counted(total.cache_lines, 'cache line')} touched"
    if total.lanes_out_of_range:
        yield "out of range", counted(total.lanes_out_of_range, "lane")
    if total.lds_cycles:
        yield from _lds_summary(total, rows)
    if total.mfma_passes:
        yield "matrix", f"{total.mfma_passes:,} passes, {total.mfma_flops:,} FLOPs"
    yield from _resources(profile.resources)
    yield "occupancy", _occupancy(profile.occupancy)


def _lds_summary(total: Counts, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    conflicts = total.bank_conflicts
    share = f"{conflicts:,} of them ({conflicts / total.lds_cycles:.0%}) for" if conflicts else "with no"
    yield "LDS", f"{total.lds_bytes:,} B in {counted(total.lds_cycles, 'cycle')}, {share} bank conflicts"
    worst = sorted((row for row in rows if row.counts.bank_conflicts), key=lambda row: -row.counts.bank_conflicts)
    for row in worst[:_WORST_LINES]:
        yield "", f"{PurePath(row.file).name}:{row.number}  {_conflicts(row.counts)[0]}"
    if cycles := total.unconfirmed_lds_cycles:
        yield "", f"{_UNCONFIRMED} marks unconfirmed lane groups, which give {cycles:,} of the cycles"


def _resources(used: Resources) -> Iterator[tuple[str, str]]:
    agprs = f" and {counted(used.agprs, 'AGPR')}" * bool(used.agprs)
    yield (
        "registers",
        f"{counted(used.vgprs, 'VGPR')}{agprs} ({used.allocated_vgprs} allocated), "
        f"{counted(used.sgprs, 'SGPR')} ({used.allocated_sgprs} allocated)",
    )
    scratch = f", {used.scratch_bytes:,} B of scratch for each lane" * bool(used.scratch_bytes)
    yield "workgroup", f"{counted(used.waves, 'wave')}, {used.lds_bytes:,} B of LDS{scratch}"


def _occupancy(occupancy: Occupancy) -> str:
    limit = " and ".join(occupancy.limited_by)
    if not occupancy.workgroups_per_cu:
        return f"none: a compute unit has too few {limit} for one workgroup"
    return (
        f"{occupancy.waves_per_simd} of {occupancy.most_waves_per_simd} waves per SIMD, "
        f"{counted(occupancy.workgroups_per_cu, 'workgroup')} per CU{f', limited by {limit}' * bool(limit)}"
    )

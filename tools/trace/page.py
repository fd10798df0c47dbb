"""A trace as one HTML page. trace.js reads what this writes."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Hashable, Iterator
from itertools import islice
from pathlib import PurePath
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from rich.console import Console

from cdna_emu import mfma
from cdna_emu.engine.state import POISON
from cdna_emu.geometry import Triple
from cdna_emu.isa.instruction import FLAT_SCRATCH, Register
from cdna_emu.isa.matrix.catalog import SCALE_BLOCK
from cdna_emu.stepping import MODE, Wave
from cdna_emu.tools.pages import build_page, notebook_frame
from cdna_emu.tools.printable import printable
from cdna_emu.tools.trace import matrices
from cdna_emu.tools.trace.rows import Rows
from cdna_emu.tools.trace.text import EventText, describe_wave, instruction_text, line_note
from cdna_emu.tools.trace.values import Formatter
from cdna_emu.trace import Event, Trace
from cdna_emu.trace.choices import special_registers
from cdna_emu.trace.elements import element, numpy_names
from cdna_emu.trace.events import Site, Typed, lanes_of

MOST_STEPS, _MOST_IN_NOTEBOOK = 10_000, 2_000
_FRAME_HEIGHT = 860
_TEXT_WIDTH = 64
_SPECIAL_NAMES = {each.first: name for name, each in special_registers().items() if each.dwords == 1}
_SCALARS = np.array([*range(FLAT_SCRATCH), *_SPECIAL_NAMES])
_Item = TypeVar("_Item", bound=Hashable)


class Page(NamedTuple):
    html: str
    steps: int
    is_cut: bool


class _Pool(Generic[_Item]):
    """Numbers each distinct item, so that the page holds it once."""

    def __init__(self) -> None:
        self.numbers: dict[_Item, int] = {}

    def __call__(self, item: _Item) -> int:
        return self.numbers.setdefault(item, len(self.numbers))


class _WaveRecord:
    def __init__(self, wave: Wave) -> None:
        self.steps: list[dict[str, object]] = []
        self.scalars, self.vectors = np.full_like(wave.scalars, POISON), np.full_like(wave.vectors, POISON)


class _Builder:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._program = trace, trace.launch.kernel.module.program
        self._formatter = Formatter(trace.recorder.buffers.values())
        rows = Rows(Console(width=_TEXT_WIDTH, color_system=None), self._formatter, 0, every_lane=False)
        self._text = EventText(rows, self._program.name, inputs=False)
        self._layout = trace.recorder.layout
        self._bytes, self._texts, self._files = _Pool[bytes](), _Pool[str](), _Pool[str]()
        self._sites: dict[int, dict[str, object]] = {}
        self._waves: dict[tuple[Triple, int], _WaveRecord] = {}

    def add(self, event: Event, wave: Wave) -> None:
        if (event.workgroup, event.wave) not in self._waves:
            self._waves[event.workgroup, event.wave] = _WaveRecord(wave)
        record, site = self._waves[event.workgroup, event.wave], event.site
        if site.address not in self._sites:
            self._sites[site.address] = self._site(site)
        self._text.forget()
        step: dict[str, object] = {
            "step": event.step,
            "site": site.address,
            "exec": f"{event.exec:x}",
            "text": self._texts("\n".join(self._text.effects(event))),
            "reads": [self._operand(value.where) for value in event.reads],
            "initial": [self._operand(value.where) for value in event.initial or ()],
            "writes": [self._operand(write.where) for write in event.writes],
            "before": list(self._before(event, wave)),
            **self._changes(record, wave),
        }
        if event.fault:
            step["fault"] = True
        if event.has_matrices:
            if "operands" not in self._sites[site.address]:
                self._sites[site.address]["operands"] = dict(self._matrix_operands(site))
            step["matrices"] = {name: self._bytes(each.tobytes()) for name, each in event.matrices().items()}
        record.steps.append(step)

    def _index(self, register: Register) -> int:
        return register.first if register.file == "s" else self._layout.vector_index(register)

    def _operand(self, where: Typed) -> tuple[bool, int, int, str]:
        return where.register.file != "s", self._index(where.register), where.register.dwords, where.type

    def _before(self, event: Event, wave: Wave) -> Iterator[tuple[int, int]]:
        """Each vector register that was written, with what it held."""
        for write in event.writes:
            if write.before.ndim > 1:
                rows = wave.view(write.where.register).copy()
                rows[:, lanes_of(event.lanes)] = write.before
                yield from enumerate((self._bytes(row.tobytes()) for row in rows), self._index(write.where.register))

    def _changes(self, record: _WaveRecord, wave: Wave) -> dict[str, object]:
        """Since the wave's last step on the page, so that what the filters leave out shows all the same."""
        scalars = _SCALARS[(record.scalars != wave.scalars)[_SCALARS]].tolist()
        vectors = np.flatnonzero((record.vectors != wave.vectors).any(axis=1)).tolist()
        record.scalars[:], record.vectors[vectors] = wave.scalars, wave.vectors[vectors]
        return {
            "scalars": [(index, int(wave.scalars[index])) for index in scalars],
            "vectors": [(index, self._bytes(wave.vectors[index].tobytes())) for index in vectors],
        }

    def _site(self, site: Site) -> dict[str, object]:
        source = site.source
        file, line = source.outer_place
        if not line:
            file, line = "", self._trace.recorder.listing.site_at[site.address] + 1
        origin = source.origin and f"compiled from {PurePath(source.origin.file).name}:{source.origin.line}"
        return {
            "file": self._files(file),
            "line": line,
            "text": instruction_text(site),
            "note": line_note(source, file) if source.callers else printable(origin or ""),
        }

    def _matrix_operands(self, site: Site) -> Iterator[tuple[str, object]]:
        instruction, op = site.instruction, mfma.op_of(site.instruction, site.target)
        for name in ("A", "B", "C", "D", *("scale_A", "scale_B") * ("scale_a" in instruction.operands)):
            places, register = matrices.places_of(instruction, op, name), matrices.register_of(instruction, op, name)
            operand = {
                "title": matrices.title_of(instruction, op, name),
                "type": matrices.type_of(op, name),
                "axes": matrices.AXES[name],
                "shape": places.shape[:3],
                "places": self._bytes(places.astype(np.uint8).tobytes()),
                "first": self._index(register) if register and register.file != "s" else None,
            }
            yield name, operand

    def _file(self, name: str) -> dict[str, object]:
        """The file with no name is the disassembly."""
        listing = self._trace.recorder.listing
        if name:
            return {"name": printable(name), "lines": [*map(printable, self._program.files[name])]}
        return {
            "name": f"{printable(self._program.name)}, disassembled",
            "lines": [printable(listing.source(site).text) for site in range(len(listing))],
            "labels": [*map(hex, listing.addresses)],
        }

    def _type(self, name: str) -> dict[str, object]:
        """The script decodes what a browser has arrays for. Narrow floats come with a table of their values."""
        kind = element(name, self._program.target)
        fields: dict[str, object] = {"bits": kind.bits, "unit": kind.unit, "float": kind.is_float}
        if kind.is_float and kind.bits <= 8:
            fields["values"] = [str(float(each)) for each in np.arange(1 << kind.bits, dtype=np.uint8).view(kind.dtype)]
        return fields

    def data(self, note: str) -> dict[str, object]:
        launch, counts = self._trace.launch, self._layout.counts
        vectors = [Register(file, number) for file in ("v", "a") for number in range(counts[file])]
        return {
            "title": f"{printable(launch.kernel.name)} on {self._program.target}",
            "note": note,
            "poison": POISON,
            "scaleBlock": SCALE_BLOCK,
            "types": {name: self._type(name) for name in numpy_names(self._program.target)},
            "buffers": [(printable(each.name), str(each.address)) for each in self._trace.recorder.buffers.values()],
            "vectorNames": {self._index(each): f"{each.file}{each.first}" for each in vectors},
            "specialNames": _SPECIAL_NAMES,
            "mode": MODE.first,
            "waves": [
                {"name": describe_wave(launch.geometry, *key), "steps": record.steps}
                for key, record in self._waves.items()
            ],
            "sites": self._sites,
            "files": [*map(self._file, self._files.numbers)],
            "texts": list(self._texts.numbers),
            "bytes": [b64encode(each).decode() for each in self._bytes.numbers],
        }


def trace_page(trace: Trace, most: int = MOST_STEPS) -> Page:
    """Takes the events that are left, but no more than `most`."""
    builder, steps = _Builder(trace), 0
    for event in islice(trace, most):
        assert trace.wave
        builder.add(event, trace.wave)
        steps += 1
    is_cut = next(trace, None) is not None
    note = f"Only the first {most:,} instructions are here; filters choose others." * is_cut
    trace.findings()
    title = f"Trace of {printable(trace.launch.kernel.name)}"
    return Page(build_page("cdna_emu.tools.trace", "trace", title, builder.data(note)), steps, is_cut)


def trace_frame(trace: Trace) -> str:
    return notebook_frame(trace_page(trace, _MOST_IN_NOTEBOOK).html, _FRAME_HEIGHT)

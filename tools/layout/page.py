"""The interactive page. Its script only looks places up in the tables that are gathered here."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cdna_emu.isa.matrix.catalog import FORMATS, TRANSPOSE_READS, MatrixOp, TransposeRead, matrix_ops
from cdna_emu.isa.matrix.layout import Layout
from cdna_emu.isa.targets import TARGETS
from cdna_emu.tools.layout import facts
from cdna_emu.tools.layout.answers import formula_listings
from cdna_emu.tools.layout.facts import Record
from cdna_emu.tools.layout.subject import SCALE_BYTES, Modifiers, Subject, modified
from cdna_emu.tools.pages import build_page

_Instruction = MatrixOp | TransposeRead
_LANE_PATTERNS = (
    "none", "repeat lanes 0-31", "repeat lanes 32-63", "rotate by 16",
    "repeat lanes 0-15", "repeat lanes 16-31", "repeat lanes 32-47", "repeat lanes 48-63",
)  # fmt: skip


class _Control(NamedTuple):
    """A menu of the page. Each changes one operand at most, whatever the others are set to."""

    name: str
    operand: str | None
    options: tuple[tuple[str, Modifiers], ...]


def _controls(op: _Instruction) -> Iterator[_Control]:
    if isinstance(op, TransposeRead):
        return
    if op.cbsz_abid == "broadcast":
        pairs = [(cbsz, abid) for cbsz in range(op.blocks.bit_length()) for abid in range(1 << cbsz)]
        yield _Control("cbsz, abid", "A", tuple((f"{cbsz}, {abid}", Modifiers(cbsz, abid)) for cbsz, abid in pairs))
    if op.cbsz_abid == "index_set":
        yield _Control("abid", "index", tuple((f"{n}", Modifiers(abid=n)) for n in range(op.index_sets)))
    if op.cbsz_abid == "format":
        yield _Control("cbsz", "A", tuple((f"{n}: {kind.short}", Modifiers(cbsz=n)) for n, kind in enumerate(FORMATS)))
        yield _Control("blgp", "B", tuple((f"{n}: {kind.short}", Modifiers(blgp=n)) for n, kind in enumerate(FORMATS)))
    if op.blgp == "lanes":
        options = tuple((f"{n}: {text}", Modifiers(blgp=n)) for n, text in enumerate(_LANE_PATTERNS))
        yield _Control("blgp", "B", options)
    if op.blgp == "neg":
        yield _Control("neg", None, tuple((f"[{n & 1},{n >> 1 & 1},{n >> 2}]", Modifiers(blgp=n)) for n in range(8)))
    if op.scaled:
        yield _Control("A's scale byte", "scale_A", tuple((f"{n}", Modifiers(scale_a_byte=n)) for n in SCALE_BYTES))
        yield _Control("B's scale byte", "scale_B", tuple((f"{n}", Modifiers(scale_b_byte=n)) for n in SCALE_BYTES))


def _chosen(control: _Control, subject: Subject) -> int:
    """The option that the subject's modifiers come to."""
    if control.operand == "index":  # many values of cbsz and abid choose the same set
        index = subject.operand("index").items
        return int(index.min()) // len(np.unique(index))
    fields = [field for field in range(len(Modifiers._fields)) if any(option[field] for _, option in control.options)]
    settings = [[option[field] for field in fields] for _, option in control.options]
    return settings.index([subject.modifiers[field] for field in fields])


def _geometry(op: _Instruction) -> Hashable:
    """What the operands of an instruction depend on. Most recur on several targets."""
    if isinstance(op, TransposeRead):
        return op
    return op.m, op.k, op.blocks, op.sparse, op.a_type.short, op.b_type.short


class _Data:
    """The page's tables, operands and menus, each stored once and named by its number."""

    def __init__(self) -> None:
        self.tables: dict[str, int] = {}
        self.operands: list[Record] = []
        self.controls: list[Record] = []
        self._numbers: dict[Hashable, int] = {}
        self._formulas: dict[Hashable, list[str]] = {}

    def instruction(self, op: _Instruction) -> Record:
        subject = Subject(op)
        return {
            "name": op.name,
            "spellings": [op.name, *op.aliases] if isinstance(op, MatrixOp) else [op.name],
            "target": subject.target.name,
            "summary": facts.summary(op),
            "cycles": _least_cycles(subject, None),
            "operands": {name: self._operand(subject, name) for name in subject.operand_names if name != "C"},
            "controls": [self._control(op, control) for control in _controls(op) if isinstance(op, MatrixOp)],
        }

    def _control(self, op: MatrixOp, control: _Control) -> int:
        key = _geometry(op), control
        if key not in self._numbers:
            self._numbers[key] = len(self.controls)
            options = [self._option(label, modified(op, each), control.operand) for label, each in control.options]
            self.controls.append({"name": control.name, "options": options})
        return self._numbers[key]

    def _option(self, label: str, subject: Subject, operand: str | None) -> Record:
        op = subject.instruction
        return {
            "label": label,
            "operands": {operand: self._operand(subject, operand)} if operand else {},
            "effects": facts.effects(subject),
            "cycles": _least_cycles(subject, operand) if isinstance(op, MatrixOp) and op.blgp == "format" else 0,
        }

    def _operand(self, subject: Subject, name: str) -> int:
        geometry = _geometry(subject.instruction)
        key, unmoved = (geometry, name, subject.modifiers), (geometry, name, subject.unmoved().modifiers)
        if key not in self._numbers:
            self._numbers[key] = len(self.operands)
            operand = subject.operand(name)
            if unmoved not in self._formulas:
                self._formulas[unmoved] = ["\n".join(listing) for listing in formula_listings(subject, operand)]
            shown = ("name", "axes", "spans", "width", "registers", "in_memory")
            self.operands.append(
                {field: getattr(operand, field) for field in shown}
                | {"shape": operand.lanes.shape, "heading": facts.heading(operand), "formulas": self._formulas[unmoved]}
                | {"tables": [self._table(operand.lanes), self._table(operand.items)]}
            )
        return self._numbers[key]

    def _table(self, numbers: Layout) -> int:
        return self.tables.setdefault(b64encode(numbers.astype(np.uint8).tobytes()).decode(), len(self.tables))


def _least_cycles(subject: Subject, operand: str | None) -> int:
    """The cycles if only this operand's format is the subject's and the rest are the fastest. The slowest decides."""
    op, fastest = subject.instruction, len(FORMATS) - 1
    if isinstance(op, TransposeRead):
        return 0
    cbsz, _, blgp, *_ = subject.modifiers
    return op.with_formats(cbsz if operand == "A" else fastest, blgp if operand == "B" else fastest).cycles


def layout_page(subject: Subject, others: bool = True) -> str:
    """A page that opens on a subject. With `others`, every instruction of every target can be chosen."""
    instructions: Sequence[_Instruction] = [op for target in TARGETS for op in matrix_ops(target).values()]
    instructions = [*instructions, *TRANSPOSE_READS.values()]
    opening = (subject.instruction.name, subject.target)
    (first,) = (op for op in instructions if (op.name, Subject(op).target) == opening)
    offered = instructions if others else [first]
    data = _Data()
    contents = {
        "instructions": [data.instruction(op) for op in offered],
        "first": offered.index(first),
        "choices": [_chosen(control, subject) for control in _controls(first)],
        "controls": data.controls,
        "operands": data.operands,
        "tables": list(data.tables),
    }
    return build_page("cdna_emu.tools.layout", "layout", "Matrix layouts", contents)

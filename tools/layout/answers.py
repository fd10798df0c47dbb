"""The questions that `cdna-emu layout` answers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix.catalog import TRANSPOSE_READS, MatrixOp, matrix_ops
from cdna_emu.isa.targets import GFX950, LANES, Target
from cdna_emu.tools.layout import facts
from cdna_emu.tools.layout.document import Cell, Section, Table, cells
from cdna_emu.tools.layout.facts import Record
from cdna_emu.tools.layout.formula import formulas
from cdna_emu.tools.layout.subject import Operand, Position, Subject
from cdna_emu.tools.layout.tables import element_table, lane_map, lane_table

_Found = tuple[Operand, Position]
TABLES = {"elements": element_table, "lanes": lane_table}
_CBSZ_ABID_FIELDS = {"broadcast": "cbsz abid", "index_set": "abid", "format": "cbsz", None: ""}
_BLGP_FIELDS = {"lanes": "blgp", "format": "blgp", "neg": "neg", None: ""}


class Answer(NamedTuple):
    """The same answer for people and for programs."""

    sections: list[Section]
    subject: Subject | None
    kind: str  # what the records are
    records: Callable[[], list[Record]]  # called on demand, as there can be thousands


def listing(targets: Sequence[Target], shape: str | None = None) -> Answer:
    """The instructions of some targets, or only those of a shape such as `32x32x8`."""
    ops = [op for target in targets for op in matrix_ops(target).values() if shape in (None, _shape(op))]
    if not ops:
        raise Error(f"no matrix instruction of {', '.join(map(str, targets))} has the shape {shape}")
    sections = []
    for target in dict.fromkeys(op.target for op in ops):
        rows = [cells("instruction", "blocks", "A,B,D regs", "cycles", "modifiers")]
        for op in ops:
            if op.target == target:
                fields = f"{_CBSZ_ABID_FIELDS[op.cbsz_abid]} {_BLGP_FIELDS[op.blgp]}".strip()
                rows.append(cells(op.name, op.blocks, f"{op.a_regs},{op.b_regs},{op.d_regs}", op.cycles, fields))
        sections.append(Section(f"{target} ({target.product})", table=Table(rows)))
    subjects = [Subject(op) for op in ops]
    if GFX950 in targets and shape is None:
        reads = [cells(read.name, read.bits, read.elements, read.regs) for read in TRANSPOSE_READS.values()]
        table = Table([cells("instruction", "bits", "elements", "regs"), *reads])
        sections.append(Section(f"{GFX950}: transposing LDS reads", table=table))
        subjects += map(Subject, TRANSPOSE_READS.values())
    return Answer(sections, None, "instructions", lambda: [facts.record(subject) for subject in subjects])


def _shape(op: MatrixOp) -> str:
    return f"{op.m}x{op.n}x{op.k}"


def describe(subject: Subject) -> Answer:
    section = _introduction(subject)._replace(facts=list(facts.description(subject).items()))
    return Answer([section], subject, "instructions", lambda: [facts.record(subject)])


def formula(subject: Subject, operands: Sequence[Operand]) -> Answer:
    sections = [_introduction(subject, formula_key(subject, operands))]
    sections += [_operand_section(operand)._replace(code=formula_listings(subject, operand)) for operand in operands]
    records: list[Record] = [
        {"operand": operand.name, "direction": direction, "name": name, "expression": expression}
        for operand in operands
        for direction, lines in formulas(subject.unmoved().operand(operand.name))._asdict().items()
        for name, expression in lines.items()
    ]
    return Answer(sections, subject, "formulas", lambda: records)


def formula_listings(subject: Subject, operand: Operand) -> list[list[str]]:
    titles = ("# element to lane", "# lane to element")
    return [
        [title, *(f"{name} = {expression}" for name, expression in lines.items())]
        for title, lines in zip(titles, formulas(subject.unmoved().operand(operand.name)), strict=True)
    ]


def formula_key(subject: Subject, operands: Sequence[Operand]) -> str:
    if isinstance(subject.instruction, MatrixOp):
        notes = ["A lane's items count up from the low bits of v0, the operand's first register."]
    else:
        notes = ["A lane's items count up from its address, or from the low bits of v0, its first result register."]
    if any(operand.spans != (1, 1) for operand in operands):
        notes.append("Where several k share an item, the formula gives the first.")
    if subject.modifiers != subject.unmoved().modifiers:
        notes.append("The formulas leave out broadcasts and lane patterns.")
    return " ".join(notes)


def overview(subject: Subject, operands: Sequence[Operand], block: int | None = None, merge: str = "ik") -> Answer:
    """Each operand as a map of lanes, with its formulas."""
    verb = "holds" if isinstance(subject.instruction, MatrixOp) else "addresses or receives"
    key = f"Each cell gives the lane that {verb} the element. {formula_key(subject, operands)}"
    sections = [_introduction(subject, key)]
    for operand in operands:
        table = lane_map(operand, _blocks(operand, block), merge)
        sections.append(_operand_section(operand)._replace(table=table, code=formula_listings(subject, operand)))
    return Answer(sections, subject, "elements", lambda: _records(_everything(operands, block)))


def whole_tables(subject: Subject, operands: Sequence[Operand], block: int | None, name: str) -> Answer:
    sections = [_introduction(subject, *([_notation(subject)] if name == "elements" else []))]
    for operand in operands:
        sections.append(_operand_section(operand)._replace(table=TABLES[name](operand, _blocks(operand, block))))
    return Answer(sections, subject, "elements", lambda: _records(_everything(operands, block)))


def find_element(subject: Subject, text: str, operands: Sequence[Operand], block: int | None) -> list[_Found]:
    """The element of a text such as `A[3,5]`, `A:3,5` or `A[2][3,5]`. `3,5` will do if one operand was chosen."""
    match = re.fullmatch(r"\s*([A-Za-z_]*)([-\d\s,:\[\]()]*)", text)
    numbers = [int(number) for number in re.findall(r"-?\d{1,9}", match[2])] if match else []
    if not match or len(numbers) not in (2, 3) or not (match[1] or len(operands) == 1):
        name = subject.operand_names[0]
        raise Error(f"{text!r} is not an element; write {name}[row,column] or {name}[block][row,column]")
    operand = subject.operand(match[1]) if match[1] else operands[0]
    *own_block, row, column = numbers
    for axis, index, extent in zip(operand.axes, (row, column), operand.extents, strict=True):
        _check_range(axis, index, extent, operand.name)
    blocks = _blocks(operand, own_block[0] if own_block else block)
    return [(operand, (each, row // operand.spans[0], column // operand.spans[1])) for each in blocks]


def find_held(operands: Sequence[Operand], block: int | None, lane: int | None, register: int | None) -> list[_Found]:
    """The elements that are read from a lane, a register, or one register of one lane."""
    if lane is not None:
        _check_range("lane", lane, LANES, "a wave")
    if register is not None:
        widest = max(operands, key=lambda operand: operand.registers)
        _check_range("register", register, widest.registers, widest.name)
    found = []
    for operand in operands:
        held = []
        for _, position in _everything([operand], block):
            first, holder, low_bit, width = operand.places[position].tolist()
            if lane in (None, holder) and register in (None, first, first + (low_bit + width - 1) // 32):
                held.append((holder, first, low_bit, position))
        found += [(operand, place[-1]) for place in sorted(held)]
    return found


def locations(subject: Subject, found: Sequence[_Found]) -> Answer:
    rows = [cells("element", "lane", "register", "bits")]
    for operand, position in found:
        lane, item = _lane_and_item(operand, position)
        register, bits = operand.field(item)
        name = Cell(operand.element(position[:1], *position[1:]), lane)
        rows.append([name, *cells(lane, f"addr{register}" if operand.in_memory else register, bits or "all")])
    notes = facts.effects(subject) + ([] if found else ["The instruction reads no element from there."])
    section = Section(facts.title(subject), notes, table=Table(rows, keys=0) if found else None)
    return Answer([section], subject, "elements", lambda: _records(found))


def inputs(subject: Subject, outputs: Sequence[_Found]) -> Answer:
    """For elements of the result, all that they are computed from."""
    result = subject.operand_names[-1]
    if any(operand.name != result for operand, _ in outputs):
        raise Error(f"--inputs explains elements of {result}")
    sections = [Section(facts.title(subject), [*facts.effects(subject), _notation(subject)])]
    used: list[_Found] = []
    for output, position in outputs:
        section, sources = _explain(subject, output, position)
        sections.append(section)
        used += [(output, position), *sources]
    return Answer(sections, subject, "elements", lambda: _records(used))


def _explain(subject: Subject, output: Operand, position: Position) -> tuple[Section, list[_Found]]:
    block, i, j = position
    op, name = subject.instruction, output.element([block], i, j)
    addend = subject.operand("source" if not isinstance(op, MatrixOp) else "D" if op.sparse else "C")
    addend_name = addend.element([block], i, j)
    places = {name: _location(output, position).text, addend_name: _location(addend, position).text}
    if not isinstance(op, MatrixOp):
        return Section(f"{name} = {addend_name}", facts=list(places.items())), [(addend, position)]

    def at(operand: Operand, k: int) -> Position:
        return (block, i, k // operand.spans[1]) if operand.axes[0] == "i" else (block, k // operand.spans[0], j)

    def term(operand: Operand) -> str:
        indices = f"[{i},k]" if operand.axes[0] == "i" else f"[k,{j}]"
        return operand.name + (f"[{block}]" if op.blocks > 1 else "") + indices

    factors = [operand for operand in subject.distinct_operands() if "k" in operand.axes]
    minus = dict.fromkeys(facts.negated(subject), "-")
    terms = " * ".join(minus.get(factor.name, "") + term(factor) for factor in factors if factor.name != "index")
    rows = [cells("k", *map(term, factors))]
    rows += [cells(k) + [_location(factor, at(factor, k)) for factor in factors] for k in range(op.k)]
    sources = [(factor, place) for factor in factors for place in dict.fromkeys(at(factor, k) for k in range(op.k))]
    equation = f"{name} = {minus.get('C', '')}{addend_name} + sum of {terms}"
    return Section(equation, facts=list(places.items()), table=Table(rows)), [*sources, (addend, position)]


def _introduction(subject: Subject, *notes: str) -> Section:
    return Section(facts.title(subject), [facts.summary(subject.instruction), *facts.effects(subject), *notes])


def _operand_section(operand: Operand) -> Section:
    return Section(f"{operand.name}: {facts.heading(operand)}", operand=operand.name)


def _notation(subject: Subject) -> str:
    memory = "" if isinstance(subject.instruction, MatrixOp) else " addr{5}[2] is item 2 at lane 5's address."
    return "v1{5}.[15:0] is bits 15 to 0 of the operand's second register in lane 5." + memory


def _check_range(what: str, index: int, size: int, owner: str) -> None:
    if not 0 <= index < size:
        raise Error(
            f"{what} {index} is out of range: {owner} has {what} 0" + (f" to {size - 1}" if size > 1 else " only")
        )


def _blocks(operand: Operand, block: int | None) -> range:
    if block is None:
        return range(operand.blocks)
    _check_range("block", block, operand.blocks, operand.name)
    return range(block, block + 1)


def _everything(operands: Iterable[Operand], block: int | None) -> list[_Found]:
    return [
        (operand, position)
        for operand in operands
        for position in product(_blocks(operand, block), range(operand.places.shape[1]), range(operand.places.shape[2]))
    ]


def _lane_and_item(operand: Operand, position: Position) -> tuple[int, int]:
    register, lane, low_bit, width = operand.places[position].tolist()
    return lane, (32 * register + low_bit) // width


def _location(operand: Operand, position: Position) -> Cell:
    lane, item = _lane_and_item(operand, position)
    return Cell(operand.location(lane, item), lane)


def _records(found: Iterable[_Found]) -> list[Record]:
    fields = ("operand", "block", "row", "column", "register", "lane", "low_bit", "width")
    records = []
    for operand, (block, row, column) in found:
        indices = (block, row * operand.spans[0], column * operand.spans[1])
        records.append(
            dict(zip(fields, (operand.name, *indices, *operand.places[block, row, column].tolist()), strict=True))
        )
    return records

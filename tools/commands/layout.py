"""`cdna-emu layout`: which lane and register hold which matrix element."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from cdna_emu.isa.errors import Error
from cdna_emu.isa.matrix.catalog import FORMATS, MatrixOp
from cdna_emu.isa.targets import TARGETS, find_target
from cdna_emu.tools.layout import answers, formats
from cdna_emu.tools.layout.answers import Answer
from cdna_emu.tools.layout.subject import Modifiers, Subject, find_subject
from cdna_emu.tools.layout.svg import as_svg

_WRITERS = {
    "csv": formats.records_csv,
    "markdown": formats.as_markdown,
    "asciidoc": formats.as_asciidoc,
    "json": formats.as_json,
    "svg": as_svg,
}
_FORMAT_CODES = {kind.short: code for code, kind in enumerate(FORMATS)}
_QUESTIONS = ("describe", "formula", "table", "element", "lane", "register")
_NEEDS_MNEMONIC = (*_QUESTIONS, "inputs", "operand", "block", "cbsz", "abid", "blgp", "scale_a_byte", "scale_b_byte")
_FIRST_ON_PAGE = "v_mfma_f32_16x16x16f16"  # every target takes this name
_EXAMPLES = """examples:
  cdna-emu layout --target gfx950
  cdna-emu layout v_mfma_f32_32x32x8_f16
  cdna-emu layout v_mfma_f32_32x32x8_f16 --element 'D[5,3]' --inputs
  cdna-emu layout v_mfma_f32_4x4x4_16b_f16 -A --table lanes --cbsz 2 --abid 1
  cdna-emu layout v_mfma_scale_f32_16x16x128_f8f6f4 --blgp fp4 --html layout.html"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add(
        "mnemonic",
        nargs="?",
        metavar="MNEMONIC",
        help="an instruction; a shape such as 32x32x8, or nothing, lists them",
    )
    add("--target", help=f"{', '.join(TARGETS)} (default: one that has the instruction)")

    add = parser.add_argument_group("questions (default: a map of lanes and the formulas of each operand)").add_argument
    add("--list", action="store_true", help="the instructions")
    add("--describe", action="store_true", help="types, registers, cycles, encoding and modifiers")
    add("--formula", action="store_true", help="the index formulas, in both directions")
    add("--table", choices=answers.TABLES, help="the place of every element, or the elements of every lane")
    add("--element", metavar="A[i,k]", help="the place of one element; A[block][i,k] names a block")
    add("--lane", type=int, metavar="N", help="the elements in a lane")
    add("--register", type=register, metavar="N", help="the elements in a register, counted from the operand's first")
    add("--inputs", action="store_true", help="with --element, --lane or --register: what feeds those outputs")

    add = parser.add_argument_group("what to include").add_argument
    add("--operand", action="append", metavar="NAME", help="A, B, C, D, index, scale_A, scale_B, source or result")
    for name in "ABCD":
        add(f"-{name}", dest="operand", action="append_const", const=name, help=f"--operand {name}")
    add("--block", type=int, metavar="N", help="one block only")

    add = parser.add_argument_group("modifiers").add_argument
    add("--cbsz", metavar="N", help=f"2^N blocks share an A; for f8f6f4, A's format ({', '.join(_FORMAT_CODES)})")
    add("--abid", type=int, metavar="N", help="the block whose A they share, or the set of sparse indices")
    add("--blgp", metavar="N", help="B's lane pattern; for f8f6f4, B's format; for f64, the neg bits")
    for side in "ab":
        add(f"--scale-{side}-byte", type=int, metavar="N", help=f"the byte of {side.upper()}'s scale register")

    add = parser.add_argument_group("output").add_argument
    add("--format", choices=["table", *_WRITERS], default="table", help="default: table")
    add("--transpose", action="store_true", help="swap the rows and columns of tables")
    add("--html", type=Path, metavar="FILE", help="write an interactive page that works offline")


def register(text: str) -> int:
    return int(text.lower().lstrip("va"))


def main(options: argparse.Namespace) -> int:
    if options.html:
        _write_page(options)
        return 0
    answer = _answer(options)
    if options.transpose:
        turned = [part._replace(table=part.table and part.table.transposed()) for part in answer.sections]
        answer = answer._replace(sections=turned)
    if options.format == "table":
        from rich.console import Console

        from cdna_emu.tools.layout.terminal import print_sections

        print_sections(answer.sections, Console())
    else:
        write = formats.tables_csv if options.format == "csv" and options.table else _WRITERS[options.format]
        sys.stdout.write(write(answer))
    return 0


def _given(options: argparse.Namespace, *names: str) -> list[str]:
    values = {name: getattr(options, name) for name in names}
    return [f"--{name.replace('_', '-')}" for name, value in values.items() if value is not None and value is not False]


def _write_page(options: argparse.Namespace) -> None:
    from cdna_emu.tools.layout.page import layout_page

    if unused := _given(options, *_QUESTIONS, "list", "inputs", "operand", "block", "transpose"):
        raise Error(f"--html writes a page that answers every question, so it does not go with {unused[0]}")
    if options.format != "table":
        raise Error("--html and --format are different outputs; choose one")
    options.html.write_text(layout_page(_subject(options, options.mnemonic or _FIRST_ON_PAGE)), encoding="utf-8")
    print(f"wrote {options.html}")


def _subject(options: argparse.Namespace, mnemonic: str) -> Subject:
    op = find_subject(mnemonic, options.target, Modifiers()).instruction
    names = _FORMAT_CODES if isinstance(op, MatrixOp) and op.cbsz_abid == "format" else {}

    def code(field: str) -> int:
        text = str(getattr(options, field) or 0).lower()
        try:
            return names[text] if text in names else int(text)
        except ValueError:
            choices = f" or one of {', '.join(names)}" if names else ""
            raise Error(f"--{field} of {op.name} is a number{choices}, not {text}") from None

    return find_subject(mnemonic, options.target, Modifiers(*map(code, Modifiers._fields)))


def _answer(options: argparse.Namespace) -> Answer:
    shape = (options.mnemonic or "").lower()
    if not shape or re.fullmatch(r"\d+x\d+x\d+", shape):
        if unused := _given(options, *_NEEDS_MNEMONIC):
            raise Error(f"{unused[0]} needs an instruction; cdna-emu layout --list names them")
        return answers.listing(
            [find_target(name) for name in ([options.target] if options.target else TARGETS)], shape or None
        )
    asked = _given(options, "list", *_QUESTIONS)
    if len(asked) > 1 and asked != ["--lane", "--register"]:
        raise Error(f"{asked[0]} and {asked[1]} are different questions; ask one at a time")
    if options.list:
        raise Error("--list takes a shape such as 32x32x8, or nothing, in place of the instruction")
    return _answer_about(_subject(options, options.mnemonic), options)


def _answer_about(subject: Subject, options: argparse.Namespace) -> Answer:
    names = options.operand or (subject.operand_names[-1:] if options.inputs else ())
    operands = [subject.operand(name) for name in dict.fromkeys(names)] or subject.distinct_operands()
    explain = answers.inputs if options.inputs else answers.locations
    if options.element is not None:
        return explain(subject, answers.find_element(subject, options.element, operands, options.block))
    if _given(options, "lane", "register"):
        return explain(subject, answers.find_held(operands, options.block, options.lane, options.register))
    if options.inputs:
        raise Error("--inputs needs an output: add --element, or --lane and --register")
    if options.describe:
        return answers.describe(subject)
    if options.formula:
        return answers.formula(subject, operands)
    if options.table:
        return answers.whole_tables(subject, operands, options.block, options.table)
    # In a picture, D keeps one row for each of A's.
    return answers.overview(subject, operands, options.block, merge="k" if options.format == "svg" else "ik")

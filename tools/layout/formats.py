"""An answer as CSV, JSON, Markdown or AsciiDoc."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterator, Sequence

from cdna_emu.tools.layout import facts
from cdna_emu.tools.layout.answers import Answer
from cdna_emu.tools.layout.document import Section, Table

JSON_VERSION = 1


def records_csv(answer: Answer) -> str:
    records = answer.records()
    text = io.StringIO()
    writer = csv.DictWriter(text, list({field: None for record in records for field in record}), lineterminator="\n")
    if records:
        writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def tables_csv(answer: Answer) -> str:
    """The tables as they are shown, with an empty line between them."""
    text = io.StringIO()
    rows = [row for section in answer.sections if section.table for row in (*section.table.flattened(), [])]
    csv.writer(text, lineterminator="\n").writerows(rows[:-1])
    return text.getvalue()


def as_json(answer: Answer) -> str:
    """One object, with each record on a line of its own."""
    head: dict[str, object] = {"version": JSON_VERSION}
    if answer.subject:
        head |= {"instruction": facts.record(answer.subject), "modifiers": answer.subject.modifiers._asdict()}
    members = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in head.items()]
    records = ",".join(f"\n    {json.dumps(record)}" for record in answer.records())
    return "{\n  " + ",\n  ".join([*members, f"{json.dumps(answer.kind)}: [{records}\n  ]"]) + "\n}\n"


def as_markdown(answer: Answer) -> str:
    return "\n\n".join(_paragraphs(answer.sections, asciidoc=False)) + "\n"


def as_asciidoc(answer: Answer) -> str:
    return "\n\n".join(_paragraphs(answer.sections, asciidoc=True)) + "\n"


def _paragraphs(sections: Sequence[Section], asciidoc: bool) -> Iterator[str]:
    for section in sections:
        yield f"{'==' if asciidoc else '##'} {section.title}"
        yield from section.notes
        if section.facts:
            yield "\n".join(f"- {label}: {text}" for label, text in section.facts)
        if section.table:
            header, dashes, *rows = _pipe_rows(section.table)
            if asciidoc:
                yield "\n".join(
                    ["[%header]", "|===", *(row.removesuffix("|").rstrip() for row in (header, *rows)), "|==="]
                )
            else:
                yield "\n".join([header, dashes, *rows])
        if section.code:
            yield "```python\n" + "\n\n".join("\n".join(listing) for listing in section.code) + "\n```"


def _pipe_rows(table: Table) -> list[str]:
    header, *body = table.flattened()
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    rows = [header, ["-" * width for width in widths], *body]
    return ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]

"""The result of a launch as the output of a notebook cell."""

from __future__ import annotations

from collections import Counter
from html import escape

from cdna_emu.findings import Finding
from cdna_emu.launch import Result
from cdna_emu.tools.printable import counted

_COLOURS = {"error": "#d03b3b", "warning": "#d08a00", "note": "#3b82d0"}  # legible on light and dark themes


def _finding_html(finding: Finding) -> str:
    style = f"margin:8px 0;padding:2px 10px;border-left:4px solid {_COLOURS[finding.severity]};white-space:pre-wrap"
    headline, _, rest = str(finding).partition("\n")
    return f'<pre style="{style}"><b>{escape(headline)}</b>\n{escape(rest)}</pre>'


def result_html(result: Result) -> str:
    severities = Counter(finding.severity for finding in result.findings)
    tally = ", ".join(counted(count, severity) for severity, count in severities.items()) or "no findings"
    findings = "".join(map(_finding_html, result.findings))
    return f"<div><p>Ran <b>{counted(result.instructions, 'instruction')}</b>: {tally}.</p>{findings}</div>"

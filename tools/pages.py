"""Self-contained HTML pages: a body, a style sheet and a script, around JSON data and in one shared style."""

from __future__ import annotations

import json
from html import escape
from importlib.resources import files
from string import Template


def build_page(package: str, stem: str, title: str, data: object) -> str:
    """The page of `stem`.html, `stem`.css and `stem`.js in a package.

    The script follows page.js and finds `data` in `DATA`. JSON has no NaN or infinity: pass those as text.
    """
    shared, own = files("cdna_emu.tools"), files(package)

    def read(suffix: str) -> tuple[str, str]:
        return (shared / f"page.{suffix}").read_text("utf-8"), (own / f"{stem}.{suffix}").read_text("utf-8")

    frame, body = read("html")
    # With no "<" in it, no text in the data can end its element or open a comment.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return Template(frame).substitute(
        title=escape(title), style="\n".join(read("css")), body=body, data=payload, script="\n".join(read("js"))
    )


def notebook_frame(page: str, height: int) -> str:
    """A page as the output of a notebook cell. The frame keeps its style and script apart from the notebook's."""
    return (
        f'<iframe srcdoc="{escape(page)}" sandbox="allow-scripts" style="width:100%;height:{height}px;border:0">'
        "</iframe>"
    )

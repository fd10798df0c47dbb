"""`cdna-emu explain`: an instruction's operands, targets and definition."""

from __future__ import annotations

import argparse

from rich.console import Console
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from cdna_emu.isa.targets import TARGETS
from cdna_emu.tools.explanation import Encoding, Explanation, explain

_EXAMPLES = """examples:
  cdna-emu explain v_mad_u32_u24
  cdna-emu explain buffer_load_dwordx4 --target gfx950"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("mnemonic", metavar="MNEMONIC", help="an instruction's name, or a whole line of assembly")
    parser.add_argument("--target", help=f"{', '.join(TARGETS)} (default: gfx942, or else the latest that has it)")


def main(options: argparse.Namespace) -> int:
    explanation = explain(options.mnemonic, options.target)
    console = Console(markup=False, highlight=False)
    console.print(Text.assemble((explanation.opcode.name, "bold"), f" on {explanation.target}"))
    console.print(_facts(explanation))
    for encoding in explanation.encodings:
        _print_encoding(encoding, console)
    for excerpt in explanation.definition:
        console.print(f"\n{excerpt.place}", style="dim")
        console.print(Syntax("", "python", theme="ansi_dark").highlight(excerpt.code), soft_wrap=True, end="")
        if excerpt.bindings:
            console.print(f"# here {', '.join(excerpt.bindings)}", style="dim", soft_wrap=True)
    return 0


def _grid() -> Table:
    return Table.grid(padding=(0, 2))


def _facts(explanation: Explanation) -> Table:
    opcode, facts = explanation.opcode, _grid()
    targets = (target + f" (as {name})" * (name != opcode.name) for target, name in explanation.targets.items())
    facts.add_row("targets", ", ".join(targets))
    facts.add_row("opcode", f"{opcode.number} of {opcode.family}")
    if opcode.category:
        facts.add_row("refused", opcode.refusal)
    else:
        facts.add_row("accuracy", explanation.accuracy)
    if opcode.family == "MAI" or "_tr_" in opcode.name:
        facts.add_row("layout", f"cdna-emu layout {opcode.name} --target {explanation.target}")
    return facts


def _print_encoding(encoding: Encoding, console: Console) -> None:
    console.print()
    for syntax in encoding.syntaxes:
        console.print(Text.assemble((syntax, "bold"), (f"  ; {encoding.size} bytes", "dim")), soft_wrap=True)
    table = _grid()
    for operand in encoding.operands:
        table.add_row(*operand)
    console.print(Padding.indent(table, 2))
    if encoding.modifiers:
        modifiers = _grid()
        modifiers.add_row("modifiers", " ".join(encoding.modifiers))
        console.print(Padding.indent(modifiers, 2))

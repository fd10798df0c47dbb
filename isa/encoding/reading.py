"""What every reader of operands needs: the values of expressions, and a way to refuse."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from cdna_emu.isa.assembler.syntax import (
    Array,
    Call,
    Evaluate,
    Modified,
    Name,
    Named,
    Node,
    Number,
    Real,
    RegisterRange,
)
from cdna_emu.isa.errors import AssemblyError, did_you_mean
from cdna_emu.isa.targets import Target


def refuse(message: str, node: Node) -> NoReturn:
    raise AssemblyError(message, column=node.column)


def either(choices: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(choices[:-1]), choices[-1])))


def as_call(node: Node, function: str) -> Call | None:
    return node if isinstance(node, Call) and node.function == function else None


def arguments(call: Call, counts: tuple[int, ...], usage: str) -> tuple[Node, ...]:
    if len(call.arguments) not in counts:
        refuse(f"write {usage}", call)
    return call.arguments


class Context(NamedTuple):
    target: Target
    evaluate: Evaluate

    def value(self, node: Node) -> int | None:
        """The value of an expression, or None if it is not known yet."""
        if isinstance(node, Number):
            return node.value
        if isinstance(node, Real | RegisterRange | Modified | Array | Named):
            refuse("expected an integer here", node)
        return self.evaluate(node)

    def integer(self, node: Node) -> int:
        value = node.value if isinstance(node, Number) else self.value(node)
        if value is None:
            subject = node.text if isinstance(node, Name) else "this expression"
            refuse(f"{subject} has no known value here; set it above this line, with .set or =", node)
        return value

    def bounded(self, node: Node, what: str, low: int, high: int) -> int:
        value = self.integer(node)
        if not low <= value <= high:
            refuse(f"{what} runs from {low} to {high}, so it cannot be {value}", node)
        return value

    def choice(self, node: Node, what: str, names: Mapping[str, int], high: int | None = None) -> int:
        """One of some names; with `high`, a number up to that will do too."""
        if isinstance(node, Name):
            if node.text in names:
                return names[node.text]
            if high is None or self.evaluate(node) is None:
                hint = did_you_mean(node.text.upper(), names) or f"; the choices are {', '.join(names)}"
                refuse(f"{node.text} is no {what} on {self.target}{hint}", node)
        if high is None:
            refuse(f"expected a {what}: {', '.join(names)}", node)
        return self.bounded(node, f"the {what}", 0, high)


def numbered(names: str, prefix: str = "", start: int = 0) -> dict[str, int]:
    """Words by their position; a - holds a place."""
    return {prefix + name: number for number, name in enumerate(names.split(), start) if name != "-"}


def name_of(number: int, names: Mapping[str, int]) -> str | None:
    return next((name for name, value in names.items() if value == number), None)

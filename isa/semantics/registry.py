"""The definition of each mnemonic."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from cdna_emu.isa.semantics.machine import Machine
    from cdna_emu.isa.targets import Target

Run = TypeVar("Run", bound=Callable[["Machine"], None])

EXACT = "bit-exact"

# The module that defines each family; it is imported when a kernel first needs it.
_MODULES = {
    "scalar": ("SOP1", "SOP2", "SOPC", "SOPK", "SOPP"),
    "vector": ("VOP1", "VOP2", "VOPC", "VOP3", "VOP3P"),
    "mfma": ("MAI",),
    "memory": ("SMEM", "DS", "MUBUF", "MTBUF", "FLAT", "GLOBAL", "SCRATCH"),
}


class Definition(NamedTuple):
    run: Callable[[Machine], None]
    source: Callable[..., object]  # the function that a reader should see
    accuracy: str = EXACT  # or "within n ULP", or "unconfirmed: why"
    static: tuple[str, ...] = ()  # immediates that `run` needs as Python numbers, in `shape.modifiers`
    exact_on: tuple[Target, ...] = ()  # targets to which a lesser `accuracy` does not apply

    def accuracy_on(self, target: Target) -> str:
        return EXACT if target in self.exact_on else self.accuracy


DEFINITIONS: dict[str, Definition] = {}


def define(name: str, definition: Definition) -> None:
    assert name not in DEFINITIONS, f"{name} is defined twice"
    DEFINITIONS[name] = definition


def instruction(*names: str, accuracy: str = EXACT, static: tuple[str, ...] = ()) -> Callable[[Run], Run]:
    """Defines mnemonics by a function that works on the machine itself."""

    def register(run: Run) -> Run:
        for name in names:
            define(name, Definition(run, run, accuracy, static))
        return run

    return register


def find_definition(name: str, family: str) -> Definition | None:
    if name not in DEFINITIONS:
        for module, families in _MODULES.items():
            if family in families:
                import_module(f"cdna_emu.isa.semantics.{module}")
    return DEFINITIONS.get(name)

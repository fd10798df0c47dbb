"""How a scalar ALU function gets its operands and gives its results."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar, get_type_hints

from cdna_emu.isa.instruction import SCC
from cdna_emu.isa.lanes import U32, Bool, Integer, Value
from cdna_emu.isa.semantics.machine import Machine
from cdna_emu.isa.semantics.registry import EXACT, Definition, define

T = TypeVar("T", bound=Integer)
Function = TypeVar("Function", bound=Callable[..., object])


def salu(*names: str, accuracy: str = EXACT, **typed_names: type[Integer]) -> Callable[[Function], Function]:
    """Defines mnemonics by a function of their sources. A keyword gives the type that `T` stands for.

    Parameters take the sources in order, with SOPK's immediate as the last. `scc` is SCC, `old` is the
    destination and `target` is the GPU. A Bool result goes to SCC, and any other to the destination.
    """

    def register(function: Function) -> Function:
        for name, kind in (dict.fromkeys(names, U32) | typed_names).items():
            define(name, Definition(partial(_run, function, kind), function, accuracy))
        return function

    return register


def _run(function: Callable[..., object], generic: type[Integer], m: Machine) -> None:
    sources = iter(role for role in ("src0", "src1") if role in m.shape.operands)
    arguments: list[object] = []
    for name, hint in get_type_hints(function).items():
        kind = generic if hint is T else hint
        if name == "scc":
            arguments.append(m.scalar(SCC, U32) != 0)
        elif name == "old":
            arguments.append(m.read("dst", kind))
        elif name == "target":
            arguments.append(m.shape.target)
        elif name != "return":
            role = next(sources, None)
            arguments.append(m.read(role, kind) if role else m.immediate("simm16").to(kind).field(0, 16))
    results = function(*arguments)
    for result in results if isinstance(results, tuple) else (results,):
        assert isinstance(result, Value)
        if isinstance(result, Bool):
            m.set_scalar(SCC, result.to(U32))
        else:
            m.write("dst", result)

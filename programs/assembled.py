"""Library programs, kept in the code cache once assembled: expanding their macros takes longer than running them."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

from cdna_emu import Module, isa, load
from cdna_emu.native import cache as code_cache

_SOURCES = (".py", ".txt", ".lark", ".s", ".inc")


@cache
def _source_digest() -> str:
    """Of the assembler and the library, which are all that a program depends on."""
    digest = sha256()
    for folder in (Path(isa.__file__).parent, Path(__file__).parent):
        for path in sorted(each for each in folder.rglob("*") if each.suffix in _SOURCES):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def assembled(path: Path, target: str, symbols: Mapping[str, int]) -> Module:
    key = sha256(repr((_source_digest(), path, target, dict(symbols))).encode()).hexdigest()[:32]
    if stored := code_cache.read(key):  # only the user can write there, and its other entries are run as they are
        return Module(pickle.loads(stored))
    module = load(path, target, symbols=symbols)
    code_cache.write(key, pickle.dumps(module.program))
    return module

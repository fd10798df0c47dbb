"""Which checks a launch makes."""

from __future__ import annotations

from collections.abc import Iterable

from cdna_emu.isa.errors import Error, did_you_mean

DEFAULT = frozenset(("wait", "lds-race", "hazard", "lds-bounds", "dtype", "scale"))
ALL = DEFAULT | {"buffer-range", "uninitialized"}
# The findings that stop a kernel cannot be turned off, so naming them adds nothing.
_GROUPS = {"all": ALL, "default": DEFAULT, **dict.fromkeys(("none", "memory", "hang"), frozenset[str]())}

Checks = str | Iterable[str] | None


def select_checks(checks: Checks) -> frozenset[str]:
    """From names, or one string of them with commas. `-name` takes one away from those before, or from the default."""
    if checks is None:
        return DEFAULT
    if not isinstance(checks, Iterable):
        raise Error(f"checks must be names such as 'all' or 'none', not {checks!r}")
    words = [str(word).strip() for word in (checks.split(",") if isinstance(checks, str) else checks)]
    chosen = DEFAULT if words and words[0].startswith("-") else frozenset()
    for word in words:
        name = word.removeprefix("-")
        if name not in ALL and name not in _GROUPS:
            known = [*sorted(ALL), "all", "default", "none"]
            raise Error(f"{name!r} is not a check{did_you_mean(name, known) or '; there are ' + ', '.join(known)}")
        named = _GROUPS.get(name, frozenset([name]))
        chosen = chosen - named if word.startswith("-") else chosen | named
    return chosen

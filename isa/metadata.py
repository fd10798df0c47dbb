"""Kernel metadata: YAML in source text, MessagePack in a code object."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from cdna_emu.isa import limits
from cdna_emu.isa.errors import AssemblyError, Error
from cdna_emu.isa.program import Argument

Metadata = Mapping[str, object]
_T = TypeVar("_T")

# YAML would take an argument named `n`, `no` or `1` for something other than text.
_TEXT_KEYS = {".name", ".symbol", ".type_name", ".language", ".vec_type_hint", "amdhsa.printf"}
_INTEGER = re.compile(r"-?(?:0[xX][\da-fA-F]{1,16}|0[0-7]{0,22}|[1-9]\d{0,19})", re.ASCII)
_BOOLEANS = {"true": True, "false": False}


def _typed(value: object, key: str = "") -> object:
    if isinstance(value, dict):
        return {name: _typed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, key) for item in value]
    if not isinstance(value, str) or key in _TEXT_KEYS:
        return value
    if _INTEGER.fullmatch(value):
        return int(value, 8 if value[0] == "0" and value.isdigit() else 16 if "x" in value.lower() else 10)
    return _BOOLEANS.get(value.lower(), value)


def parse_yaml(text: str) -> object:
    """The document. The line of an `AssemblyError` counts from the start of `text`."""
    import yaml

    try:
        depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):  # the loader itself would overflow the C stack
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.METADATA_DEPTH or isinstance(event, yaml.AliasEvent):
                raise Error(f"metadata may not use YAML aliases or nest more than {limits.METADATA_DEPTH} deep")
        return _typed(yaml.load(text, yaml.CBaseLoader))
    except yaml.MarkedYAMLError as error:
        line, column = (error.problem_mark.line + 1, error.problem_mark.column + 1) if error.problem_mark else (0, 0)
        raise AssemblyError(f"the metadata is not valid YAML: {error.problem}", line=line, column=column) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise Error(f"the metadata is not valid YAML: {error}") from None


def format_yaml(kernels: Sequence[Metadata], target_id: str) -> str:
    import yaml

    document = {"amdhsa.kernels": list(kernels), "amdhsa.target": target_id, "amdhsa.version": [1, 2]}
    return yaml.dump(document, Dumper=yaml.CSafeDumper, explicit_start=True, explicit_end=True, sort_keys=False)


def _get(entry: object, key: str, kind: type[_T], default: _T | None = None) -> _T:
    if not isinstance(entry, Mapping):
        raise Error(f"the metadata needs a mapping with the key {key}, not {str(entry)[:40]!r}")
    value = entry.get(key, default)
    if value is None:
        raise Error(f"the metadata has an entry without {key}")
    if not isinstance(value, kind) or (isinstance(value, int) and not 0 <= value < 1 << 32):
        wanted = {int: "a size or an offset", str: "text", list: "a list"}[kind]
        raise Error(f"{key} in the metadata must be {wanted}, not {str(value)[:40]!r}")
    return value


def declared_target(document: object) -> str:
    return _get(document, "amdhsa.target", str, "")


def kernel_entries(document: object) -> dict[str, Metadata]:
    """The entries of `amdhsa.kernels`, checked, by the name of the kernel that each describes."""
    entries = {}
    for entry in _get(document, "amdhsa.kernels", list, []):
        name = _get(entry, ".symbol", str, "").removesuffix(".kd") or _get(entry, ".name", str)
        arguments(entry)
        for key in (".kernarg_segment_size", ".max_flat_workgroup_size", ".group_segment_fixed_size"):
            _get(entry, key, int, 0)
        entries[name] = entry
    return entries


def arguments(entry: Metadata) -> tuple[Argument, ...] | None:
    """None if the entry reserves room for arguments and does not list them."""
    if not entry.get(".args"):
        return None if entry.get(".kernarg_segment_size") else ()
    return tuple(
        Argument(
            _get(argument, ".offset", int),
            _get(argument, ".size", int),
            _get(argument, ".value_kind", str),
            _get(argument, ".name", str, ""),
            _get(argument, ".type_name", str, ""),
            _get(argument, ".pointee_align", int, 1),
        )
        for argument in _get(entry, ".args", list)
    )

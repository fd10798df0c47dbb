"""What describes a library program, and the checking of what a user asks of it."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple

from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.targets import DEFAULT_TARGET, TARGETS, find_target
from cdna_emu.programs.case import Case

INCLUDE_DIR = Path(__file__).with_name("include")
_SWITCH = {"1": True, "on": True, "true": True, "yes": True, "0": False, "off": False, "false": False, "no": False}
_NUMPY_NAMES = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
}

Value = int | str


class Option(NamedTuple):
    """A size, a switch or a choice. The type of `default` (int, bool or str) says which."""

    default: Value
    help: str
    choices: tuple[Value, ...] = ()
    minimum: int = 1
    maximum: int = 1 << 14
    multiple_of: int = 1

    @property
    def allowed(self) -> str:
        if isinstance(self.default, bool):
            return "on or off"
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        if self.multiple_of > 1:
            return f"a multiple of {self.multiple_of} from {max(self.minimum, self.multiple_of)} to {self.maximum}"
        return f"a whole number from {self.minimum} to {self.maximum}"

    def read(self, name: str, given: object) -> Value:
        """The value of `given`, which may be text from a command line."""
        value: Value | None = str(given).strip().lower()
        if isinstance(self.default, bool):
            value = _SWITCH.get(str(value))
        elif isinstance(self.default, int):
            value = self._number(given)
        if value is None or (self.choices and value not in self.choices):
            raise Error(f"{name} must be {self.allowed}, not {given}")
        return value

    def _number(self, given: object) -> int | None:
        with suppress(TypeError, ValueError):
            number = int(given) if isinstance(given, str) else operator.index(given)  # type: ignore[arg-type]
            if self.minimum <= number <= self.maximum and number % self.multiple_of == 0:
                return number
        return None


_SEED = Option(0, "the seed of the inputs", minimum=0, maximum=(1 << 64) - 1)


class LibraryProgram(NamedTuple):
    name: str
    summary: str
    primitive: str  # the Mojo primitive that it shows; empty for the learners' ladder
    dtypes: tuple[str, ...]  # the first is the default
    reference: str  # the module of `references` whose function of the program's name makes its `Problem`
    options: Mapping[str, Option] = MappingProxyType({})
    targets: tuple[str, ...] = tuple(TARGETS)

    @property
    def path(self) -> Path:
        return Path(__file__).with_name("kernels") / f"{self.name}.s"

    @property
    def source(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def default_target(self) -> str:
        return DEFAULT_TARGET.name if DEFAULT_TARGET.name in self.targets else self.targets[0]

    def prepare(
        self, target: str | None = None, seed: int | None = 0, dtype: str | None = None, **sizes: object
    ) -> Case:
        """Makes seeded inputs and their NumPy results. What is left out, or is None, takes its default."""
        from numpy.random import default_rng

        target, dtype, values = self._target(target), self._dtype(dtype), self._values(sizes)
        random = default_rng(int(_SEED.read("seed", seed or 0)))
        make = getattr(import_module(f"cdna_emu.programs.references.{self.reference}"), self.name)
        problem = make(random, SimpleNamespace(target=target, dtype=dtype, **values))
        return Case(self.name, self.path, target, dtype, values, problem)

    def _target(self, given: str | None) -> str:
        target = find_target(given or self.default_target).name
        if target not in self.targets:
            raise Error(f"{self.name} does not run on {target}; its targets are {', '.join(self.targets)}")
        return target

    def _dtype(self, given: str | None) -> str:
        spelling = str(given or self.dtypes[0]).lower()
        dtype = _NUMPY_NAMES.get(spelling, spelling)
        if dtype not in self.dtypes:
            raise Error(f"{self.name} has no dtype {given}; it takes {', '.join(self.dtypes)}")
        return dtype

    def _values(self, sizes: Mapping[str, object]) -> dict[str, Value]:
        values = {name: option.default for name, option in self.options.items()}
        for name, given in sizes.items():
            if name not in values:
                known = f"its options are {', '.join(values)}" if values else "it takes none"
                raise Error(f"{self.name} has no option {name}; {known}{did_you_mean(name, values)}")
            if given is not None:
                values[name] = self.options[name].read(name, given)
        return values

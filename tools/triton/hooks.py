"""Puts a `Device` in the place of Triton's GPU driver for the length of a `with` block."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from triton.compiler import CompiledKernel
from triton.runtime import Autotuner, Heuristics, JITFunction, driver

from cdna_emu.checks.selection import Checks
from cdna_emu.isa.errors import Error
from cdna_emu.isa.targets import DEFAULT_TARGET, find_target
from cdna_emu.launch import MAX_INSTRUCTIONS
from cdna_emu.tools.triton.arguments import for_triton
from cdna_emu.tools.triton.device import Device, assembled

_LAUNCHER_PARAMETERS = 6  # between the grid and the kernel's arguments: stream, function, metadata and hooks


def _device() -> Device:
    if not isinstance(driver._active, Device):
        raise Error("this kernel was compiled inside emulate(), and can be launched only there")
    return driver._active


def _taking_arrays(run: Callable[..., object]) -> Callable[..., object]:
    def wrapper(self: object, *args: object, **kwargs: object) -> object:
        return run(self, *map(for_triton, args), **{name: for_triton(value) for name, value in kwargs.items()})

    return wrapper


def _tuning_apart(run: Callable[..., object]) -> Callable[..., object]:
    """What is chosen here must never be taken for a real GPU's choice, in memory or on disk."""

    def wrapper(self: Any, *args: object, **kwargs: object) -> object:
        device = _device()
        choices = vars(self).setdefault("emulated_choices", {}).setdefault(device.target, {})
        own = {"cache": choices, "cache_results": False, "do_bench": device.benchmark}
        real = {name: vars(self).pop(name) for name in own if name in vars(self)}
        vars(self).update(own)
        try:
            return run(self, *args, **kwargs)
        finally:
            del self.do_bench
            vars(self).update(real)

    return wrapper


def _load(compiled: Any) -> None:
    """Stands in for the step that loads a kernel onto a GPU."""

    def run(x: int, y: int, z: int, *rest: object) -> None:
        _device().launch(compiled, (x, y, z), rest[_LAUNCHER_PARAMETERS:])

    _device().admit(compiled)
    if compiled._run is None:
        facts = assembled(compiled).info.metadata
        compiled.n_regs, compiled.n_spills = facts[".vgpr_count"], facts[".vgpr_spill_count"]
        compiled.n_max_threads, compiled._run = facts[".max_flat_workgroup_size"], run


@contextmanager
def emulate(
    target: str = DEFAULT_TARGET.name,
    *,
    checks: Checks = None,
    keep_inputs: bool = False,
    threads: int | None = None,
    max_instructions: int = MAX_INSTRUCTIONS,
) -> Iterator[Device]:
    """Inside, `kernel[grid](...)` runs on the emulator. `keep_inputs` copies each launch's buffers for `again()`."""
    options = {"threads": threads, "max_instructions": max_instructions}
    device = Device(find_target(target), checks, keep_inputs, options)
    with ExitStack() as stack:
        if not isinstance(driver._active, Device):
            stack.enter_context(patch.object(CompiledKernel, "_init_handles", _load))
            stack.enter_context(patch.object(Autotuner, "run", _tuning_apart(Autotuner.run)))
            for kind in (JITFunction, Autotuner, Heuristics):
                stack.enter_context(patch.object(kind, "run", _taking_arrays(kind.run)))
        stack.callback(driver.set_active, driver._active)
        driver.set_active(device)
        yield device

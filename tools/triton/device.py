"""The emulated GPU, as Triton's runtime expects a driver to be."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from triton.backends.compiler import GPUTarget
from triton.runtime.errors import OutOfResources

import cdna_emu
from cdna_emu import Error, Kernel, KernelError, Launch, Module, Result
from cdna_emu.checks.selection import Checks, select_checks
from cdna_emu.geometry import LARGEST_BLOCK
from cdna_emu.isa.targets import LANES, Target
from cdna_emu.tools.triton.arguments import flattened, for_emulator

if TYPE_CHECKING:
    from torch import device

_COMPUTE_UNITS = {"gfx908": 120, "gfx90a": 104, "gfx942": 304, "gfx950": 256}  # MI100, MI210, MI300X, MI355X


class FindingWarning(UserWarning):
    """A finding that is no error."""


@dataclass(frozen=True)
class Launched:
    """A launch that has run."""

    kernel: Kernel
    grid: tuple[int, int, int]
    result: Result
    _original: Launch | None = field(repr=False)

    def again(self) -> Launch:
        """The same launch on copies of the inputs that it had, to `run`, `trace` or `profile`."""
        if self._original is None:
            raise Error("this launch's inputs are gone; keep them with emulate(..., keep_inputs=True)")
        return self._original.on_copies()


def assembled(compiled: Any) -> Kernel:
    """From the text and not the binary, since its `.loc` lines lead back to the Python source."""
    if "emulated" not in vars(compiled):
        path = next(path for name, path in compiled.metadata_group.items() if name.endswith(".amdgcn"))
        program = cdna_emu.assemble(compiled.asm["amdgcn"], name=path).program
        (info,) = program.kernels
        names = [str(name) for name, kind in compiled.src.signature.items() for _ in flattened(kind)]
        listed = info.arguments or ()
        named = [argument._replace(name=name) for argument, name in zip(listed, names, strict=False)]
        info = replace(info, arguments=(*named, *listed[len(named) :]))
        compiled.emulated = Module(replace(program, kernels=(info,))).kernel()
    kernel: Kernel = compiled.emulated
    return kernel


class Device:
    def __init__(self, target: Target, checks: Checks, keep_inputs: bool, options: dict[str, Any]) -> None:
        self.target = target
        self.launches: list[Launched] = []
        self.utils = self  # where Triton looks for `get_device_properties`
        # Triton converts fp8 of either flavour by itself.
        self._options: dict[str, Any] = options | {"checks": select_checks(checks) - {"dtype"}}
        self._keep_inputs = keep_inputs

    def get_current_device(self) -> str:
        """Triton keeps compiled kernels by device, so each target is one of its own."""
        return f"cdna-emu:{self.target}"

    def get_current_stream(self, device: object = None) -> None:
        return None

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", self.target.name, LANES)

    def get_active_torch_device(self) -> device:
        import torch

        return torch.device("cpu")

    def get_device_properties(self, device: object = None) -> dict[str, object]:
        return {
            "arch": self.target.name,
            "warpSize": LANES,
            "max_shared_mem": self.target.lds_bytes,
            "max_num_regs": 64 << 10,
            "max_threads_per_sm": 2 * LARGEST_BLOCK,
            "multiprocessor_count": _COMPUTE_UNITS[self.target.name],
            "cooperativeLaunch": True,
        }

    def benchmark(self, call: Callable[[], object], quantiles: Sequence[float]) -> list[float]:
        """There is no timing model, so the autotuner is given instruction counts."""
        start = len(self.launches)
        call()
        count = sum(launched.result.instructions for launched in self.launches[start:])
        del self.launches[start:]
        return [float(count)] * len(quantiles)

    def admit(self, compiled: Any) -> None:
        """Refuses a kernel that hardware would, in the way that the autotuner understands."""
        shared, threads = compiled.metadata.shared, compiled.metadata.num_warps * LANES
        if shared > self.target.lds_bytes:
            raise OutOfResources(shared, self.target.lds_bytes, "shared memory")
        if threads > LARGEST_BLOCK:
            raise OutOfResources(threads, LARGEST_BLOCK, "threads")

    def launch(self, compiled: Any, grid: tuple[int, int, int], values: Sequence[object]) -> None:
        metadata, kernel = compiled.metadata, assembled(compiled)
        pairs = zip(compiled.src.signature.items(), values, strict=True)
        args = [part for (name, kind), value in pairs for part in for_emulator(kind, value, name)]
        for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
            args.append(np.zeros(size * prod(grid), np.uint8) if size else None)
        launch = Launch(kernel, grid, metadata.num_warps * LANES, args, metadata.shared, **self._options)
        original = launch.on_copies() if self._keep_inputs else None
        try:
            result = launch.run()
        except KernelError as error:
            self.launches.append(Launched(kernel, grid, Result(0, error.findings), original))
            raise
        self.launches.append(Launched(kernel, grid, result, original))
        for finding in result.findings:
            warnings.warn(str(finding), FindingWarning, stacklevel=1)

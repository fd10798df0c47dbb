"""Runs `@triton.jit` kernels with no GPU: Triton's AMD back end compiles them, and the emulator runs them."""

from importlib.util import find_spec

from cdna_emu.isa.errors import Error

if find_spec("triton") is None:
    raise Error('Triton is not installed; in a clone of cdna-emu, run pip install ".[triton]"')

from cdna_emu.tools.triton.device import Device, FindingWarning, Launched
from cdna_emu.tools.triton.hooks import emulate

__all__ = ["Device", "FindingWarning", "Launched", "emulate"]

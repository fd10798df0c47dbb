"""Compiles routines for the host and loads them into this process."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable
from functools import cache as memoised
from hashlib import sha256

import llvmlite.binding as llvm

from cdna_emu.isa.errors import Error
from cdna_emu.isa.lanes import U64
from cdna_emu.isa.lanes.emitter import emitting
from cdna_emu.native import cache
from cdna_emu.native.builder import Builder

Emit = Callable[[U64, U64], None]

_OPTIMISATION = 1
_PLACEHOLDER = "routine"
# The x86 levels that CDNA_EMU_CPU can name, with the features that the builder asks about.
_LEVELS = {"x86-64": "", "x86-64-v2": "", "x86-64-v3": "+f16c,+fma,+avx2", "x86-64-v4": "+f16c,+fma,+avx512f"}
_lock = threading.RLock()
_routines: dict[Hashable, int] = {}


class _Host:
    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        triple = llvm.get_process_triple()
        self.is_x86 = triple.startswith("x86_64")
        cpu = os.environ.get("CDNA_EMU_CPU")
        if cpu and not (self.is_x86 and cpu in _LEVELS):
            raise Error(f"CDNA_EMU_CPU is {cpu}; on an x86-64 host it can be one of {', '.join(_LEVELS)}")
        features = _LEVELS[cpu] if cpu else llvm.get_host_cpu_features().flatten()
        cpu = cpu or llvm.get_host_cpu_name()
        self.features = set(features.split(","))
        if self.is_x86:
            features += ",-vzeroupper"  # handlers jump to each other, and all use the full registers
        target = llvm.Target.from_triple(triple)
        self.machine = target.create_target_machine(cpu, features, _OPTIMISATION, reloc="pic", codemodel="small")
        self.identity = f"{llvm.llvm_version_info} {triple} {cpu} {features} {_OPTIMISATION}"
        # llvmlite's own memory manager, which Arm needs, aborts on x86 code that calls the C library.
        loader = target.create_target_machine()
        self.engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), loader, use_lmm=not self.is_x86)
        self.loaded: dict[str, int] = {}

    def builder(self) -> Builder:
        half_conversions, fma = (not self.is_x86 or feature in self.features for feature in ("+f16c", "+fma"))
        vector_bits = 512 if "+avx512f" in self.features else 256 if "+avx2" in self.features else 128
        return Builder(half_conversions, fma, vector_bits)

    def compile(self, text: str, has_variables: bool) -> bytes:
        with llvm.parse_assembly(text) as module:
            module.triple, module.data_layout = self.machine.triple, str(self.machine.target_data)
            module.verify()  # on faulty IR, code generation would abort the process
            if has_variables:
                passes = llvm.create_new_module_pass_manager()
                passes.add_sroa_pass()
                passes.run(module, llvm.create_pass_builder(self.machine, llvm.create_pipeline_tuning_options()))
            code: bytes = self.machine.emit_object(module)
        return code

    def load(self, builder: Builder) -> int:
        # The IR is the key, so no change to the emulator can bring up stale code.
        key = sha256((self.identity + builder.text(_PLACEHOLDER, 0)).encode()).hexdigest()[:32]
        if key not in self.loaded:
            name = f"{_PLACEHOLDER}_{key}"
            code = cache.read(key)
            if code is None:
                # Each routine is loaded at the start of a page, where all would compete for the same cache sets.
                padding = int(key[:2], 16) % 56 * 64
                code = self.compile(builder.text(name, padding), builder.has_variables)
                cache.write(key, code)
            self.engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self.engine.finalize_object()
            self.loaded[key] = self.engine.get_function_address(name)
        return self.loaded[key]


_host = memoised(_Host)


def native_routine(key: Hashable, emit: Emit) -> int:
    """The address of the `int32 f(uint64, uint64)` that `emit` writes. `key` identifies it within this process."""
    if key not in _routines:
        with _lock:
            builder = _host().builder()
            with emitting(builder):
                emit(*builder.arguments)
            _routines[key] = _host().load(builder)
    return _routines[key]

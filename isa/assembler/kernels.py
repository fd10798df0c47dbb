"""The target, the kernel descriptors and the metadata."""

from __future__ import annotations

from functools import partial

from cdna_emu.isa import descriptor, metadata
from cdna_emu.isa.assembler.fixups import Fixups
from cdna_emu.isa.assembler.reader import Directive, Handlers, Reader
from cdna_emu.isa.assembler.sections import Sections
from cdna_emu.isa.assembler.source import Line
from cdna_emu.isa.assembler.symbols import Symbols
from cdna_emu.isa.assembler.syntax import Name, Node
from cdna_emu.isa.errors import AssemblyError, Error
from cdna_emu.isa.linker import OpenSection, choose_target
from cdna_emu.isa.targets import DEFAULT_TARGET, Target

_VERSION_2 = (".amd_kernel_code_t", ".amdgpu_hsa_kernel", ".hsa_code_object_version", ".hsa_code_object_isa")
_PREFIX = ".amdhsa_"


class TargetChanged(Exception):
    """The file names its target below lines that were assembled for the default one."""

    def __init__(self, target: Target) -> None:
        self.target = target


class TargetChoice:
    def __init__(self, requested: Target | None) -> None:
        self.xnack = self.ecc = True
        self.chosen = requested
        self._assumed = False

    def get(self) -> Target:
        if self.chosen is None:
            self._assumed = True
        return self.chosen or DEFAULT_TARGET

    def declare(self, target_id: str) -> None:
        self.chosen = choose_target(target_id, self.chosen)
        self.xnack = self.xnack and "xnack-" not in target_id
        self.ecc = self.ecc and "sramecc-" not in target_id
        if self._assumed and self.chosen != DEFAULT_TARGET:
            raise TargetChanged(self.chosen)


class Kernels:
    def __init__(
        self, reader: Reader, sections: Sections, symbols: Symbols, fixups: Fixups, target: TargetChoice
    ) -> None:
        self.entries: dict[str, metadata.Metadata] = {}
        self._reader = reader
        self._sections = sections
        self._symbols = symbols
        self._fixups = fixups
        self._target = target
        self._open: tuple[str, Line] | None = None
        self._fields: dict[str, tuple[Node, Line]] = {}

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys((".amdgcn_target", ".amd_amdgpu_isa"), self._declare_target),
            **dict.fromkeys(_VERSION_2, _refuse_version_2),
            ".amdhsa_kernel": self._begin_descriptor,
            ".end_amdhsa_kernel": self._end_descriptor,
            ".amdgpu_metadata": self._read_metadata,
        }

    def check_closed(self) -> None:
        if self._open:
            self._reader.line = self._open[1]
            raise Error("this .amdhsa_kernel has no .end_amdhsa_kernel")

    def set_field(self, directive: Directive) -> None:
        """Takes any `.amdhsa_` directive that has no handler."""
        name = directive.name.removeprefix(_PREFIX)
        descriptor.check_name(name, self._target.get())
        if not self._open:
            raise Error(f"{directive.name} belongs between .amdhsa_kernel and .end_amdhsa_kernel")
        if name in self._fields:
            raise Error(f"{directive.name} is given twice; it is also on line {self._fields[name][1].number}")
        self._fields[name] = self._symbols.bind(directive.expression()), self._reader.line

    def _declare_target(self, directive: Directive) -> None:
        self._target.declare(directive.string())

    def _begin_descriptor(self, directive: Directive) -> None:
        self.check_closed()
        name = directive.text.strip('"')
        if not name:
            raise directive.refuse("the name of the kernel")
        if not self._sections.current.loaded:
            raise Error(f"section {self._sections.current.name} is not loaded; put .rodata above this line")
        self._open, self._fields = (name, self._reader.line), {}
        self._symbols.define_label(f"{name}.kd", self._sections.here())
        section, entry = self._sections.current, self._symbols.bind(Name(name, directive.column))
        self._fixups.add(partial(self._write_descriptor, section, len(section.data), entry, self._fields))
        self._sections.emit(bytes(descriptor.SIZE))

    def _end_descriptor(self, directive: Directive) -> None:
        if not self._open:
            raise Error("there is no .amdhsa_kernel for this .end_amdhsa_kernel")
        self._open = None

    def _write_descriptor(
        self, section: OpenSection, offset: int, entry: Node, fields: dict[str, tuple[Node, Line]]
    ) -> None:
        opening = self._reader.line
        distance = self._fixups.address(entry) - (section.start + offset)
        values = {"reserve_xnack_mask": int(self._target.xnack)}
        for name, (node, self._reader.line) in fields.items():
            values[name] = self._symbols.number(self._symbols.final(node), node.column)
        try:
            section.data[offset : offset + descriptor.SIZE] = descriptor.pack(values, distance, self._target.get())
        except descriptor.FieldError as error:
            self._reader.line = fields[error.field][1] if error.field in fields else opening
            raise

    def _read_metadata(self, directive: Directive) -> None:
        body = self._reader.take_block(directive.name, (".end_amdgpu_metadata",))
        try:
            document = metadata.parse_yaml("\n".join(line.code.expandtabs() for line in body))
        except AssemblyError as error:
            self._reader.line = body[min(error.line, len(body)) - 1]
            raise
        if document is None:
            return
        self.entries |= metadata.kernel_entries(document)
        if self._target.chosen is None and (target_id := metadata.declared_target(document)):
            self._target.declare(target_id)


def _refuse_version_2(directive: Directive) -> None:
    raise Error(f"{directive.name} belongs to code object version 2; describe the kernel with .amdhsa_kernel")

"""A kernel as an array of records. A record gets its handler when a wave first reaches it."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from cdna_emu.checks.suspects import Suspect
from cdna_emu.engine import probes
from cdna_emu.engine.handler import Handler, handler_routine
from cdna_emu.engine.machine import emit_instruction
from cdna_emu.engine.shapes import Signature, split_instruction
from cdna_emu.engine.state import RECORD, SLOTS, Array, Instruments, Status, aligned_zeros, host_address
from cdna_emu.engine.wave_layout import WaveLayout
from cdna_emu.isa.instruction import Instruction, Register
from cdna_emu.isa.matrix.job import scale_bit
from cdna_emu.isa.program import KernelInfo
from cdna_emu.isa.semantics.flow import INDIRECT_JUMPS, MODE_SETTERS, Queue
from cdna_emu.isa.semantics.machine import Mode, Unsupported
from cdna_emu.listing import LAST_LINE, Listing

_MOST_MODES = 256


class Recipe(NamedTuple):
    """How to make a handler. Records with one recipe share it."""

    emit: Callable[..., None]
    arguments: tuple[Hashable, ...] = ()


class Plan(NamedTuple):
    """What to watch while a kernel runs."""

    instruments: Instruments
    suspects: tuple[Suspect, ...] = ()
    zero_scales: bool = False
    counts: bool = False

    def stamps(self) -> dict[tuple[int, Queue | None], int]:
        return {key: index for index, key in enumerate(dict.fromkeys((s.first, s.queue) for s in self.suspects))}


class Draft(NamedTuple):
    """What a record is made from."""

    recipe: Recipe
    slots: Sequence[int] = ()


def _refuse(handler: Handler, reason: str) -> None:
    raise Unsupported(reason)


class _Drafter:
    """Lists each site's records: probes, the instruction, and whatever leads to the next site."""

    def __init__(self, listing: Listing, layout: WaveLayout, plan: Plan, first_probes: Sequence[Draft]) -> None:
        self._listing, self._layout = listing, layout
        self._drafts = {id(instruction): self._draft(instruction) for instruction in listing.distinct}
        self._probes = self._place_probes(plan)
        common = list(first_probes) + [Draft(Recipe(probes.count))] * plan.counts
        self.drafts: list[Draft] = []
        self.sites: list[int] = []
        self.first_record: list[int] = []
        self._unplaced: list[int] = []
        for site in range(len(listing)):
            self.first_record.append(len(self.drafts))
            self.drafts += common + self._probes.get(site, [])
            self._add_instruction(site)
            self.sites += [site] * (len(self.drafts) - len(self.sites))
        for index in self._unplaced:
            self.drafts[index] = self._placed(index)

    def _draft(self, instruction: Instruction) -> Draft:
        if instruction is LAST_LINE:
            return Draft(Recipe(probes.stop, (Status.ENDED,)))
        program = self._listing.program
        try:
            signature, numbers = split_instruction(instruction, program.target, program.ecc, self._layout)
        except Unsupported as reason:
            return Draft(Recipe(_refuse, (str(reason),)))
        return Draft(Recipe(emit_instruction, (signature,)), numbers)

    def _place_probes(self, plan: Plan) -> dict[int, list[Draft]]:
        found: dict[int, list[Draft]] = defaultdict(list)
        stamps = plan.stamps()
        for index, (first, second, queue, wait_states) in enumerate(plan.suspects):
            slots = [self._layout.stamp(stamps[first, queue]), index, wait_states]
            found[second].append(Draft(Recipe(probes.examine, (queue,)), slots))
        for (first, queue), index in stamps.items():
            found[first].append(Draft(Recipe(probes.stamp, (queue,)), [self._layout.stamp(index)]))
        if plan.zero_scales:
            for site, instruction in enumerate(self._listing.instructions):
                if "scale_a" in instruction.operands and self._drafts[id(instruction)].recipe.emit is not _refuse:
                    found[site] += [self._scale_probe(instruction, which) for which in (0, 1)]
        return found

    def _scale_probe(self, instruction: Instruction, which: int) -> Draft:
        scale, data = instruction.operands[f"scale_{'ab'[which]}"], instruction.operands[f"src{which}"]
        is_vector = isinstance(scale, Register) and scale.file != "s"
        shift = scale_bit(instruction.modifiers, which, in_register=True) if isinstance(scale, Register) else 0
        if not isinstance(scale, Register) and scale.bits:  # a float constant stands for its exponent
            shift = 23 if scale.bits & 0xFF == 0 else 0
        slots = [self._layout.offset(scale), shift, self._layout.offset(data), data.dwords, which]
        return Draft(Recipe(probes.zero_scales, (is_vector,)), slots)

    def _add_instruction(self, site: int) -> None:
        listing = self._listing
        instruction = listing.instructions[site]
        draft = self._drafts[id(instruction)]
        if symbol := listing.program.undefined.get(listing.addresses[site]):
            draft = Draft(Recipe(_refuse, (f"{symbol} is not defined in this file",)))
        signature = draft.recipe.arguments[0]
        if isinstance(signature, Signature) and len(signature.slots) > len(draft.slots):
            self._unplaced.append(len(self.drafts))
        self.drafts.append(draft)
        if instruction.name in MODE_SETTERS:
            self.drafts.append(Draft(Recipe(probes.follow_mode), [len(self.drafts) + 1]))
        if listing.fall_through(site) not in (None, site + 1):  # a branch goes into the middle of this instruction
            self._unplaced.append(len(self.drafts))
            self.drafts.append(Draft(Recipe(probes.go_to)))

    def _placed(self, index: int) -> Draft:
        listing, site, (recipe, numbers) = self._listing, self.sites[index], self.drafts[index]
        signature = recipe.arguments[0] if recipe.arguments else None
        target = listing.branch_target(site) if signature else listing.fall_through(site)
        values = {
            "distance": self.first_record[target or 0] - index & 0xFFFFFFFF,
            "index": index,
            "next": listing.addresses[site] + listing.instructions[site].size,
        }
        names = signature.slots[len(numbers) :] if isinstance(signature, Signature) else ["distance"]
        return Draft(recipe, [*numbers, *(values[name] for name in names)])


class Code:
    def __init__(self, listing: Listing, kernel: KernelInfo, plan: Plan, first_probes: Sequence[Draft] = ()) -> None:
        """`first_probes` run at every site, before anything else."""
        self.layout = WaveLayout(listing, kernel, len(plan.stamps()))
        self._instruments = plan.instruments
        drafter = _Drafter(listing, self.layout, plan, first_probes)
        numbers: dict[int, int] = {}  # by the identity of a recipe, since hashing one is slow
        recipes: dict[Recipe, int] = {}
        for recipe, _ in drafter.drafts:
            if id(recipe) not in numbers:
                numbers[id(recipe)] = recipes.setdefault(recipe, len(recipes))
        self._recipes = list(recipes)
        self._recipe_of = np.array([numbers[id(recipe)] for recipe, _ in drafter.drafts])
        self._blank = np.zeros(len(drafter.drafts), RECORD)
        self._blank["handler"] = handler_routine(probes.stop, Status.UNTRANSLATED)
        self._blank["general"] = handler_routine(probes.stop, Status.NEEDS_GENERAL)
        self._blank["slots"] = [[*slots, *[0] * (SLOTS - len(slots))] for _, slots in drafter.drafts]
        self._blank["site"] = drafter.sites
        self._entry = drafter.first_record[listing.entry]
        self._records: dict[Mode, Array] = {}
        self._lock = threading.Lock()
        self.variants = np.zeros(probes.MODE_VARIANTS, np.uint64)
        self.jumps = _jump_table(listing, drafter.first_record)

    def records_for(self, mode: int) -> int:
        """The address of the records for a MODE."""
        mode = Mode(mode & Mode.BEHAVIOUR)
        with self._lock:
            if mode not in self._records:
                if len(self._records) == _MOST_MODES:
                    raise Unsupported(f"a kernel can use at most {_MOST_MODES} different values of MODE")
                records = aligned_zeros(RECORD, len(self._blank))
                records[:] = self._blank
                self._records[mode] = records
                self.variants[probes.mode_variant(int(mode))] = host_address(records)
        return int(self.variants[probes.mode_variant(int(mode))])

    def entry(self, mode: int) -> int:
        return self.records_for(mode) + self._entry * RECORD.itemsize

    def owns(self, variants: int) -> bool:
        return variants == host_address(self.variants)

    def translate(self, pc: int, general: bool) -> None:
        starts = {host_address(records): mode for mode, records in list(self._records.items())}
        start = max(start for start in starts if start <= pc)
        mode, number = starts[start], self._recipe_of[(pc - start) // RECORD.itemsize]
        emit, arguments = self._recipes[number]
        if emit is emit_instruction:
            arguments = (*arguments, mode, self._instruments, not general)
        address = handler_routine(emit, *arguments)
        self._records[mode]["general" if general else "handler"][self._recipe_of == number] = address


def _jump_table(listing: Listing, first_record: Sequence[int]) -> Array:
    """As `WaveMachine.jump` reads it."""
    if not any(instruction.name in INDIRECT_JUMPS for instruction in listing.distinct):
        return np.zeros(2, np.int32)
    real = [site for site, each in enumerate(listing.instructions) if each.size or each is LAST_LINE]
    dwords = np.array(listing.addresses)[real] // 4
    table = np.full(3 + dwords[-1] - dwords[0], -1, np.int32)
    table[:2] = dwords[0], len(table) - 2
    table[2 + dwords - dwords[0]] = np.array(first_record)[real]
    return table

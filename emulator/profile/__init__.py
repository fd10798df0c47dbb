"""Exact counts of what each instruction of a launch did. Nothing here is a time."""

from cdna_emu.profile.counts import Counts, Profile, Site
from cdna_emu.profile.measuring import measure
from cdna_emu.profile.occupancy import Occupancy, Resources

__all__ = ["Counts", "Occupancy", "Profile", "Resources", "Site", "measure"]

"""Observers that find the bugs that hardware hides."""

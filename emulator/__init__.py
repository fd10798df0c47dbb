"""Runs AMD CDNA GPU assembly on an ordinary CPU."""

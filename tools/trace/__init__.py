"""Traces for people: terminal text, a page and notebook displays."""

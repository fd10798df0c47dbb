"""Assembly text to a program."""

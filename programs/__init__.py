"""The program library."""

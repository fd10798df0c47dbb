"""The command line, viewers and adapters."""

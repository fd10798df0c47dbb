"""The debugger: a run that can go both ways, and its prompt."""

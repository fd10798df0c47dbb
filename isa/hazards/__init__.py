"""The dependencies that hardware does not check, and the wait states that software must leave for each."""

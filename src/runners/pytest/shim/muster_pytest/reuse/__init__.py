"""Python's part in `--changed`: each test file gets a process, and the agent hears which functions that calls."""

"""Which genes change over time, or follow a cycle."""

"""The solver behind the L1 graph."""

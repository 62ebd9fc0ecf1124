"""Joint sparse robust discriminant regression on a fast L1 graph."""

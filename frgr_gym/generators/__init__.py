"""The random structures behind the built-in tasks. Each function takes (rng, count, n) and returns arrays."""

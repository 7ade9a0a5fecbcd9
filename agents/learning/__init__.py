"""Training and testing a logic machine. Only `options` and `recipes` load without torch."""

"""What `agents.reinforce` and `agents.supervised` are made of. Only `options` and `recipes` load without torch."""

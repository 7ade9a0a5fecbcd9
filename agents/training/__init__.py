"""Training a network: presets, rollouts, the optimiser and the loop. `options` and `recipes` load without torch."""

"""The interface between a task and a network, and the networks behind it."""

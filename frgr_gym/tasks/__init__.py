"""The built-in tasks: dynamics, predicates, targets and experts, on batches."""

"""What a task is: its signature, its states and actions, the base classes, episodes and their checks."""

"""What all three packages share: input checks, phrases for messages, atomic writes and kernel compilation."""

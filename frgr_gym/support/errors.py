"""The one exception for whatever a user can get wrong."""


class InputError(ValueError):
    """Bad input. The message says what was expected, what came and what to do; commands print it and exit with 2."""

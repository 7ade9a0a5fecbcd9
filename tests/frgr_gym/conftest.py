import pytest


@pytest.fixture(autouse=True, scope="session")
def no_windows():
    """The checkers try the "human" mode, which would open a window on a desktop."""
    import matplotlib

    matplotlib.use("agg")

"""What a run shows while it works. Text is printed as it is, never read as markup."""

import math
import time
from collections.abc import Iterable, Sequence
from typing import Any, Self

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

LIVE_SECONDS, PLAIN_SECONDS = 0.1, 5.0
# Control characters in a user's text would drive the terminal.
ESCAPES = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)] if chr(code) not in "\n\t"}


class Display:
    """A status line, with notes and tables above it: live on a terminal, and plain lines anywhere else."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(quiet=quiet)
        self._live: Live | None = None
        self._on_terminal = self._console.is_interactive and not quiet
        self._unshown: dict[str, Any] = {}
        self._due = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def status(self, **fields: Any) -> None:
        """Set the status line. It is drawn only now and then, so this can be called at every update."""
        self._unshown = fields
        if time.monotonic() >= self._due:
            self._draw()

    def note(self, text: str) -> None:
        """Print a line that stays, such as a promotion or a rule."""
        self._console.print(_text(text), soft_wrap=True)

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
        """Print a table, after the status so far."""
        self.close()
        table = Table()
        for index, column in enumerate(columns):
            table.add_column(_text(column), justify="right" if index else "left", overflow="fold")
        for row in rows:
            table.add_row(*map(_text, row))
        if title:
            self.note(title)
        # A file has no width to fit.
        console = self._console if self._on_terminal else Console(quiet=self._console.quiet, width=10_000)
        console.print(table)

    def close(self) -> None:
        """Leave the last status on the screen. A later status starts a new line."""
        if self._unshown:
            self._draw()
        if self._live:
            self._live.stop()
            self._live = None

    def _draw(self) -> None:
        line = Text("  ").join(
            Text.assemble((name.replace("_", " "), "dim"), " ", _text(value)) for name, value in self._unshown.items()
        )
        self._unshown = {}
        self._due = time.monotonic() + (LIVE_SECONDS if self._on_terminal else PLAIN_SECONDS)
        if not self._on_terminal:
            self._console.print(line, soft_wrap=True)
            return
        if not self._live:
            self._live = Live(console=self._console, auto_refresh=False)
            self._live.start()
        self._live.update(line, refresh=True)


def _text(value: Any) -> Text:
    if isinstance(value, float):
        value = f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return Text(str(value).translate(ESCAPES))

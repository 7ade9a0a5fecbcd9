"""A Markdown table, printed a row at a time as the figures come."""


def row(*cells: object) -> None:
    texts = (f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def header(*cells: str, labels: int = 1) -> None:
    """The first `labels` columns hold text, and the others figures."""
    print()
    row(*cells)
    print("|---" * labels + "|--:" * (len(cells) - labels) + "|")

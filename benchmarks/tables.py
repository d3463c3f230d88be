"""Markdown table output."""


def print_header(*names):
    """Print the column names and the separator line of a table."""
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    """Print one table row, with floats rounded to three significant digits."""
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)

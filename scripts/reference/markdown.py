"""The little Markdown that the pages need."""

from collections.abc import Iterable, Sequence


def page(title: str, blocks: Iterable[str]) -> str:
    notice = "<!-- Made from the code by `make reference`. -->"
    return "\n\n".join([f"# {title}", notice, *filter(None, blocks)]) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, or nothing where there are no rows."""
    lines = [_row(row) for row in rows]
    return "\n".join([_row(header), "|---" * len(header) + "|", *lines]) if lines else ""


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def codes(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)

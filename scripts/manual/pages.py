"""Pages of which all or some is generated."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

# From the page as it is, which is empty if there is none, to the page as it should be.
Generator = Callable[[str], str]

_END = "<!-- end -->\n"


class PageError(Exception):
    """A page can't be generated."""


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return line(head) + "|---" * len(head) + "|\n" + "".join(line(row) for row in rows)


def with_block(page: str, name: str, content: str) -> str:
    """The page, with `content` between the comments that mark the block of that name."""
    start = f"<!-- {name}: written by scripts/docs -->\n"
    before, _, rest = page.partition(start)
    old, end, after = rest.partition(_END)
    # With its own end missing, a block would swallow the text up to the end of the next.
    if not end or "<!--" in old or start in after:
        raise PageError(f"expected the line {start.strip()} once, and then {_END.strip()}")
    return f"{before}{start}\n{content}\n{_END}{after}"


def refresh(path: Path, generate: Generator, write: bool) -> str:
    """Returns a diff from the page as it was to the page as it should be."""
    old = path.read_text(encoding="utf-8") if path.exists() else ""
    new = generate(old)
    if write and new != old:
        # A full disk must not cost the written parts.
        partial = path.with_name(f"{path.name}.partial")
        try:
            partial.write_text(new, encoding="utf-8")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    lines = (text.splitlines(keepends=True) for text in (old, new))
    return "".join(difflib.unified_diff(next(lines), next(lines), path.name, "generated", n=0))

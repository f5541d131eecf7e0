"""Finds the relative links of the manual that lead to no file, or to no heading."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

_FENCED = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
_CODE = re.compile(r"`[^`\n]*`")
_HEADING = re.compile(r"^#{1,6} +(.*?) *$", re.MULTILINE)
_LINK = re.compile(r'\]\(([^)\s]+)(?: +"[^"]*")?\)|<(?:img|a) [^>]*?(?:src|href)="([^"]+)"')
_ABSOLUTE = re.compile(r"[a-z]+:")


def _prose_of(page: Path) -> str:
    """Its lines keep their numbers."""
    return _FENCED.sub(lambda code: "\n" * code[0].count("\n"), page.read_text(encoding="utf-8"))


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = (re.sub(r"\]\([^)]*\)", "", text) for text in _HEADING.findall(_prose_of(page)))
    counts = Counter(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def _objection(page: Path, link: str) -> str | None:
    name, _, anchor = (unquote(part) for part in link.partition("#"))
    target = page.parent / name if name else page
    if not target.exists():
        return "there is no such file"
    if anchor and target.suffix == ".md" and anchor not in anchors_of(target):
        return f"{target.name} has no such heading"
    return None


def broken(checkout: Path) -> Iterator[str]:
    for page in sorted([*checkout.glob("*.md"), *checkout.glob("docs/**/*.md")]):
        for number, line in enumerate(_prose_of(page).split("\n"), start=1):
            for found in _LINK.finditer(_CODE.sub("", line)):
                link = found[1] or found[2]
                if not _ABSOLUTE.match(link) and (objection := _objection(page, link)):
                    yield f"{page.relative_to(checkout)}:{number}: links to {link}: {objection}"

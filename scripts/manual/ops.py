"""The tables of ops and types by target, from what each target's device says that it takes."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from hosts.prepared import RELEASE_BUILD, plugin_in
from hosts.support import Answer, answers_of, ops_of_ggml
from manual.pages import table, with_block

DEVICES = {
    "HOST": "HOST0",
    "ET": "ET0@sim",
    "HTP": "HTP0:0@sim",
    "TT": "TT0@sim",
    "ETHOSU": "ETHOSU0@sim",
}

# The row that a case counts in, if any.
RowOf = Callable[[Answer], str | None]


def share(taken: Sequence[bool]) -> str:
    if all(taken):
        return "all"
    if not any(taken):
        return "no"
    return f"some, {max(100 * sum(taken) // len(taken), 1)}%"


def support_table(noun: str, answers: Mapping[str, Sequence[Answer]], row_of: RowOf) -> str:
    """A row for each name that some target takes, and then a sentence with the others."""
    taken: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for target, cases in answers.items():
        for case in cases:
            if name := row_of(case):
                taken[name][target].append(case.is_taken)
    rows = {
        f"`{name}`": [share(taken[name][target]) for target in answers] for name in sorted(taken)
    }
    declined = [name for name, cells in rows.items() if set(cells) == {"no"}]
    text = table((noun, *answers), ([name, *rows[name]] for name in rows if name not in declined))
    if declined:
        text += "\n" + textwrap.fill(f"No target takes {', '.join(declined)}.", 120) + "\n"
    return text


def type_in(op: str, pattern: str) -> RowOf:
    def row_of(case: Answer) -> str | None:
        found = re.match(pattern, case.parameters) if case.op == op else None
        return found[1].upper() if found else None

    return row_of


def page(text: str) -> str:
    plugin = plugin_in(RELEASE_BUILD)
    answers = {target: answers_of(plugin, device) for target, device in DEVICES.items()}
    ops = ops_of_ggml()
    blocks: dict[str, tuple[str, RowOf]] = {
        "ops": ("op", lambda case: case.op if case.op in ops else None),
        "weights": ("type", type_in("MUL_MAT", r"type_a=(\w+),type_b=f32,")),
        "caches": ("type", type_in("SET_ROWS", r"type_src=f32,type_dst=(\w+),")),
    }
    for name, (noun, row_of) in blocks.items():
        text = with_block(text, name, support_table(noun, answers, row_of))
    return text

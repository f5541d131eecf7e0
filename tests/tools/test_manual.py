"""The generator of the manual's pages, and the check of its links."""

import random

import pytest

import manual.__main__ as command
from hosts.support import Answer
from manual import links, ops
from manual.pages import PageError, table, with_block

START = "<!-- list: written by scripts/docs -->\n"
OTHER = "<!-- other: written by scripts/docs -->\n"
END = "<!-- end -->\n"


def test_a_block_is_replaced_and_the_written_text_stays():
    chance = random.Random(1)

    def text():
        return "".join(chance.choices(["é", "\\1", "|", " ", "\n", "list"], k=8)) + "\n"

    for _ in range(200):
        before, after, content = text(), text() + OTHER + text() + END, text()
        page = with_block(before + START + text() + END + after, "list", content)
        assert page == f"{before}{START}\n{content}\n{END}{after}"
        assert with_block(page, "list", content) == page


@pytest.mark.parametrize("page", ["", END, START, START + OTHER + END, 2 * (START + END)])
def test_a_page_with_wrong_marks_is_refused(page):
    with pytest.raises(PageError, match="expected the line <!-- list"):
        with_block(page, "list", "")


def test_a_bar_in_a_cell_does_not_end_it():
    assert table(["a"], [["x|y"]]) == "| a |\n|---|\n| x\\|y |\n"


@pytest.mark.parametrize(
    ("taken", "declined", "text"),
    [(3, 0, "all"), (0, 3, "no"), (999, 1, "some, 99%"), (1, 999, "some, 1%")],
)
def test_a_share_is_never_rounded_to_all_or_nothing(taken, declined, text):
    assert ops.share([True] * taken + [False] * declined) == text


def test_what_no_target_takes_is_named_below_the_table():
    def answers(*taken):
        return [Answer(op, "", op in taken) for op in ("MUL", "ADD", "ACC")]

    both = {"A": answers("ADD", "MUL"), "B": answers("MUL")}
    assert ops.support_table("op", both, lambda case: case.op).splitlines()[2:] == [
        "| `ADD` | all | no |",
        "| `MUL` | all | all |",
        "",
        "No target takes `ACC`.",
    ]


def test_the_check_changes_nothing_and_says_what_to_run(tmp_path, monkeypatch, capsys):
    page = tmp_path / "page.md"
    page.write_text("old\n")
    monkeypatch.setattr(command, "ROOT", tmp_path)
    monkeypatch.setattr(command, "GENERATED", {"page.md": lambda _: "new\n"})
    assert (command.main(["--check"]), page.read_text()) == (1, "old\n")
    assert "-old\n+new\npage.md is out of date; run scripts/docs" in capsys.readouterr().err
    assert (command.main([]), page.read_text()) == (0, "new\n")
    assert command.main(["--check"]) == 0
    assert list(tmp_path.iterdir()) == [page]


@pytest.mark.parametrize(
    ("text", "objection"),
    [
        ("[a](docs/a%20b.md#ggmls-products-in-q4_0) [b](docs/a%20b.md#twice-1)", None),
        ("[a](#top) [b](docs) [c](https://absent.invalid/#x) `[d](absent)`", None),
        ("```\n[a](absent)\n```", None),
        ("![a](absent.png)", "there is no such file"),
        ('<img width="1" src="absent.png">', "there is no such file"),
        ("[`a`](#bottom)", "README.md has no such heading"),
        ("[a](docs/a%20b.md#twice-2)", "a b.md has no such heading"),
        ("[a](docs/a%20b.md#comment)", "a b.md has no such heading"),
    ],
)
def test_a_link_must_lead_to_a_file_and_a_heading(tmp_path, text, objection):
    (tmp_path / "docs").mkdir()
    headings = "# ggml's products, in `Q4_0`\n## Twice\n## Twice\n```\n# comment\n```\n"
    (tmp_path / "docs" / "a b.md").write_text(headings)
    (tmp_path / "README.md").write_text(f"# Top\n{text}\n")
    found = [(line.split(": ")[0], line.split(": ")[-1]) for line in links.broken(tmp_path)]
    assert found == ([("README.md:2", objection)] if objection else [])

"""The Dockerfile, as far as it can be checked with no Docker engine."""

import os
import re

from hosts.prepared import ROOT


def instructions(keyword):
    """The words of each."""
    lines = re.findall(rf"^{keyword} (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    return [line.split() for line in lines]


def copied_paths():
    own = (words for words in instructions("COPY") if not words[0].startswith("--from"))
    return {path for words in own for path in words[:-1]}


def test_what_it_copies_exists_and_is_all_that_dockerignore_lets_through():
    assert [path for path in copied_paths() if not (ROOT / path).exists()] == []
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert copied_paths() == {rule[1:] for rule in rules if rule.startswith("!")}


def test_it_copies_every_folder_that_a_build_without_tests_reads():
    project = (ROOT / "CMakeLists.txt").read_text()
    folders = set(re.findall(r"(?:add_subdirectory|include)\((\w+)", project))
    assert folders - copied_paths() == {"bench", "tests"}


def test_it_runs_the_install_script_and_starts_what_that_installs():
    ((script, prefix),) = (words for words in instructions("RUN") if "/" in words[0])
    assert os.access(ROOT / script, os.X_OK)
    assert ["--from=build", prefix, prefix] in instructions("COPY")
    assert instructions("ENV") == [[f"PATH={prefix}/bin:$PATH"]]
    ((entry,),) = instructions("ENTRYPOINT")
    assert "PREFIX/bin/" + entry.strip('["]') in (ROOT / script).read_text()


def test_its_base_images_name_no_registry():
    assert {words[0] for words in instructions("FROM")} == {"debian:bookworm-slim"}

"""Runs clang-tidy once on each source file, though the build compiles some several times."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Entry = dict[str, str]

# How CMake gives a precompiled header to GCC. The group is the name of the target that makes it.
_PRECOMPILED = re.compile(r" -Winvalid-pch -include \S*/([^/]+)\.dir/cmake_pch\.hxx")
_TEST_HEADERS = "npu-test-headers"


def choose_entries(database: Iterable[Entry]) -> dict[Path, Entry]:
    """One entry a file: real AVX-512 if there is one, as that leaves the least code unseen."""

    def merit(entry: Entry) -> tuple[bool, bool]:
        command = entry["command"].lower()
        return "emulated" not in command, "avx512" in command

    return {
        Path(entry["directory"], entry["file"]).resolve(): entry
        for entry in sorted(database, key=merit)
    }


def swap_headers(entry: Entry, test_headers: Path | None) -> Entry:
    """Without GCC's precompiled header, which clang can't read. Only tests get one in its place."""

    def swapped(found: re.Match[str]) -> str:
        ours = test_headers and found[1] == _TEST_HEADERS
        return f" -include-pch {shlex.quote(str(test_headers))}" if ours else ""

    return entry | {"command": _PRECOMPILED.sub(swapped, entry["command"])}


def _precompile_test_headers(entries: Iterable[Entry], folder: str) -> Path | None:
    for entry in entries:
        if entry["file"].endswith(f"{_TEST_HEADERS}.dir/cmake_pch.hxx.cxx"):
            output = Path(folder, "tests.pch")
            options = shlex.split(entry["command"])[1:]
            options += ["-fpch-instantiate-templates", "-Wno-ignored-gch"]
            command = ["clang++-22", *options, "-o", str(output)]
            subprocess.run(command, cwd=entry["directory"], check=True)
            return output
    return None


def _tidy(database_folder: str, source: Path) -> bool:
    result = subprocess.run(
        [
            # Unlike release 19, it does not run every check over the system's headers.
            "clang-tidy-22",
            "--quiet",
            "--warnings-as-errors=*",
            # The commands were written for GCC.
            "--extra-arg=-Wno-unknown-warning-option",
            "--extra-arg=-Wno-ignored-optimization-argument",
            f"-p={database_folder}",
            source,
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    clean = result.returncode == 0
    print(f"clean   {source}" if clean else f"FAILED  {source}\n{result.stdout}", flush=True)
    return clean


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m checks.tidy", description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "database", type=Path, help="compile_commands.json. Those of device code lie beside it."
    )
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args(arguments)

    databases = sorted(options.database.parent.glob(f"*{options.database.name}"))
    entries = choose_entries(
        entry for path in databases for entry in json.loads(path.read_text(encoding="utf-8"))
    )
    if unbuilt := [source for source in options.sources if source.resolve() not in entries]:
        for source in unbuilt:
            print(f"{source}: no target compiles it, so it cannot be checked")
        return 1

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        test_headers = _precompile_test_headers(entries.values(), folder)
        commands = [swap_headers(entry, test_headers) for entry in entries.values()]
        Path(folder, "compile_commands.json").write_text(json.dumps(commands))
        verdicts = list(pool.map(lambda source: _tidy(folder, source), options.sources))
    print(f"{sum(verdicts)} of {len(verdicts)} files are clean.")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

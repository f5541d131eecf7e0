"""scripts/install, and the step with which it puts files in place."""

import os
import signal

import pytest

from hosts.launch import launch
from hosts.prepared import ROOT
from packaged import AWKWARD

NAMES = ("bin/tool", "lib/a library", "lib/another")


def make_tree(folder, text):
    for name in NAMES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


@pytest.fixture
def upgrade(tmp_path):
    """Installs over an earlier tree, with `fault` in place of the second call of `command`."""
    new, prefix = make_tree(tmp_path / "new", "new"), make_tree(tmp_path / AWKWARD, "old")

    def upgrade(command="true", fault=":"):
        script = f"""
            source "$1/scripts/lib/common.sh"
            calls=0
            {command}() {{ if ((++calls == 2)); then {fault}; fi; command {command} "$@"; }}
            install_tree "$2" "$3" || exit"""
        # Tests that run in the background, or under nohup, inherit signals that are ignored.
        bash = ["env", "--default-signal", "bash", "-c", script, "bash"]
        return launch([*bash, ROOT, new, prefix], None), contents(prefix)

    return upgrade


def test_a_copy_that_fails_leaves_the_earlier_files_and_nothing_else(upgrade):
    run, files = upgrade("cp", 'echo half >"${@: -1}"; return 1')
    assert (run.status, files) == (1, dict.fromkeys(NAMES, "old"))


@pytest.mark.parametrize("name", ["HUP", "INT", "TERM"])
def test_a_signal_leaves_all_the_old_files_or_all_the_new(upgrade, name):
    run, files = upgrade("cp", f"kill -{name} $BASHPID")
    assert run.status != 0
    assert files == dict.fromkeys(NAMES, "old")
    run, files = upgrade("mv", f"kill -{name} $BASHPID")
    assert (run.status, files) == (0, dict.fromkeys(NAMES, "new"))


def test_after_a_kill_the_old_files_work_and_the_next_run_clears_up(upgrade):
    run, files = upgrade("cp", "kill -KILL $BASHPID")
    assert run.status == 128 + signal.SIGKILL
    assert files.items() > dict.fromkeys(NAMES, "old").items()
    assert upgrade()[1] == dict.fromkeys(NAMES, "new")


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_on_a_full_disk_it_says_so_and_the_earlier_installation_works(tmp_path):
    script = """
        set -e
        mount -t tmpfs -o size=64m none "$1"
        "$0" "$1/$2"
        before=$(find "$1/$2" -type f -printf '%i %s %p\\n')
        cat /dev/zero >"$1/filler" 2>/dev/null || truncate --size=-3M "$1/filler"
        if "$0" "$1/$2"; then exit 9; fi
        [ "$before" = "$(find "$1/$2" -type f -printf '%i %s %p\\n')" ]
        "$1/$2/bin/npuctl" selftest HTP0:0@sim
        "$1/$2/bin/whisper-npu" --help
    """
    command = ["unshare", "--mount", "sh", "-c", script, ROOT / "scripts" / "install"]
    run = launch([*command, tmp_path, AWKWARD], None).checked()
    assert "No space left on device" in run.stderr
    assert "an earlier installation there is unchanged" in run.stderr

"""`npuctl run` on this machine."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from hosts.stats import read_stats, why_not_whole, working_devices
from question import ANSWER
from running import (
    AWKWARD_WORDS,
    COUNT_SIGNALS,
    NPUCTL,
    PRINT_ARGUMENTS,
    llama_command,
    npuctl_run,
    press_control_c,
    started,
    wait_until,
)


def test_llama_runs_whole_on_the_plugin_with_no_option_of_its_own(tmp_path):
    stats, trace = tmp_path / "the stäts.json", tmp_path / "the träce.json"
    run = npuctl_run("--stats", stats, "--trace", trace, "--", *llama_command())
    assert run.returncode == 0, run.stderr
    assert ANSWER in run.stdout
    (device,) = devices = read_stats(stats)
    assert why_not_whole(devices) == []
    assert f"HOST0 (runs on: cpu) ran {sum(device.ops.values()):,} ops" in run.stderr
    assert run.stderr.endswith("The model ran whole: no op fell back or was refused.\n")
    assert json.loads(trace.read_text())["traceEvents"]


@pytest.mark.parametrize(
    ("options", "settings", "working"),
    [
        ((), {}, ["HOST0", "HOST1"]),
        (("--device", "HOST1"), {}, ["HOST1"]),
        ((), {"LLAMA_ARG_DEVICE": "HOST1"}, ["HOST1"]),
        (("--device", "none"), {}, []),
    ],
    ids=["ours", "option", "variable", "none"],
)
def test_llama_uses_the_chosen_devices_unless_the_user_tells_it_otherwise(
    tmp_path, options, settings, working
):
    stats = tmp_path / "stats.json"
    command = [*llama_command(), "--n-predict", 1, *options]
    run = npuctl_run("--devices", "host0,host1", "--stats", stats, *command, settings=settings)
    assert run.returncode == 0, run.stderr
    assert working_devices(read_stats(stats)) == working
    assert ("The plugin did no work" in run.stderr) == (not working)
    assert "will be overwritten" not in run.stderr


def test_an_earlier_runs_stats_are_neither_reported_nor_lost(tmp_path):
    stats = tmp_path / "stats.json"
    stats.write_text("earlier")
    run = npuctl_run("--stats", stats, "--", "true")
    assert (run.returncode, run.stdout, stats.read_text()) == (0, "", "earlier")
    assert "The plugin did no work: true did not load it" in run.stderr


@pytest.mark.parametrize("separator", [["--"], []], ids=str)
def test_arguments_arrive_as_they_were_typed(separator):
    run = npuctl_run("--env", "A=b", *separator, *PRINT_ARGUMENTS, *AWKWARD_WORDS)
    assert run.stdout.split("\0")[:-1] == AWKWARD_WORDS


def test_the_streams_and_the_status_are_the_programs():
    script = 'cat; echo "$A" >&2; exit 42'
    run = npuctl_run("--env", "A=b=c", "--", "sh", "-c", script, stdin="typed\n")
    assert (run.returncode, run.stdout) == (42, "typed\n")
    assert run.stderr.startswith("b=c\n")
    assert "'npuctl doctor PROGRAM' says" in run.stderr


def test_a_signal_that_kills_the_program_kills_npuctl_after_the_summary():
    run = npuctl_run("--", "sh", "-c", "kill -TERM $$")
    assert run.returncode == -signal.SIGTERM
    assert "sh ended with signal 15" in run.stderr


def test_a_signal_to_npuctl_reaches_the_program():
    with started("--", *COUNT_SIGNALS) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert (process.stdout.read(), process.wait()) == ("signals: 1\n", 7)


def test_control_c_reaches_the_program_once():
    status, screen = press_control_c("--", *COUNT_SIGNALS)
    assert status == 7
    assert screen.index("signals: 1") < screen.index("what ran where")


def test_the_program_does_not_outlive_an_npuctl_that_is_killed(tmp_path):
    script = "echo $$; exec sleep 1000"
    with started("--", "sh", "-c", script, settings={"TMPDIR": tmp_path}) as process:
        output = Path("/proc", process.stdout.readline().strip(), "fd", "1")
        assert output.exists()
        process.kill()
        wait_until(lambda: not output.exists())


def test_it_finds_the_plugin_beside_its_real_self(tmp_path, plugin):
    prefix = tmp_path / "déjà vu"
    (prefix / "bin").mkdir(parents=True)
    (tmp_path / "npuctl").symlink_to(shutil.copy(NPUCTL, prefix / "bin"))
    command = ("--", "printenv", "GGML_BACKEND_PATH")
    run = npuctl_run(*command, npuctl=tmp_path / "npuctl")
    assert (run.returncode, run.stdout) == (1, "")
    assert f"there is no plugin at '{prefix}/lib/libggml-npu.so'" in run.stderr

    (prefix / "lib").symlink_to(plugin.parent)
    run = npuctl_run(*command, npuctl=tmp_path / "npuctl")
    assert run.stdout == f"{prefix}/lib/libggml-npu.so\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--"], 2, "name a program"),
        (["--devices"], 2, "--devices"),
        (["--trace", "--", "echo"], 2, "--trace needs a value before '--'"),
        (["--stats", "--trace", "echo"], 2, "--stats needs a value"),
        (["--stats", "both", "--trace", "./both", "echo"], 2, "give each its own file"),
        (["--trace", "model", "echo", "./model"], 2, "--trace would overwrite './model'"),
        (["--fast", "echo"], 2, "--fast"),
        (["--env", "A", "echo"], 2, "give NAME=VALUE"),
        (["--folder", "x", "echo"], 2, "--folder needs --target"),
        (["--target", "board", "echo"], 2, "give ssh:USER@HOST"),
        (["--target", "adb:x", "--copy", "absent.so", "echo"], 2, "which is no file"),
        (["--devices", "GPU0", "echo"], 1, "unknown device 'GPU0'"),
        (["--env", "GGML_NPU_FUSE=maybe", "echo"], 1, "GGML_NPU_FUSE cannot be 'maybe'"),
        (["--stats", "/absent/stats.json", "echo"], 1, "the stats can't be written"),
        (["--trace", "/", "echo"], 1, "it is a folder"),
        (["--installation", "/absent", "echo"], 1, "the folder that has bin and lib"),
        (["no-such-program"], 127, "it is in no folder of PATH"),
        (["foreign"], 127, "put ./ before it"),
        (["./foreign"], 127, "its loader or interpreter is missing"),
        (["A=b", "echo"], 127, "put --env before it"),
        (["echo hello"], 127, "each argument as a word of its own"),
        (["./model"], 126, "Permission denied"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_and_nothing_runs(tmp_path, arguments, status, words):
    (tmp_path / "model").touch()
    (tmp_path / "foreign").touch(0o755)
    (tmp_path / "foreign").write_text("#!/absent/loader\n")
    run = npuctl_run(*arguments, cwd=tmp_path)
    assert (run.returncode, run.stdout) == (status, "")
    assert words in run.stderr

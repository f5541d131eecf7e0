"""`npuctl run --target`, through a real sshd on loopback, and through a stand-in for adb."""

import json
import os
import random
import re
import shutil
import signal
import socket
import struct
import subprocess
import time

import pytest

from background import LOOPBACK
from boards import android_board, ssh_server, sshd_can_open_terminals
from hosts import prepared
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
    write_script,
)

ARM64 = 183  # as ELF numbers machines


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ssh_server(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.fixture
def ssh_board(server, tmp_path):
    board = server.board(tmp_path)
    yield board
    shutil.rmtree(board.home)


@pytest.fixture
def adb_board(tmp_path):
    board = android_board(tmp_path)
    yield board
    shutil.rmtree(board.home)


@pytest.fixture(params=["ssh", "adb"])
def board(request):
    return request.getfixturevalue(f"{request.param}_board")


def copied(run):
    assert run.returncode == 0, run.stderr
    names = re.findall(r"^ggml-npu: copying (.*) \(.*\)$", run.stderr, re.MULTILINE)
    assert ("nothing to copy" in run.stderr) == (not names)
    return names


def copy_installation(plugin, prefix):
    for file in (NPUCTL, plugin):
        (prefix / file.parent.name).mkdir(parents=True)
        shutil.copy(file, prefix / file.parent.name)
    return prefix


def mark_as_arm64(path):
    with path.open("r+b") as file:
        file.seek(18)
        file.write(struct.pack("<H", ARM64))


def test_smollm_runs_over_ssh_and_a_second_run_copies_and_reads_nothing(ssh_board, tmp_path):
    log = tmp_path / "hashed"
    (tmp_path / "spies").mkdir()
    write_script(tmp_path / "spies/sha256sum", f'echo "$@" >>{log}; exec /usr/bin/sha256sum "$@"')
    ssh_board.install("sha256sum", f'echo "on the board" >>{log}; exec /usr/bin/sha256sum')
    stats, trace = tmp_path / "stats.json", tmp_path / "trace.json"
    command = ["--devices", "HOST1", "--stats", stats, "--trace", trace, "--", *llama_command()]
    settings = {"PATH": f"{tmp_path}/spies:{os.environ['PATH']}"}
    # The sum of a file that has only just been written is not remembered.
    wait_until(lambda: time.time() - prepared.model("smollm2-135m-q8_0").stat().st_ctime > 4)

    first = ssh_board.run(*command, settings=settings)
    wanted = {"npuctl", "libggml-npu.so", "llama-completion", "smollm2-135m-q8_0.gguf"}
    assert wanted <= set(copied(first))
    assert any(name.startswith("libggml-base") for name in copied(first))
    assert not any(name.startswith(("libc.", "libstdc++")) for name in copied(first))
    assert ".gguf" in log.read_text()
    before = ssh_board.files()
    for file in (log, stats, trace):
        file.unlink()

    second = ssh_board.run(*command, settings=settings)
    assert copied(second) == []
    assert ssh_board.files() == before
    assert not re.search("gguf|on the board", log.read_text())
    assert ANSWER in second.stdout
    assert "HOST1 (runs on: cpu) ran" in second.stderr
    assert working_devices(read_stats(stats)) == ["HOST1"]
    assert why_not_whole(read_stats(stats)) == []
    assert json.loads(trace.read_text())["traceEvents"]


def test_arguments_settings_streams_and_the_status_pass_unchanged(board):
    generator = random.Random(10)
    letters = " \t\n'\"\\$`!*?~#&|;<>(){}[]=%-aé語"
    words = ["".join(generator.choices(letters, k=generator.randrange(12))) for _ in range(300)]
    run = board.run("--", *PRINT_ARGUMENTS, *AWKWARD_WORDS, *words)
    assert run.stdout.split("\0")[:-1] == AWKWARD_WORDS + words

    script = 'cat; echo "$GGML_NPU_FUSE,$ET_DEVICES,$GIVEN,$PRIVATE" >&2; exit 255'
    settings = {"GGML_NPU_FUSE": "0", "ET_DEVICES": "3", "PRIVATE": "secret"}
    options = ("--devices", "HOST0", "--env", "GIVEN=it's $a")
    run = board.run(*options, "sh", "-c", script, settings=settings, stdin="~.\ntyped\n")
    assert (run.returncode, run.stdout) == (255, "~.\ntyped\n")
    assert "\n0,3,it's $a,\n" in run.stderr
    assert "lost" not in run.stderr
    assert list((board.root / "work").iterdir()) == []


def test_only_what_changed_is_copied_and_arguments_point_to_the_copies(board, tmp_path):
    program = write_script(tmp_path / "shöw it", 'echo "$@"; cat "$1" "${2#*=}"')
    first, second = tmp_path / "a" / "it's $é.txt", tmp_path / "b" / "it's $é.txt"
    for file in (first, second):
        file.parent.mkdir()
        file.write_text(file.parent.name)
    command = (program, first, f"--file={second.relative_to(tmp_path)}")

    def run(expected):
        result = board.run(*command, cwd=tmp_path)
        words, _, contents = result.stdout.partition("\n")
        assert (words.count(str(board.root)), contents) == (2, expected), result.stderr
        return copied(result)

    assert run("ab").count(first.name) == 2
    count = len(board.files())
    first.touch()
    assert run("ab") == []
    second.write_text("c")
    assert run("ac") == [second.name]
    assert len(board.files()) == count

    # A copy that was changed or removed on the board is replaced.
    one, other = board.root.glob("file-*/current/*.txt")
    one.write_text("longer")
    other.unlink()
    assert run("ac") == [first.name] * 2


def test_a_version_outlasts_an_update_while_its_run_goes_on(adb_board, tmp_path):
    file = tmp_path / "data.txt"
    file.write_text("old")
    script = 'cd -P "${1%/*}"; echo ready; while [ ! -e ~/go ]; do sleep 0.05; done; cat data.txt'
    command = (*adb_board.options, "sh", "-c", script, "sh", file)
    with started(*command, settings=adb_board.settings) as process:
        assert process.stdout.readline() == "ready\n"
        file.write_text("new")
        second = adb_board.run("cat", file)
        (adb_board.home / "go").touch()
        assert (process.stdout.read(), second.stdout, process.wait()) == ("old", "new", 0)
    assert copied(adb_board.run("cat", file)) == []
    assert len(list(adb_board.root.glob("file-*/on-*"))) == 1


def test_a_program_gets_its_own_libraries_and_the_cpu_back_ends(ssh_board, tmp_path):
    build = tmp_path / "build"
    (build / "deep").mkdir(parents=True)

    def compile_c(name, source, *options):
        command = ["cc", "-fPIC", "-x", "c", "-", "-o", name, "-Ldeep", *options]
        subprocess.run(command, input=source, text=True, cwd=build, check=True)

    def compile_base(number):
        compile_c("deep/libbase.so", f"int base(void) {{ return {number}; }}", "-shared")

    compile_base(3)
    source = "int base(void); int ggml(void) { return base(); }"
    compile_c("deep/libggml.so", source, "-shared", "-lbase", "-Wl,-rpath,$ORIGIN")
    for name in ("libggml-cpu-old.so", "libextra.so", "libunused.so"):
        compile_c(name, f'const char* name = "{name}";', "-shared")
    source = 'int ggml(void); int printf(const char*, ...); int main() { printf("%d", ggml()); }'
    compile_c("host", source, "-lggml", "-Wl,-rpath,$ORIGIN/deep")
    command = ("--copy", build / "libextra.so", build / "host")

    run = ssh_board.run(*command)
    (folder,) = ssh_board.root.glob("program-host-*/current")
    names = {path.name for path in folder.glob("[!.]*")}
    assert names == {"host", "libextra.so", "libggml.so", "libbase.so", "libggml-cpu-old.so"}
    assert run.stdout == "3"
    compile_base(4)
    run = ssh_board.run(*command)
    assert (copied(run), run.stdout) == (["libbase.so"], "4")


def test_what_only_the_board_has_is_used_there(board, tmp_path):
    board.install("only-there", 'cat "$@"')
    for folder in (board.home, tmp_path):
        (folder / "both.txt").write_text(" there" if folder == board.home else " here")
    (board.home / "model.gguf").write_text("model")
    run = board.run("--keep", "both.txt", "only-there", "model.gguf", "both.txt", cwd=tmp_path)
    assert run.stdout == "model there", run.stderr

    run = board.run("npuctl", "devices")
    assert "HOST0" in run.stdout
    assert "what ran where" not in run.stderr
    run = board.run("nowhere")
    assert run.returncode == 127
    assert "there is no program 'nowhere', here or on" in run.stderr


def test_a_signal_reaches_the_program_on_the_board(board):
    with started(*board.options, *COUNT_SIGNALS, settings=board.settings) as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("signals: 1\n", 7)


def test_a_terminal_here_is_a_terminal_there(ssh_board):
    if not sshd_can_open_terminals():
        pytest.skip("sshd gives a terminal to the group tty, which here needs root")
    shell, flag, script = COUNT_SIGNALS
    command = (shell, flag, f"[ -t 0 ] && [ -t 1 ] || {{ echo ready; exit 1; }}; {script}")
    status, screen = press_control_c(*ssh_board.options, *command, settings=ssh_board.settings)
    assert status == 7
    assert re.search(r"copying npuctl \(.*\): 100%", screen)
    assert screen.index("signals: 1") < screen.index("what ran where")


def test_a_connection_that_is_lost_in_mid_run_is_an_error_and_ends_the_program(ssh_board):
    script = "trap 'touch ended; exit' TERM; kill -KILL $CONNECTION; while :; do sleep 0.05; done"
    run = ssh_board.run("sh", "-c", script)
    assert run.returncode == 1
    assert "was lost while the program ran" in run.stderr
    wait_until((ssh_board.home / "ended").exists)


def test_an_unreachable_board_is_named_with_the_cause(server, adb_board):
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        target = f"ssh:{LOOPBACK}:{closed.getsockname()[1]}"
        run = npuctl_run("--target", target, *server.options, "true")
    assert run.returncode == 1
    assert re.search(f"can't reach {target}: .*Connection refused", run.stderr)

    run = npuctl_run("--target", "adb:absent", "true", settings=adb_board.settings)
    assert run.returncode == 1
    assert "can't reach adb:absent: adb: device 'absent' not found" in run.stderr


def test_builds_for_another_machine_are_refused_before_any_copy(ssh_board, plugin, tmp_path):
    program = tmp_path / "program"
    shutil.copy("/bin/true", program)
    mark_as_arm64(program)
    run = ssh_board.run(program.relative_to(tmp_path.parent), cwd=tmp_path.parent)
    assert run.returncode == 1
    assert "program' is built for arm64, and the plugin on" in run.stderr

    ssh_board.install("uname", "echo aarch64")
    run = ssh_board.run("true")
    assert run.returncode == 1
    assert re.search("is aarch64, but the plugin .* for x86-64; .*--installation", run.stderr)
    assert ssh_board.files() == {}


class Update:
    """A board with a working installation, and a newer plugin and model to copy to it."""

    def __init__(self, board, plugin, folder):
        self.board = board
        self.prefix = copy_installation(plugin, folder / "prefix")
        model = folder / "model.bin"
        model.write_text("old")
        self.command = ("--installation", self.prefix, "--", "wc", "-c", model)
        assert "model.bin" in copied(board.run(*self.command))
        self.before = board.files()
        model.write_bytes(bytes(4_000_000))
        with (self.prefix / "lib" / plugin.name).open("ab") as file:
            file.write(b"newer")

    def assert_nothing_is_lost(self):
        files = self.board.files()
        assert {path: files[path] for path in self.before} == self.before
        earlier = self.board.root / "ggml-npu/current/bin/npuctl"
        assert npuctl_run("true", npuctl=earlier).returncode == 0

    def assert_fails(self, words):
        run = self.board.run(*self.command)
        assert (run.returncode, run.stdout) == (1, "")
        assert re.search(f"{words}.*What the board had is unchanged", run.stderr), run.stderr
        self.assert_nothing_is_lost()
        assert self.board.files() == self.before

    def assert_succeeds(self):
        for tool in self.board.overrides.iterdir():
            tool.unlink()
        run = self.board.run(*self.command)
        assert copied(run) == ["libggml-npu.so", "model.bin"]
        assert run.stdout.startswith("4000000 ")
        assert len(self.board.files()) == len(self.before)


def test_a_copy_that_fails_leaves_the_earlier_installation_working(board, plugin, tmp_path):
    update = Update(board, plugin, tmp_path)
    board.break_copies("cat >/dev/full")
    update.assert_fails("can't write model.bin .*No space left on device")
    board.break_copies("cat; echo more")
    update.assert_fails("the copy of model.bin differs")
    board.break_copies("head -c 1000; kill -KILL $CONNECTION")
    update.assert_fails("can't write model.bin")
    board.install("df", "echo heading; echo disk 9000 8000 1000 89% /")
    update.assert_fails("is too full: the copy needs .* MiB, and .* has 1000 KiB free")
    update.assert_succeeds()


def test_an_installation_that_does_not_start_there_replaces_nothing(ssh_board, plugin, tmp_path):
    update = Update(ssh_board, plugin, tmp_path)
    npuctl = update.prefix / "bin/npuctl"
    npuctl.write_bytes(npuctl.read_bytes().replace(b"libm.so.6\0", b"libq.so.6\0"))
    update.assert_fails("libq.so.6.*the new npuctl does not start there")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_an_interrupted_copy_leaves_the_earlier_installation_working(
    ssh_board, plugin, tmp_path, number
):
    update = Update(ssh_board, plugin, tmp_path)
    stalled = ssh_board.home / "stalled"
    ssh_board.break_copies("head -c 1000; touch stalled; while [ -e stalled ]; do sleep 0.05; done")
    options = (*ssh_board.options, "--ssh-option", "ControlPersist=1")
    with started(*options, *update.command, settings=ssh_board.settings) as process:
        wait_until(stalled.exists)
        os.killpg(process.pid, number)
        assert process.wait() == -number
        stalled.unlink()
        assert ("the copy was interrupted" in process.stderr.read()) == (number == signal.SIGINT)
    update.assert_nothing_is_lost()
    update.assert_succeeds()

"""Boards for `npuctl run --target`: folders behind a real sshd, or behind a stand-in for adb."""

import getpass
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from background import LOOPBACK, free_port, in_background
from running import npuctl_run, write_script

SERIAL = "stand-in-1"


class Board:
    """Its home has a space and an accent, and a login there prints a line of its own."""

    def __init__(self, folder, login, options, tools):
        self.home = folder / "the board's café"
        self.overrides = folder / "overrides"
        self.root = self.home / ".cache" / "ggml-npu" / "board" / "v1"
        self.options = options
        self.settings = {"XDG_CACHE_HOME": str(folder / "cache")}
        self.tools = tools
        self.home.mkdir()
        self.overrides.mkdir()
        write_script(
            login,
            f"""export HOME={shlex.quote(str(self.home))} PATH={self.overrides}:{tools}
            export GGML_NPU_TUNING=off CONNECTION=$PPID
            unset XDG_CACHE_HOME
            cd
            if [ "$SSH_ORIGINAL_COMMAND" = sh ]; then printf 'Welcome to the board'; fi
            exec sh -c "$SSH_ORIGINAL_COMMAND"
            """,
        )

    def run(self, *arguments, settings=None, **choices):
        settings = self.settings | (settings or {})
        return npuctl_run(*self.options, *arguments, settings=settings, **choices)

    def install(self, name, script):
        """A program that only the board has, or one in place of its own."""
        write_script(self.overrides / name, script)

    def break_copies(self, script):
        """The script runs in place of cat, when that is to write a file that is being copied."""
        self.install(
            "cat",
            f"""PATH={self.tools}
            case $SSH_ORIGINAL_COMMAND in
              */stage/file-*) {script} ;;
              *) exec cat "$@" ;;
            esac""",
        )

    def files(self):
        """All that npuctl keeps there, with what would show a change."""
        return {
            path: (status.st_ino, status.st_size, status.st_mtime_ns)
            for path in self.root.rglob("*")
            if not path.is_dir() and (status := path.stat())
        }


class Server:
    def __init__(self, folder):
        self.port = free_port()
        self.login = folder / "login"
        self.key = folder / "user"
        self.config = folder / "ssh_config"
        self.target = f"ssh:{getpass.getuser()}@{LOOPBACK}:{self.port}"
        self.options = ["--ssh-config", self.config, "--identity", self.key]

    def board(self, folder):
        options = ["--target", self.target, *self.options]
        return Board(folder, self.login, options, "/usr/bin:/bin")


@contextmanager
def ssh_server(folder):
    """On loopback, with keys and settings of its own. It reads none of the user's."""
    server = Server(folder)
    for key in (server.key, folder / "host"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (folder / "known").write_text(f"[{LOOPBACK}]:{server.port} {(folder / 'host.pub').read_text()}")
    server.config.write_text(
        f"""UserKnownHostsFile {folder}/known
        GlobalKnownHostsFile /dev/null
        IdentitiesOnly yes
        IdentityAgent none
        BatchMode yes
        KexAlgorithms curve25519-sha256
        """
    )
    (folder / "sshd_config").write_text(
        f"""ListenAddress {LOOPBACK}:{server.port}
        HostKey {folder}/host
        AuthorizedKeysFile {server.key}.pub
        AuthenticationMethods publickey
        StrictModes no
        PidFile none
        PermitUserRC no
        SetEnv HOME={folder}
        ForceCommand exec {server.login}
        """
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # which only its service would make
    command = ["/usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config"]
    with in_background(command, None) as sshd:
        sshd.wait_until_listening(server.port)
        yield server


def sshd_can_open_terminals():
    """Most systems mount /dev/pts so that a new terminal has its group already."""
    screen, terminal = os.openpty()
    group = Path(os.ttyname(terminal)).group()
    os.close(screen)
    os.close(terminal)
    return os.geteuid() == 0 or group == "tty"


def android_board(folder):
    """Has Android's shell and tools, mksh and toybox, and no others."""
    tools, here = folder / "system", folder / "here"
    tools.mkdir()
    here.mkdir()
    for name in subprocess.check_output(["toybox"], text=True).split():
        (tools / name).symlink_to(shutil.which("toybox"))
    (tools / "sh").symlink_to(shutil.which("mksh"))
    (here / "adb").symlink_to(Path(__file__).with_name("adb_stand_in"))
    board = Board(folder, folder / "login", ["--target", f"adb:{SERIAL}"], tools)
    board.settings |= {
        "PATH": f"{here}:{os.environ['PATH']}",
        "BOARD_LOGIN": str(folder / "login"),
        "BOARD_SERIAL": SERIAL,
    }
    return board

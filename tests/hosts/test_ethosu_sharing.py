"""`npuctl serve` and the preload library, as a user runs them."""

import contextlib
import os
import select
import signal
import socket
import stat
import subprocess

import pytest

from ethosu import compiler, litert, networks, runners
from hosts import prepared
from hosts.launch import host_environment, launch

PRELOAD = prepared.RELEASE_BUILD / "lib" / "libnpu-accel.so"
PATIENCE_SECONDS = 60


@pytest.fixture
def path(tmp_path_factory):
    """In a folder with a short name, since a socket's path has at most 107 bytes."""
    return tmp_path_factory.mktemp("serve") / "socket"


@contextlib.contextmanager
def serving(path, *options):
    """Gives the process, once it has said that it is ready."""
    settings = {"GGML_NPU_ETHOSU_SOCKET": str(path)}
    with subprocess.Popen(
        [runners.NPUCTL, "serve", "--sim", *options],
        env=host_environment(None, os.devnull, settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        umask=0,
    ) as server:
        try:
            assert select.select([server.stdout], [], [], PATIENCE_SECONDS)[0]
            line = f"Serving a simulated Ethos-U65-256 with 2048 KiB of SRAM on {path}\n"
            assert server.stdout.readline() == line
            yield server
        finally:
            server.kill()


def refusal(path, *options):
    run = launch(
        [runners.NPUCTL, "serve", "--socket", path, *options], None, None, PATIENCE_SECONDS
    )
    assert run.stdout == ""
    return run.status, run.stderr


def is_greeted(client, path):
    client.settimeout(PATIENCE_SECONDS)
    client.connect(str(path))
    return client.recv(8) == bytes([1, 0, 0, 0, 0, 0, 0, 0])  # version 1, and no error


def greets(path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        return is_greeted(client, path)


@pytest.mark.parametrize("device", ["ETHOSU0@server", "ETHOSU0"])
def test_a_network_is_exact_through_the_server_and_through_the_device_node(path, device):
    model = networks.network("person")
    samples = networks.real_samples("person")
    settings = {"GGML_NPU_ETHOSU_SOCKET": str(path)}
    if device == "ETHOSU0":
        settings["LD_PRELOAD"] = str(PRELOAD)
    with serving(path):
        results = runners.infer(compiler.compiled(model), samples, settings=settings, device=device)
    runners.assert_same(results, litert.reference(model, samples))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_a_signal_ends_the_server_cleanly_while_a_client_is_connected(path, ending):
    with serving(path) as server, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect(str(path))
        assert greets(path)
        server.send_signal(ending)
        assert server.communicate(timeout=PATIENCE_SECONDS) == ("", "")
        assert server.returncode == 0
    assert not path.exists()


@pytest.mark.parametrize(("options", "mode"), [((), 0o600), (("--group", str(os.getgid())), 0o660)])
def test_only_the_owner_and_a_named_group_may_connect_whatever_the_umask(path, options, mode):
    with serving(path, *options):
        assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize(("options", "most"), [((), 20), (("--group", str(os.getgid())), 16)])
def test_one_user_may_have_every_connection_unless_a_group_shares_them(path, options, most):
    with serving(path, "--clients", "20", *options), contextlib.ExitStack() as clients:
        for _ in range(most):
            client = clients.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
            assert is_greeted(client, path)
        assert not greets(path)


def test_a_live_socket_is_refused_and_a_stale_one_is_replaced(path):
    with serving(path):
        status, message = refusal(path, "--sim")
        assert status == 1
        assert f"already listening on {path}" in message
        assert greets(path)
    assert path.is_socket()
    with serving(path):
        assert greets(path)


def test_another_kind_of_file_is_never_removed(path):
    path.write_text("precious")
    link = path.with_name("link")
    link.symlink_to("nowhere")
    for taken in (path, link, path.parent):
        status, message = refusal(taken, "--sim")
        assert status == 1
        assert "is not a socket" in message
    assert (path.read_text(), link.is_symlink()) == ("precious", True)


def test_without_sim_it_needs_a_board_and_leaves_no_socket(path):
    tree = path.with_name("missing.dtb")
    status, message = refusal(path, "--device-tree", tree)
    assert status == 1
    assert str(tree) in message
    assert not path.exists()


@pytest.mark.parametrize(
    "options",
    [("--timeout-ms", "0"), ("--clients", "many"), ("--group", "no such"), ("--device-tree", "x")],
    ids=lambda options: options[0],
)
def test_a_bad_option_is_named(path, options):
    status, message = refusal(path, "--sim", *options)
    assert status == 2
    assert options[0] in message


def test_the_preload_library_says_why_the_node_cannot_be_opened(path):
    settings = {"LD_PRELOAD": str(PRELOAD), "GGML_NPU_ETHOSU_SOCKET": str(path)}
    run = launch(["head", "--bytes=0", "/dev/accel/accel0"], None, settings)
    assert run.status == 1
    assert f"no server can be reached at {path}" in run.stderr


def test_the_preload_library_exports_only_what_it_replaces():
    symbols = launch(["nm", "--dynamic", "--defined-only", "--just-symbols", PRELOAD], None)
    opens = ["open", "open64", "openat", "openat64"]
    replaced = [*opens, *(f"__{name}_2" for name in opens), "ioctl", "mmap", "mmap64"]
    assert sorted(symbols.checked().stdout.split()) == sorted(replaced)


def test_a_wrong_command_is_answered_with_all_of_them():
    message = runners.npuctl("serv").stderr
    assert "the commands are devices, settings, selftest, " in message
    assert all(name in message for name in ("infer", "inspect", "serve", "tune"))

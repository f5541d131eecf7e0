"""ggml-rpc-server with the plugin loaded in it. Its clients have no plugin.

The server never exits, and so writes no stats. Its trace shows what its device did.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from background import LOOPBACK, Background, free_port, in_background
from expectations import assert_ran_whole
from hosts import prepared
from question import ANSWER, ask
from trace_events import device_names, read_unfinished_trace, slices

TOKENS = 24

# The allocator's pools fill during these.
FIRST_KILLS = 2
# Of the memory that the server takes with one client.
MOST_GROWTH = 0.01


@dataclass(frozen=True)
class Server:
    program: Background
    endpoint: str
    trace: Path

    def graphs(self):
        return len(slices(read_unfinished_trace(self.trace), "graph"))

    def wait_until_alone(self):
        def all_have_left():
            log = self.program.log()
            return log.count("Accepted client connection") == log.count("Client connection closed")

        self.program.wait_until(all_have_left, "its clients left")
        self.program.wait_until_idle()


@pytest.fixture
def start_server(plugin, tmp_path):
    with ExitStack() as stack:

        def start():
            port = free_port()
            trace = tmp_path / f"{port}.json"
            command = [
                # With any back end, the server dies of SIGPIPE if it replies to a dead client.
                *("env", "--ignore-signal=PIPE", prepared.native_program("ggml-rpc-server")),
                *("--device", "HOST0", "--host", LOOPBACK, "--port", port),
            ]
            settings = {"GGML_NPU_TRACE": str(trace)}
            program = stack.enter_context(in_background(command, plugin, settings))
            program.wait_until_listening(port)
            return Server(program, f"{LOOPBACK}:{port}", trace)

        yield start


def test_two_servers_share_the_model_and_give_the_text_of_a_local_run(plugin, start_server):
    local = ask(plugin, "--flash-attn", "on", tokens=TOKENS)
    assert_ran_whole(local)

    servers = [start_server(), start_server()]
    endpoints = ",".join(server.endpoint for server in servers)
    options = ("--rpc", endpoints, "--device", "RPC0,RPC1", "--flash-attn", "on")
    remote = ask(None, *options, tokens=TOKENS)
    assert remote.devices == []
    assert ANSWER in remote.stdout
    assert remote.stdout == local.stdout

    attentions = []
    for server in servers:
        server.wait_until_alone()
        events = read_unfinished_trace(server.trace)
        assert list(device_names(events).values()) == ["HOST0"]
        assert server.graphs() >= TOKENS
        attentions.append(sum("FLASH_ATTN_EXT" in op["name"] for op in slices(events, "op")))
    # There is one a layer, so between them the servers ran every layer of every token.
    assert min(attentions) > 0
    assert sum(attentions) == local.devices[0].ops["FLASH_ATTN_EXT"]


def kill_a_client(server, tokens, batch):
    """In a prompt of several graphs. Returns whether one outlived it, and the memory in use."""
    command = [
        prepared.native_program("llama-completion"),
        *("--model", prepared.model("smollm2-135m-q8_0"), "--n-gpu-layers", 999),
        *("--rpc", server.endpoint, "--device", "RPC0", "--fit", "off", "--no-warmup"),
        *("--prompt", " word" * tokens, "--no-conversation"),
        *("--ctx-size", 4096, "--ubatch-size", batch, "--n-predict", 1),
    ]
    before = server.graphs()
    with in_background(command, None) as client:
        first_graph = "the server ran its first graph"
        client.wait_until(lambda: server.graphs() > before, first_graph, may_finish=True)
        in_use = server.program.memory_bytes()
    at_the_kill = server.graphs()
    server.wait_until_alone()
    return server.graphs() > at_the_kill, in_use


# In a long prompt the graphs differ, since they attend to more and more of the cache.
@pytest.mark.parametrize(
    ("kills", "tokens", "batch"),
    [
        pytest.param(4, 256, 64, id="short-prompt"),
        pytest.param(30, 2560, 256, id="long-prompt", marks=pytest.mark.slow),
    ],
)
def test_a_servers_memory_stays_flat_when_clients_are_killed_in_a_graph(
    start_server, kills, tokens, batch
):
    server = start_server()
    left = []
    # A kill that falls between two graphs does not count.
    for _ in range(4 * (FIRST_KILLS + kills)):
        in_a_graph, in_use = kill_a_client(server, tokens, batch)
        if in_a_graph:
            left.append(server.program.memory_bytes())
        if len(left) == FIRST_KILLS + kills:
            break
    assert len(left) == FIRST_KILLS + kills, "too few kills fell in a graph"

    print(f"\nThe server has {in_use >> 10:,} KiB with a client, and after each kill:")
    print(", ".join(f"{size >> 10:,}" for size in left))
    assert left[-1] - max(left[:FIRST_KILLS]) < MOST_GROWTH * in_use
    assert ANSWER in ask(None, "--rpc", server.endpoint, "--device", "RPC0").stdout

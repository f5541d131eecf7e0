"""llama-server on two devices, over many requests."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection

import pytest

from background import LOOPBACK, PATIENCE_SECONDS, free_port, in_background
from expectations import assert_ran_split
from hosts import prepared
from splits import in_each_split

pytestmark = pytest.mark.slow

SLOTS = 4
REQUESTS = 500
FIRST_REQUESTS = 50
MOST_GROWTH = 0.01

# Their count shares no factor with the period of cancelling, so each is both answered and dropped.
CAPITALS = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Germany": "Berlin"}
CANCEL_EVERY = 5


@contextmanager
def response_to(port, path, body=None):
    with closing(HTTPConnection(LOOPBACK, port, timeout=PATIENCE_SECONDS)) as connection:
        if body is None:
            connection.request("GET", path)
        else:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            yield response


def is_ready(port):
    with response_to(port, "/health") as response:
        return response.status == HTTPStatus.OK


def has_no_work(port):
    with response_to(port, "/slots") as response:
        slots = json.load(response)
    assert len(slots) == SLOTS
    return not any(slot["is_processing"] for slot in slots)


def make_request(port, number):
    country, capital = list(CAPITALS.items())[number % len(CAPITALS)]
    cancel = number % CANCEL_EVERY == 0
    body = {
        "messages": [{"role": "user", "content": f"What is the capital of {country}?"}],
        "temperature": 0,
        # A request to be cancelled must not end by itself first.
        "max_tokens": 200 if cancel else 10 + number % 3,
        "ignore_eos": cancel,
        "stream": cancel,
    }
    with response_to(port, "/v1/chat/completions", body) as response:
        assert response.status == HTTPStatus.OK, response.read()
        if cancel:
            assert response.readline().startswith(b"data: ")
        else:
            assert capital in json.load(response)["choices"][0]["message"]["content"]


def memory_after(server, port, numbers):
    with ThreadPoolExecutor(SLOTS) as clients:
        list(clients.map(partial(make_request, port), numbers))
    server.wait_until(partial(has_no_work, port), "its slots emptied")
    server.wait_until_idle()
    return server.memory_bytes()


@in_each_split(2)
def test_its_memory_stays_flat_while_it_answers_and_cancels(plugin, split):
    port = free_port()
    command = [
        prepared.native_program("llama-server"),
        *("--model", prepared.model("smollm2-135m-q8_0"), "--n-gpu-layers", 999),
        *("--host", LOOPBACK, "--port", port, "--offline"),
        *("--parallel", SLOTS, "--ctx-size", 512 * SLOTS, "--cache-ram", 0),
        *split.options,
    ]
    with in_background(command, plugin, split.settings) as server:
        server.wait_until_listening(port)
        server.wait_until(partial(is_ready, port), "it loaded the model")
        first = memory_after(server, port, range(FIRST_REQUESTS))
        last = memory_after(server, port, range(FIRST_REQUESTS, REQUESTS))
        run = server.stop().checked()

    growth, cancelled = last / first - 1, run.stderr.count("cancel task")
    print(
        f"\nllama-server in {split}: {first >> 10:,} KiB after {FIRST_REQUESTS} requests and "
        f"{last >> 10:,} KiB after {REQUESTS}, {growth:+.2%}; {cancelled} were cancelled"
    )
    assert_ran_split(run, split)
    assert cancelled >= REQUESTS // CANCEL_EVERY
    assert growth < MOST_GROWTH

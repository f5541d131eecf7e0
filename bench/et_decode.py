"""Decodes on a simulated ET-SoC-1: the simulator's time, and what it says of a card's."""

import argparse
import json
import sys
from collections.abc import Sequence

from hosts import prepared
from hosts.launch import Command, Run, launch
from hosts.stats import why_not_whole

# Published for a card: a launch with the wait for its reply, and the bus from the card to the host.
LAUNCH_SECONDS = 560e-6
BUS_BYTES_A_SECOND = 10.5e9


def decode(model: str, tokens: int, timing: bool = False) -> Run:
    # The warm-up packs the weights, which is no part of a token's time. A timed run needs none.
    command: Command = [
        prepared.native_program("llama-bench"),
        *("-m", prepared.model(model), "-p", "0", "-n", str(tokens)),
        *("-fa", "1", "-r", "1", "-o", "json", *(["--no-warmup"] if timing else [])),
    ]
    settings = {"GGML_NPU_DEVICES": "ET0@sim", "GGML_NPU_ET_TIMING": str(int(timing))}
    run = launch(command, prepared.plugin_in(prepared.benchmark_build()), settings).checked()
    if reasons := why_not_whole(run.devices):
        raise SystemExit("; ".join(reasons))
    return run


def print_simulator_times() -> None:
    for model_type in ("f16", "q8_0", "q4_0", "q4_k_m"):
        (result,) = json.loads(decode(f"smollm2-135m-{model_type}", tokens=8).stdout)
        print(f"SmolLM2 in {model_type}: the simulator takes {1 / result['avg_ts']:.2f} s a token")


def print_modelled_rate() -> None:
    tokens = 2
    (card,) = decode("qwen3-0.6b-shapes-q8_0", tokens, timing=True).devices
    kernels = card.device_nanoseconds / 1e9 / tokens
    around = (card.submissions * LAUNCH_SECONDS + card.bytes_out / BUS_BYTES_A_SECOND) / tokens
    print(
        f"Qwen3-0.6B's shapes in q8_0, modelled: {1 / (kernels + around):.1f} tokens/s, from"
        f" {kernels * 1e3:.2f} ms on the card and {around * 1e3:.2f} ms to launch and read"
    )


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/et/decode", description=__doc__)
    parser.add_argument("--only", choices=("simulator", "card"), help="print one of the two")
    options = parser.parse_args(arguments)

    if options.only != "card":
        print_simulator_times()
    if options.only != "simulator":
        print_modelled_rate()


if __name__ == "__main__":
    main(sys.argv[1:])

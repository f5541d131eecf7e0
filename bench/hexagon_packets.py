"""Counts the packets of simulated Hexagon NPUs, for single products and for a tensor split."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hosts import prepared
from hosts.launch import Command, launch
from hosts.stats import why_not_whole, working_devices

BATCH = 32
NPUS = 4
_VERSION = 1


def read_packets(path: Path) -> list[int]:
    """Of each session, from the file that the simulator's option `packets` names."""
    document = json.loads(path.read_text(encoding="utf-8"))
    if document["version"] != _VERSION:
        raise ValueError(f"{path} is of version {document['version']}, not {_VERSION}")
    return [session["packets"] for session in document["sessions"]]


def count(plugin: Path, model: Path, npus: int, prompt: int, tokens: int) -> list[int]:
    """Each NPU's packets in a whole run of llama-bench."""
    names = [f"HTP{npu}:0" for npu in range(npus)]
    command: Command = [
        prepared.native_program("llama-bench"),
        *("-m", model, "-p", prompt, "-n", tokens, "-fa", 1, "-r", 1, "--no-warmup"),
        *("--device", "/".join(names), "--split-mode", "tensor" if npus > 1 else "none"),
    ]
    with tempfile.TemporaryDirectory(prefix="ggml-npu-") as folder:
        file = Path(folder, "packets.json")
        settings = {
            "GGML_NPU_DEVICES": ",".join(f"{name}@sim" for name in names),
            "GGML_NPU_HEXAGON_SIM": f"packets={file}",
            # Under QEMU on a busy machine, one large product may outlast the watchdog's default.
            "GGML_NPU_TIMEOUT_MS": "300000",
        }
        run = launch(command, plugin, settings).checked()
        if reasons := why_not_whole(run.devices):
            raise SystemExit("; ".join(reasons))
        if working_devices(run.devices) != names:
            raise SystemExit(f"of {names}, only {working_devices(run.devices)} did any work")
        return read_packets(file)


def steps(plugin: Path, model: Path, npus: int) -> dict[str, list[int]]:
    """Each NPU's packets for each step: what a run with that step takes beyond one without it."""
    base = count(plugin, model, npus, prompt=0, tokens=1)
    longer = {
        "a decode step": count(plugin, model, npus, prompt=0, tokens=2),
        f"a batch of {BATCH}": count(plugin, model, npus, prompt=BATCH, tokens=1),
    }
    return {
        step: [more - less for more, less in zip(counts, base, strict=True)]
        for step, counts in longer.items()
    }


def print_split(plugin: Path, model: Path) -> None:
    alone, split = steps(plugin, model, 1), steps(plugin, model, NPUS)
    print(f"| {model.stem} | one NPU | each of {NPUS} | one over the busiest |\n|---|---|---|---|")
    for step, (whole,) in alone.items():
        shares = " / ".join(f"{share:,}" for share in split[step])
        print(f"| {step} | {whole:,} | {shares} | {whole / max(split[step]):.3f} |")


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/hexagon/packets", description=__doc__)
    parser.add_argument("--only", choices=("products", "split"), help="the split takes minutes")
    parser.add_argument(
        "--model", default="llama-1b-shapes-untied-q4_0", help="as scripts/prepare names it"
    )
    options = parser.parse_args(arguments)

    build = prepared.benchmark_build()
    if options.only != "split":
        target = "npu-hexagon-products"
        subprocess.check_call(["cmake", "--build", build, "--target", target], stdout=sys.stderr)
        subprocess.check_call([build / "bin" / target])
    if options.only != "products":
        print_split(prepared.plugin_in(build), prepared.model(options.model))


if __name__ == "__main__":
    main(sys.argv[1:])

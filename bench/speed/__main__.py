"""What bench/run starts: `python -m speed [OPTION...]`."""

import os
import shlex
import subprocess
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from hosts import prepared
from hosts.launch import HostError
from speed.case import Contender
from speed.machine import processor_name
from speed.options import parse_options
from speed.peaks import measure_peaks
from speed.report import Report
from speed.rounds import run_rounds
from speed.suite import DEFAULT_CASES, SUITE, Setup


def _benchmark(options: Namespace) -> Report:
    build = (options.build or prepared.benchmark_build()).absolute()
    plugin, peak_program = prepared.plugin_in(build), build / "bin" / "npu-peak"
    for file in (plugin, peak_program):
        if not file.is_file():
            raise HostError(f"{file} is missing; build it with -DGGML_NPU_BENCH=ON")

    peers = {f"peer {number}": command for number, command in enumerate(options.peers, start=1)}
    setup = Setup(
        plugin=plugin,
        # The stats go to a file of ours, which shows where each run's work was done.
        settings={
            name: value
            for name, value in os.environ.items()
            if name.startswith("GGML_NPU_") and name != "GGML_NPU_STATS"
        },
        peers=[Contender(name, Path(words[0]), tuple(words[1:])) for name, words in peers.items()],
        types=options.types,
        threads=options.threads,
        prefill_tokens=options.prefill_tokens,
        decode_tokens=options.decode_tokens,
    )
    cases = [case for name in options.cases for case in SUITE[name](setup)]
    peaks, outcomes = run_rounds(
        cases, options.rounds, lambda: measure_peaks(peak_program, options.threads)
    )
    notes = [
        *(f"{name}: {shlex.join(command)}" for name, command in peers.items()),
        *(f"ggml-npu: {name}={value}" for name, value in setup.settings.items()),
    ]
    return Report(processor_name(), options.threads, options.rounds, notes, peaks, outcomes)


def main(arguments: Sequence[str]) -> int:
    options = parse_options(arguments, SUITE, DEFAULT_CASES)
    try:
        report = _benchmark(options)
        print(report.as_text())
        if options.json:
            options.json.write_text(report.as_json(), encoding="utf-8")
    except (HostError, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    except subprocess.CalledProcessError:
        return 1  # scripts/prepare has said why.
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""The case that times the submitting thread as it replays a decode graph."""

from dataclasses import replace
from pathlib import Path

from hosts.launch import Run
from speed import llama
from speed.case import Case, Contender, Demand


def replay_case(model: Path, tokens: int, threads: int, ours: Contender) -> Case:
    # On several devices a replay would be of only a part of the graph.
    ours = replace(ours, settings={**ours.settings, "GGML_NPU_DEVICES": "HOST0"})
    return replace(
        llama.decode_case(model, "", tokens, threads, [ours]),
        name=f"replay {model.stem}",
        unit="replays",
        demand=Demand(0, ()),
        read_rate=_read_rate,
        shown_as_time=True,
    )


def _read_rate(run: Run) -> float:
    (device,) = run.devices
    if not device.programs_replayed or not device.replay_nanoseconds:
        raise ValueError(f"{device.name} replayed no graph; raise --decode-tokens")
    return 1e9 * device.programs_replayed / device.replay_nanoseconds

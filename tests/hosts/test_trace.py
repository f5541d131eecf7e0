"""The timeline of a run on two devices."""

from collections import defaultdict

import pytest

from expectations import assert_ran_split
from question import ask
from splits import Split
from trace_events import device_names, read_trace, slices


@pytest.fixture(scope="module", params=[Split(2, "layer"), Split(2, "tensor")], ids=str)
def traced(request, plugin, tmp_path_factory):
    split, path = request.param, tmp_path_factory.mktemp("trace") / "trace.json"
    settings = split.settings | {"GGML_NPU_TRACE": str(path)}
    run = ask(plugin, *split.options, tokens=3, settings=settings)
    assert_ran_split(run, split)
    return run, read_trace(path)


def track(event):
    return event["pid"], event["tid"]


def end(event):
    return event["ts"] + event["dur"]


def slices_by_track(events):
    """In the order of their starts, with each before those that it holds."""
    tracks = defaultdict(list)
    for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], -e["dur"])):
        tracks[track(event)].append(event)
    return tracks


def test_each_device_shows_its_graphs_ops_and_copies(traced):
    run, events = traced
    numbers = {name: number for number, name in device_names(events).items()}
    assert sorted(numbers) == [device.name for device in run.devices]
    assert {event["pid"] for event in events} == set(numbers.values())
    for device in run.devices:
        own = [event for event in events if event["pid"] == numbers[device.name]]
        assert slices(own, "graph")
        assert any("MUL_MAT" in op["name"].split("+") for op in slices(own, "op"))
        assert slices(own, "copy")
    # The inputs come in by blocking writes, which pass through no queue.
    assert {"copy", "read", "write"} <= {copy["name"] for copy in slices(events, "copy")}


def test_the_slices_of_a_track_nest_and_each_op_is_in_a_graph(traced):
    _, events = traced
    tracks = slices_by_track(events)
    assert len(tracks) >= 2
    for own in tracks.values():
        around = []
        for event in own:
            assert event["ts"] >= 0, event
            assert event["dur"] >= 0, event
            while around and end(around[-1]) <= event["ts"] and end(around[-1]) < end(event):
                around.pop()
            assert not around or end(event) <= end(around[-1]), (event, around[-1])
            if event["cat"] == "op":
                assert "graph" in [outer["cat"] for outer in around], event
            around.append(event)


def test_each_arrow_leads_from_a_slice_to_a_later_wait(traced):
    _, events = traced
    tracks = slices_by_track(events)
    arrows = defaultdict(list)
    for event in events:
        if event["ph"] in ("s", "f"):
            arrows[event["id"]].append(event)

    def slices_at(point):
        return [one for one in tracks[track(point)] if one["ts"] <= point["ts"] <= end(one)]

    for ends in arrows.values():
        assert [(one["ph"], one["cat"]) for one in ends] == [("s", "fence"), ("f", "fence")]
        start, finish = ends
        assert start["ts"] <= finish["ts"], ends
        assert slices_at(start), start
        assert "wait" in [one["name"] for one in slices_at(finish)], finish
    assert any(start["pid"] != finish["pid"] for start, finish in arrows.values())

"""Reads the file that GGML_NPU_TRACE names."""

import json
from decimal import Decimal


def read_trace(path):
    """Times are decimal, so that a slice's start and length add up to its end exactly."""
    return _events(path.read_text(encoding="utf-8"))


def read_unfinished_trace(path):
    """The events so far, of a process that is running or was killed. Each has its own line."""
    text = path.read_text(encoding="utf-8")
    whole, _, last = text.rpartition("\n")
    if whole and (not last.endswith("}") or last.count("{") != last.count("}")):
        text = whole
    return _events(text.removesuffix(",") + "]}")


def slices(events, category):
    return [event for event in events if event["ph"] == "X" and event["cat"] == category]


def device_names(events):
    """By each device's number, which is its events' "pid"."""
    named = (event for event in events if event["ph"] == "M" and event["name"] == "process_name")
    return {event["pid"]: event["args"]["name"] for event in named}


def _events(text):
    document = json.loads(text, parse_float=Decimal)
    assert document["version"] == 1
    return document["traceEvents"]

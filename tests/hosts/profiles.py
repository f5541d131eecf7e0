"""Runs `npuctl profile`, and makes up traces for it."""

import json

from hosts import prepared
from hosts.launch import launch

NPUCTL = prepared.RELEASE_BUILD / "bin" / "npuctl"
OPS = ("MUL_MAT", "RMS_NORM+MUL", "ROPE", "FLASH_ATTN_EXT")


def profile(*arguments):
    return launch([NPUCTL, "profile", *arguments], None)


def profiled_devices(*arguments):
    document = json.loads(profile("--json", *arguments).checked().stdout)
    assert document["version"] == 1
    return document["devices"]


def made_up_device(number, name, graphs, ops=99, tensor="out", op=None):
    """Each graph takes a millisecond, of which each op takes 10 us, and moves 50 kB."""
    place = {"pid": number, "tid": 1000 + number}
    facts = {"timing": "host", "description": name, "bytes_per_second": 1e10, "limits_from": name}
    yield {"ph": "M", "name": "process_name", **place, "args": {"name": name}}
    yield {"ph": "M", "name": "thread_name", **place, "args": {"name": f"{name} queue"}}
    yield {"ph": "i", "cat": "device", "name": name, **place, "ts": 0, "args": facts}
    refusal = {"reason": f"because of {tensor}", "tensor": tensor, "operands": "f32[1]", "count": 5}
    yield {"ph": "i", "cat": "declined", "name": op or "SIN", **place, "ts": 0, "args": refusal}
    for graph in range(graphs):
        for i in range(ops):
            work = {"tensor": f"{tensor}-{i // 4}", "bytes": 50_000}
            times = {"ts": 1000 * graph + 10 * i, "dur": 10}
            yield {"ph": "X", "cat": "op", "name": op or OPS[i % 4], **place, **times, "args": work}
        yield {"ph": "X", "cat": "graph", "name": "graph", **place, "ts": 1000 * graph, "dur": 1000}


def write_trace(path, events):
    lines = ",\n".join(json.dumps(event) for event in events)
    path.write_text(f'{{"version":1,"traceEvents":[\n{lines}\n]}}\n')
    return path

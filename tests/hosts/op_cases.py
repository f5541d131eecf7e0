"""Runs llama.cpp's test-backend-ops, which compares single ops and short chains with the CPU's."""

import csv
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from case_sizes import is_too_large_to_simulate
from expectations import assert_no_failure, assert_ran_on
from hosts import prepared
from hosts.launch import launch
from hosts.support import EMPTY

# Leaves out the cases of many megabytes, on which the program spends most of its time.
SMALL = r"^(?!.*(\[[^\]]*\d{4}|\bn=\d{5}|be1=\d{3}|ne_input=\[128,128))"

# Each slice is a pattern for the cases' parameters, and the fewest cases of each op that must pass:
# about nine tenths of those in our types. The rest may have parameters that we decline.
SLICES = {
    "arithmetic": (
        SMALL,
        {"ADD": 100, "SUB": 90, "MUL": 90, "DIV": 90, "SCALE": 13, "CLAMP": 8},
    ),
    "activations": (
        SMALL,
        {"SWIGLU": 32, "GEGLU": 32, "GELU": 10, "SILU": 10, "TANH": 10, "SIGMOID": 11},
    ),
    "norms": ("", {"NORM": 54, "RMS_NORM": 108, "SUM_ROWS": 9}),
    "rows": (SMALL, {"SOFT_MAX": 79, "ROPE": 325, "ARGSORT": 32, "TOP_K": 88}),
    "copies": (
        SMALL,
        {"GET_ROWS": 126, "SET_ROWS": 250, "CPY": 358, "CONT": 63, "DUP": 6, "IM2COL": 81},
    ),
    "functions": (
        SMALL,
        dict.fromkeys(("ABS", "SGN", "NEG", "STEP", "ELU", "HARDSIGMOID", "HARDSWISH"), 10)
        | dict.fromkeys(("EXP", "EXPM1", "SOFTPLUS", "SWIGLU_CLAMP"), 10)
        | dict.fromkeys(("FLOOR", "CEIL", "ROUND", "TRUNC"), 16)
        | {"SQR": 5, "SQRT": 5, "LOG": 5, "SWIGLU_OAI": 21},
    ),
    "sums": ("", {"SUM": 4, "MEAN": 15, "CUMSUM": 13, "L2_NORM": 27, "GROUP_NORM": 3}),
    "arrangements": (
        SMALL,
        {"CONCAT": 190, "REPEAT": 16, "PAD": 20, "SET": 10, "DIAG": 8, "TRI": 14},
    ),
    "solving": ("", {"SOLVE_TRI": 23}),
    "convolutions": (r"^(?!ne_input=\[256,256)", {"CONV_2D": 1800}),
    "images": (
        r"^(?!.*(\[512,512|,1024,|ne_tgt=\[156))",
        {"POOL_1D": 205, "POOL_2D": 130, "UPSCALE": 12, "CONV_1D_DW": 8, "CONV_2D_DW": 7},
    ),
    "volumes": (
        r"^N=[23],IC=(3|5|8|16),.*,OC=([4-9]|\d\d),|\[10,10,10,9\]|=1,s0=3,s1=1,s2=3,p0=0,",
        {"CONV_3D": 40, "IM2COL_3D": 60},
    ),
    "sparse-attention": (
        r"^(?!hsk=.*(nb=512|nb=1024|kv=6[34]))",
        {"LIGHTNING_INDEXER": 100, "TOP_K_MASK": 34},
    ),
    "streams": (r"^(?!n_embd=4096)", {"DSV4_HC_PRE": 14, "DSV4_HC_POST": 7, "DSV4_HC_COMB": 10}),
    "rare": (
        r"^(?!.*(\[1024,1024|stop=1048576|,n_token=129))",
        {"ARGMAX": 6, "ADD_ID": 43, "ARANGE": 8, "ROLL": 6, "LEAKY_RELU": 6, "XIELU": 5},
    ),
    "inverse-rope": (r"ne_a=\[\d+,\d+,2,1\],.*,v=0", {"ROPE_BACK": 115}),
    "four-bit-inputs": (
        "mxfp4",
        {"MUL_MAT_W4A8": 2, "MUL_MAT_W4A4": 1, "MUL_MAT_ID_W4A8": 1, "MUL_MAT_ID_W4A4": 1},
    ),
    "recurrences": (
        r"^(?!.*n_seq_tokens=([2-9]\d\d|\d{4}))",
        {"SSM_CONV": 67, "SSM_SCAN": 11, "RWKV_WKV6": 4, "RWKV_WKV7": 5, "GATED_DELTA_NET": 50}
        | {"SSM_SCAN_ROLLBACK": 2, "SSM_SCAN_CACHE_FUSION": 7, "GATED_DELTA_NET_CACHE_FUSION": 5},
    ),
    "hadamard": (r",m=\d{1,3},", {"MUL_MAT_HADAMARD": 19}),
    "matmul": (r",m=\d{1,3},n=\d{1,2},k=\d{1,4},bs=\[\d,", {"MUL_MAT": 1130}),
    "experts": (r"n_mats=(4|\d\d),.*,m=\d{1,3},n=(1|17|33),k=\d{1,3},", {"MUL_MAT_ID": 114}),
    "attention": (r"^hsk=(64|72|128),.*,kv=113,nb=(1|3|32),", {"FLASH_ATTN_EXT": 530}),
    "attention-head-sizes": (
        r"^hsk=(40|80|96|192|256|576),.*,kv=512,nb=3,.*sinks=1",
        {"FLASH_ATTN_EXT": 97},
    ),
    "fused-norms": (SMALL, {"RMS_NORM_MUL_ADD": 49, "ADD_RMS_NORM": 10, "NORM_MUL_ADD": 10}),
    "fused-rope": (r"ne_a=\[128,32,[18],", {"ROPE_SET_ROWS": 54}),
    "fused-residual": (r"^type_a=(f16|q4_0),", {"MUL_MAT_ADD": 75}),
    "fused-gate": (
        r"^type=(f16|q4_0|q4_K),glu_op=[12],.*use_id=0,.*with_lane_scale=0",
        {"MUL_MAT_FUSION": 86},
    ),
}
# Of the ops that only the CPU has.
HOST_SLICES = {
    "signals": (
        "",
        {"SIN": 9, "COS": 9, "PAD_REFLECT_1D": 7, "COL2IM_1D": 38, "CONV_TRANSPOSE_1D": 116},
    ),
    "gated-linear": ("", {"GATED_LINEAR_ATTN": 4}),
    "outer-products": (r"^type_a=(f32|q4_0),type_b=f32,m=256,", {"OUT_PROD": 80}),
}


def passed_cases(plugin, *options, device="HOST0", isa="", settings=None, program=(), **limits):
    """How many cases of each op passed, given that none failed or fell back; and the stats."""
    name = device.partition("@")[0]
    command = [*(program or [prepared.native_program("test-backend-ops")]), "-b", name, *options]
    # The program gives a back end half of this many threads, and one would leave the team untested.
    threads = min(max(len(os.sched_getaffinity(0)), 2), 8)
    own = {"TEST_ARG_HARDWARE_CONCURRENCY": str(2 * threads), "GGML_NPU_HOST_ISA": isa}
    run = launch(command, plugin, own | {"GGML_NPU_DEVICES": device} | (settings or {}), **limits)
    output = assert_no_failure(run)

    # The stats don't say which case fell back, so with any fallback no case can be counted.
    stats = assert_ran_on(run, device)
    passed = Counter(re.findall(rf"^ +(\w+)\((?!.*(?:{EMPTY})).*\): OK$", output, re.MULTILINE))
    print(f"\n{passed.total():,} cases passed on {device}: {dict(passed)}")
    return passed, stats


def assert_slice_passes(plugin, name, without=(), **where):
    pattern, fewest = (SLICES | HOST_SLICES)[name]
    fewest = {op: count for op, count in fewest.items() if op not in without}
    if name in ("matmul", "experts", "copies"):
        # ggml takes long to prepare for quantising to these, so one test has them all.
        pattern = rf"^(?!.*=iq[123]_)(?=.*?(?:{pattern}))"
    passed, stats = passed_cases(plugin, "-o", ",".join(fewest), "-p", pattern, **where)
    assert {op: passed[op] for op in fewest if passed[op] < fewest[op]} == {}
    assert stats.submissions >= sum(fewest.values())


def ops_of_upstream(back_end):
    with (prepared.source("llama") / "docs" / "ops" / f"{back_end}.csv").open() as table:
        return {row["op_name"] for row in csv.DictReader(table) if row["supported"] == "1"}


def supported_cases(plugin, device):
    """The op and the parameters of each."""
    name = device.partition("@")[0]
    command = [prepared.native_program("test-backend-ops"), "-b", name]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "decline_on_the_cpu.so")
        source = Path(__file__).with_name("decline_on_the_cpu.c")
        subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
        run = launch(command, plugin, {"GGML_NPU_DEVICES": device, "LD_PRELOAD": str(library)})
    return set(re.findall(r"^ +(\w+)\((.*)\): not supported \[CPU", run.stdout, re.MULTILINE))


def cases_too_large(plugin, device, limits):
    cases = supported_cases(plugin, device)
    return sorted(case for case in cases if is_too_large_to_simulate(case[1], limits))


def assert_are_listed(cases, path):
    assert [f"{op}({sizes})" for op, sizes in cases] == path.read_text().splitlines()


def all_but(cases):
    """A pattern for the parameters of every other case."""
    return "^(?!(?:" + "|".join(re.escape(sizes) for _, sizes in cases) + ")$)"

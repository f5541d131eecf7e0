"""bench/run from its options to its report, with fakes for the hosts and for npu-peak."""

import json
import os
import struct

import pytest

from hosts import prepared
from speed.__main__ import main

PEAK = """
    figures = dict(int4=8e11, int8=4e11, f32=1e11, read=1e6)
    peaks = {name: dict(per_second=rate, unit="", method="") for name, rate in figures.items()}
    print(json.dumps(dict(version=1, threads=int(arguments[0]), peaks=peaks)))
"""

WHISPER_BENCH = """
    if with_plugin:
        write_stats()
    ms = 500 if with_plugin else 2000
    print(f"timings:   encode time = {3 * ms:8.2f} ms /   3 runs ( {ms:8.2f} ms per run)",
          "timings:   decode time =   999.00 ms / 256 runs (     3.90 ms per run)",
          sep="\\n", file=sys.stderr)
"""

# Like ik_llama.cpp's, it prints messages inside its JSON array.
LLAMA_BENCH = """
    if arguments == ["--help"]:
        sys.exit(print("-gp <pp,tg>" if "fork" in sys.argv[0] else "-d <n>"))
    options = dict(zip(arguments[::2], arguments[1::2]))
    result = dict(n_prompt=int(options["-p"]), n_gen=int(options["-n"]))
    result |= dict(n_depth=int(options.get("-d", 0)), n_ubatch=int(options.get("-ub", 512)))
    if "-gp" in options:
        result["n_prompt"], result["n_gen"] = map(int, options["-gp"].split(","))
    result |= dict(n_threads=int(options["-t"]), model_filename="a {{brace}}", samples_ts=[1])
    result["avg_ts"] = float(options.get("-rate", 150 if with_plugin else 100))
    results = [result]
    with open({log!r}, "a") as log:
        print(result["avg_ts"], os.environ.get("GGML_NPU_HOST_ISA"), file=log)
    {behaviour}
    print("[\\n======= Repacked 113 tensors")
    print(",\\n".join(json.dumps(result, indent=2) for result in results) + "\\n]")
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def bench(tmp_path, log, fake_program, monkeypatch):
    """Returns the exit status, and the report if there is one."""
    model = tmp_path / "whisper-base-f16.bin"
    model.write_bytes(struct.pack("<11i", *[2] * 11).ljust(1000))
    monkeypatch.setattr(prepared, "model", lambda _name: model)
    monkeypatch.setattr(prepared, "native_program", lambda name: tmp_path / "a host" / name)
    fake_program("build/lib/libggml-npu.so", "")
    fake_program("build/bin/npu-peak", PEAK)
    fake_program("a host/whisper-bench", WHISPER_BENCH)

    def run(*options, behaviour="if with_plugin: write_stats()"):
        fake_program("a host/llama-bench", LLAMA_BENCH.format(log=str(log), behaviour=behaviour))
        report = tmp_path / "report.json"
        status = main(["--build", str(tmp_path / "build"), "--json", str(report), *options])
        return status, json.loads(report.read_text()) if report.exists() else None

    return run


ONE_CASE = ("--cases", "decode", "--types", "q8_0")


def test_by_default_every_case_of_one_device_runs_five_rounds(bench, capsys):
    status, report = bench()
    assert status == 0
    assert {o["case"]: (o["ratios"][0]["of_bests"], o["peak"]) for o in report["outcomes"]} == {
        "prefill 512 Q4_0": (1.5, "int4"),
        "prefill 512 Q8_0": (1.5, "int8"),
        "prefill 512 Q4_K_M": (1.5, "int4"),
        "prefill 512 F16": (1.5, "f32"),
        **{f"decode 64 {name}": (1.5, "read") for name in ("Q4_0", "Q8_0", "Q4_K_M", "F16")},
        "encoder whisper-base-f16": (4, "f32"),
    }
    assert report["outcomes"][-1]["standings"][0]["rates"] == [2] * 5
    assert capsys.readouterr().out.count("1.50x") == 8


def test_decode_reads_the_whole_file_for_each_token(bench):
    _, report = bench("--cases", " Decode ", "--types", "Q8_0, q8_0", "--rounds", "1")
    (outcome,) = report["outcomes"]
    assert [standing["share_of_peak"] for standing in outcome["standings"]] == [0.15, 0.1]


def test_contenders_take_turns_and_only_ours_gets_the_settings(bench, log, tmp_path, monkeypatch):
    monkeypatch.setenv("GGML_NPU_HOST_ISA", "avx2")
    monkeypatch.setenv("GGML_NPU_STATS", str(tmp_path / "the user's own.json"))
    peer = f"'{tmp_path}/a host/llama-bench' -rate 300"
    _, report = bench(*ONE_CASE, "--rounds", "3", "--peer", peer)

    ours, native, other = "150.0 avx2", "100.0 None", "300.0 None"
    assert log.read_text().splitlines() == [
        *(ours, native, other),
        *(native, other, ours),
        *(other, ours, native),
    ]
    ratios = report["outcomes"][0]["ratios"]
    assert [(r["against"], r["of_bests"]) for r in ratios] == [("native", 1.5), ("peer 1", 0.5)]
    assert report["notes"] == [f"peer 1: {peer}", "ggml-npu: GGML_NPU_HOST_ISA=avx2"]


def test_a_fork_decodes_at_a_depth_with_its_own_option(bench, log, fake_program):
    behaviour = "assert '-d' not in options and result['n_prompt'] == 4096"
    fork = fake_program("fork", LLAMA_BENCH.format(log=str(log), behaviour=behaviour))
    status, report = bench("--cases", "depth", "--rounds", "1", "--peer", f"{fork} -rate 75")
    assert status == 0
    assert [ratio["of_bests"] for ratio in report["outcomes"][0]["ratios"]] == [1.5, 2]


def test_batches_experts_and_first_tokens_are_cases_too(bench):
    _, report = bench("--cases", "batch,experts,start", "--types", "f16", "--rounds", "1")
    assert [(outcome["case"], outcome["unit"]) for outcome in report["outcomes"]] == [
        ("batches of 8 Q4_0", "tokens/s"),
        ("prefill 512 Q4_0, experts", "tokens/s"),
        ("first token after 512 F16", "starts/s"),
    ]


def test_a_peers_path_may_have_spaces(bench, tmp_path):
    peer = str(tmp_path / "a host" / "llama-bench")
    _, report = bench(*ONE_CASE, "--rounds", "1", "--peer", peer, "--peer", peer)
    assert [ratio["of_bests"] for ratio in report["outcomes"][0]["ratios"]] == [1.5] * 3


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("pass", "ggml-npu: the model did not run whole: the plugin did no work"),
        ("sys.stderr.write('ggml-npu: no such device')", "did no work; no such device"),
        ("write_stats(fallback_ops={'ROPE': 1})", "fell back to the CPU for ROPE"),
        ("write_stats(refused_ops={'PAD': 1})", "refused PAD"),
        ("write_stats()", "native: it should run without the plugin"),
        ("write_stats(); result['n_threads'] = 77", "n_threads = 77, not 2"),
        ("write_stats(); result['avg_ts'] = 0", "reported 0.0 tokens"),
        ("write_stats(); results = []", "expected one result"),
        ("write_stats(); results *= 2", "expected one result"),
        ("sys.exit('cannot load the model')", "cannot load the model"),
    ],
)
def test_a_run_that_would_mislead_stops_the_benchmark(bench, capsys, behaviour, message):
    assert bench(*ONE_CASE, "--threads", "2", behaviour=behaviour) == (1, None)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "bench/run: decode 64 Q8_0, " in printed.err
    assert message in printed.err


needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
SPLITS = ("--cases", "tensor,pipeline", "--threads", "2", "--rounds", "1")


@needs_two_cpus
def test_a_split_is_compared_with_one_device_on_the_same_cpus(bench):
    behaviour = (
        "assert len(os.sched_getaffinity(0)) == 2; "
        "assert ('-ub' in options) == ('LLAMA_GRAPH_REUSE_DISABLE' in os.environ); "
        "write_stats(os.environ['GGML_NPU_DEVICES']); "
        "result['avg_ts'] = dict(tensor=90, layer=80, none=100)[options['-sm']]"
    )
    _, report = bench(*SPLITS, behaviour=behaviour)
    assert {o["case"]: o["ratios"][0]["of_bests"] for o in report["outcomes"]} == {
        "tensor split, prefill 512 Q4_0": 0.9,
        "tensor split, decode 64 Q4_0": 0.9,
        "pipeline, prefill 2048 Q4_0": 0.8,
    }


@needs_two_cpus
def test_a_split_that_leaves_a_device_idle_stops_the_benchmark(bench, capsys):
    assert bench(*SPLITS) == (1, None)
    assert "it ran on HOST0, not on HOST0, HOST1" in capsys.readouterr().err


@pytest.mark.parametrize("threads", ["1", "100000"])
def test_a_split_needs_threads_that_two_devices_can_share_evenly(bench, log, capsys, threads):
    assert bench("--cases", "tensor", "--threads", threads) == (1, None)
    assert "an even --threads" in capsys.readouterr().err
    assert not log.exists()


def test_a_replay_is_timed_by_the_stats(bench, capsys):
    assert bench("--cases", "replay", "--rounds", "1")[0] == 0
    assert " 25 microseconds " in capsys.readouterr().out


def test_a_run_with_no_replay_stops_the_benchmark(bench, capsys):
    assert bench("--cases", "replay", behaviour="write_stats(programs_replayed=0)") == (1, None)
    assert "replayed no graph" in capsys.readouterr().err


def test_a_whisper_bench_that_times_nothing_stops_the_benchmark(bench, fake_program, capsys):
    fake_program("a host/whisper-bench", "write_stats()")
    assert bench("--cases", "whisper") == (1, None)
    assert "reported no encode time" in capsys.readouterr().err


def test_a_build_without_the_peak_program_is_named(bench, tmp_path, capsys):
    (tmp_path / "build" / "bin" / "npu-peak").unlink()
    assert bench() == (1, None)
    assert "npu-peak is missing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cases", "prefill,train"], "'train' is not one of prefill, decode, depth"),
        (["--types", ""], "is not one of q4_0, q8_0, q4_k_m, f16"),
        (["--rounds", "0"], "from 1 up"),
        (["--threads", "two"], "from 1 up"),
        (["--peer", "absent/llama-bench -rtr 1"], "does not start with a program"),
        (["--peer", ""], "does not start with a program"),
        (["--peer", "'open"], "cannot split"),
        (["--json", "absent/report.json"], "in a folder that exists"),
        (["--json", "."], "is not a file"),
    ],
)
def test_a_mistake_in_the_options_is_reported_before_any_run(bench, log, capsys, options, message):
    with pytest.raises(SystemExit, match="2"):
        bench(*options)
    assert message in capsys.readouterr().err
    assert not log.exists()

"""The unit tests of the CPU's kernels, built for arm64."""

import json
from collections import Counter

import pytest

from emulated import CPUS, built, emulate


def passed_tests(isa, program, pattern, folder):
    report = folder / "report.json"
    emulate(isa, [program, f"--gtest_filter={pattern}", f"--gtest_output=json:{report}"]).checked()
    suites = json.loads(report.read_text())["testsuites"]
    return [
        test for suite in suites for test in suite["testsuite"] if test["result"] == "COMPLETED"
    ]


@pytest.mark.parametrize(("place", "isa"), list(enumerate(CPUS)))
def test_the_tuned_kernels_pass_on_the_oldest_cpu_that_runs_them(place, isa, tmp_path):
    passed = passed_tests(isa, built("arm64-cpu", "bin/test-host"), f"*/{place}", tmp_path)
    assert len(passed) >= 23
    assert {test["value_param"] for test in passed} == {isa}


def test_the_portable_kernels_pass(tmp_path):
    assert len(passed_tests("neon", built("arm64-cpu", "bin/test-kernels"), "*", tmp_path)) >= 5


@pytest.mark.slow
def test_the_conformance_suite_passes_on_the_cpu_and_the_simulators(tmp_path):
    # Our Ethos-U driver maps pages twice with mremap, which qemu-user refuses. tests/linux boots an
    # arm64 kernel for that chip. And a program under qemu-user can't start itself again.
    others = "-*/ethosu:*AProcessCanExit*"
    passed = passed_tests("neon-i8mm", built("arm64", "bin/test-conformance"), others, tmp_path)
    kinds = Counter(test.get("value_param") for test in passed)
    print(kinds)
    assert all(kinds[kind] >= 25 for kind in ("host", "hexagon", "blackhole", "wormhole"))

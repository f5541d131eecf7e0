"""The packages for arm64, cross-built, with their npuctl under QEMU."""

import json
import re
import sys

import pytest

from hosts.prepared import ROOT
from packaged import BINARIES, make_packages, output_of, unpack_and_move

pytestmark = pytest.mark.slow

QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")


@pytest.fixture(scope="module")
def for_arm64(tmp_path_factory):
    return make_packages(ROOT, tmp_path_factory.mktemp("arm64"), "arm64")


def unpack_deb(packages, folder):
    fields = output_of("dpkg-deb", "--field", packages.deb, "Architecture", "Depends")
    assert fields.startswith("Architecture: arm64\nDepends: libc6 (>= 2.")
    output_of("dpkg-deb", "--extract", packages.deb, folder)
    return folder / "usr"


def unpack_archive(packages, folder):
    return unpack_and_move(packages.archive, folder)


def unpack_wheel(packages, folder):
    platform = re.search(r"manylinux_2_\d+_aarch64", packages.wheel.name)[0]
    options = ("--no-deps", "--platform", platform, "--target", folder)
    output_of(sys.executable, "-m", "pip", "install", *options, packages.wheel)
    return folder / "ggml_npu"


@pytest.mark.parametrize("unpack", [unpack_deb, unpack_archive, unpack_wheel])
def test_each_passes_the_self_test_on_the_cpu_and_on_a_simulated_chip(for_arm64, tmp_path, unpack):
    prefix = unpack(for_arm64, tmp_path)
    for name in BINARIES:
        assert "AArch64" in output_of("readelf", "--file-header", prefix / name), name
    npuctl = (*QEMU, prefix / "bin" / "npuctl")
    assert "HOST0" in output_of(*npuctl, "devices")
    devices = ["HOST0", "HTP0:0@sim"]
    report = json.loads(output_of(*npuctl, "selftest", "--json", *devices))
    assert [device["passed"] for device in report["devices"]] == [True] * len(devices)

"""What the packages hold and need, and what a build says when it lacks something."""

import json
import re

import pytest

from hosts.launch import launch
from hosts.prepared import RELEASE_BUILD, ROOT
from packaged import BINARIES, SIMULATORS, new_environment, on_path, output_of, pip

NO_CROSS_COMPILERS = ("-DNPU_RISCV_GCC=OFF", "-DNPU_HEXAGON_CLANG=OFF")
THEIR_PACKAGES = "gcc-riscv64-unknown-elf clang-19 lld-19"


def test_every_simulated_chip_passes_its_self_test_from_the_moved_archive(prefix):
    report = json.loads(output_of(prefix / "bin" / "npuctl", "selftest", "--json", *SIMULATORS))
    assert [device["passed"] for device in report["devices"]] == [True] * len(SIMULATORS)


@pytest.mark.parametrize("name", BINARIES)
def test_a_binary_is_stripped_and_needs_only_the_c_and_cpp_libraries(prefix, name):
    listing = output_of("readelf", "--dynamic", "--sections", prefix / name)
    needed = set(re.findall(r"Shared library: \[(lib.*)\.so", listing))
    assert {"libc"} <= needed <= {"libc", "libm", "libgcc_s", "libstdc++"}
    assert re.findall(r"\.symtab|RPATH|RUNPATH", listing) == []


def test_the_deb_has_the_archives_binaries_and_debians_layout(packages, prefix, tmp_path):
    output_of("dpkg-deb", "--extract", packages.deb, tmp_path)
    for name in BINARIES:
        assert (tmp_path / "usr" / name).read_bytes() == (prefix / name).read_bytes(), name
    for name in (
        "man/man1/npuctl.1.gz",
        "bash-completion/completions/npuctl",
        "zsh/vendor-completions/_npuctl",
        "fish/vendor_completions.d/npuctl.fish",
        "doc/ggml-npu/copyright",
        "doc/ggml-npu/docs/install.md",
    ):
        assert (tmp_path / "usr" / "share" / name).is_file(), name


def test_the_deb_and_the_wheel_ask_for_a_glibc_that_has_their_symbols(packages, prefix):
    symbols = output_of("objdump", "--dynamic-syms", *(prefix / name for name in BINARIES))
    newest = max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", symbols))
    depends = output_of("dpkg-deb", "--field", packages.deb, "Depends")
    assert re.fullmatch(rf"libc6 \(>= 2\.{newest}\), libgcc-s1, libstdc\+\+6 \(>= \d+\)\n", depends)
    assert int(re.search(r"-py3-none-manylinux_2_(\d+)_", packages.wheel.name)[1]) >= newest


def test_the_copyright_file_names_each_notice_that_comes_with_it(prefix):
    folder = prefix / "share" / "doc" / "ggml-npu"
    rows = re.findall(r"^  \S+ +\S+ +(.*)", (folder / "copyright").read_text(), re.MULTILINE)
    assert set(", ".join(rows).split(", ")) == {path.name for path in folder.glob("notices/*")}


@pytest.mark.parametrize("place", ["prefix", "environment"])
def test_man_finds_the_page_by_the_path_and_sets_it_with_no_warning(request, place):
    settings = on_path(request.getfixturevalue(place)) | {"MANPATH": "", "MANWIDTH": "80"}
    run = launch(["man", "--warnings=w", "npuctl"], None, settings).checked()
    assert run.stderr == ""
    assert "npuctl selftest [DEVICE]... [--json]" in run.stdout
    assert "GGML_NPU_DEVICES" in run.stdout


def cpack(build, folder, *options):
    return launch(["cpack", "--config", build / "CPackConfig.cmake", "-B", folder, *options], None)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("CPACK_NPU_MISSING=lld-19", "apt-get install lld-19"),
        ("CPACK_NPU_NOTICES=libabsent-dev", "libabsent-dev"),
    ],
)
@pytest.mark.parametrize("generator", ["DEB", "TGZ"])
@pytest.mark.usefixtures("packages")
def test_no_package_is_made_without_a_chip_or_a_notice(tmp_path, generator, fault, message):
    run = cpack(RELEASE_BUILD, tmp_path, "-G", generator, "-D", fault)
    assert run.status != 0
    assert message in run.stderr
    assert list(tmp_path.glob("ggml*")) == []


def test_a_build_that_leaves_chips_out_tells_cpack(tmp_path):
    output_of("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *NO_CROSS_COMPILERS)
    missing = f'set(CPACK_NPU_MISSING "{THEIR_PACKAGES.replace(" ", ";")}")'
    assert missing in (tmp_path / "CPackConfig.cmake").read_text()


def test_an_install_from_source_names_every_missing_package_at_once(tmp_path):
    lacks = " ".join([*NO_CROSS_COMPILERS, "-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON"])
    settings = {"CMAKE_ARGS": lacks, "SKBUILD_BUILD_DIR": str(tmp_path / "build")}
    run = pip(new_environment(tmp_path), "install", ROOT, settings=settings)
    assert run.status != 0
    assert f"apt-get install libcli11-dev {THEIR_PACKAGES}\n" in run.stderr
    assert "GGML_NPU_ALL_CHIPS=OFF" in run.stderr

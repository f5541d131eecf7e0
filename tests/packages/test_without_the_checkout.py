"""Each way to install runs SmolLM2, after the checkout that it came from has been deleted.

They are made from a clone, so they lack what is not committed.
"""

import json
import os
import shutil

import pytest

from bindings import generate, python
from expectations import assert_ran_whole
from hosts import prepared
from hosts.launch import launch
from packaged import AWKWARD, make_packages, new_environment, on_path, output_of, unpack_and_move
from question import ANSWER, ask, question_command

pytestmark = pytest.mark.slow

on_each_device = pytest.mark.parametrize("device", ["HOST0", "ET0@sim", "HTP0:0@sim"])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The packages, and an environment with what `pip install git+file://...` gave."""
    checkout = tmp_path_factory.mktemp("checkout") / AWKWARD
    scratch = tmp_path_factory.mktemp("scratch")
    # The second build takes the objects of the first.
    settings = {
        "CXX": "c++",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_BASEDIR": str(tmp_path_factory.getbasetemp()),
        "CCACHE_NOHASHDIR": "1",
        "TMPDIR": str(scratch),
    }
    output_of("git", "clone", prepared.ROOT, checkout)
    packages = make_packages(checkout, tmp_path_factory.mktemp("packages"), settings=settings)
    requirements = (f"git+{checkout.as_uri()}", prepared.llama_binding())
    from_git = new_environment(tmp_path_factory.mktemp("git"), *requirements, settings=settings)
    shutil.rmtree(checkout)
    shutil.rmtree(scratch)
    return packages, from_git


@pytest.fixture(scope="module")
def from_git(made):
    return made[1]


@pytest.fixture(scope="module")
def from_wheel(made, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return new_environment(folder, made[0].wheel, prepared.llama_binding())


@pytest.fixture(scope="module")
def from_archive(made, tmp_path_factory):
    return unpack_and_move(made[0].archive, tmp_path_factory.mktemp("archive"))


@pytest.fixture(scope="module")
def from_deb(made, tmp_path_factory):
    """A root with Debian's essential packages, and what apt adds for the .deb's Depends."""
    if os.geteuid() != 0:
        pytest.skip("only root can make a Debian root and enter it")
    root = tmp_path_factory.mktemp("deb") / "root"
    release = output_of("sh", "-c", ". /etc/os-release && echo $VERSION_CODENAME").strip()
    output_of(
        *("mmdebstrap", "--variant=essential", f"--include={made[0].deb}"),
        *("--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount", release, root),
    )
    yield root
    shutil.rmtree(root)


def inside(root, *command):
    """The command has /proc, and sees the cache and the stats' folder at their usual paths."""
    script = """
        for folder in /dev /proc "$1" "${GGML_NPU_STATS%/*}"; do
          mkdir -p "$0$folder" && mount --rbind "$folder" "$0$folder" || exit
        done
        shift && exec chroot "$0" "$@"
    """
    cache = prepared.model("smollm2-135m-q8_0").parents[1]
    return ["unshare", "--mount", "sh", "-c", script, root, cache, *command]


def choose(device):
    return "--device", device.removesuffix("@sim"), "--fit", "off", "--no-warmup"


def test_the_debs_depends_are_enough_for_npuctl(from_deb):
    assert "install ok installed" in output_of(*inside(from_deb, "dpkg", "--status", "ggml-npu"))
    assert json.loads(output_of(*inside(from_deb, "npuctl", "selftest", "--json")))["passed"]


@pytest.mark.parametrize("device", ["HOST0", "ET0@sim"])
def test_the_deb_runs_smollm(from_deb, device):
    # The host needs this library, which is none of the package's business.
    openmp = output_of("g++", "-print-file-name=libgomp.so.1").strip()
    shutil.copy(openmp, from_deb / "usr" / "lib")
    command = ["npuctl", "run", "--devices", device, "--", *question_command("--no-warmup")]
    run = launch(inside(from_deb, *command), None)
    assert ANSWER in run.checked().stdout
    assert_ran_whole(run, device)


@on_each_device
def test_the_archive_runs_smollm(from_archive, device):
    plugin = from_archive / "lib" / "libggml-npu.so"
    run = ask(plugin, *choose(device), settings={"GGML_NPU_DEVICES": device})
    assert ANSWER in run.stdout
    assert_ran_whole(run, device)


@on_each_device
@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_a_python_package_runs_smollm(request, way, device):
    environment, settings = request.getfixturevalue(way), {"GGML_NPU_DEVICES": device}
    run = python(environment, "import ggml_npu, llama_cpp", generate(), settings=settings)
    assert ANSWER in run.checked().stdout
    assert_ran_whole(run, device)


@pytest.mark.parametrize("way", ["from_archive", "from_wheel", "from_git"])
def test_npuctl_run_finds_the_plugin_of_its_own_package(request, way):
    prefix = request.getfixturevalue(way)
    assert (prefix / "share" / "man" / "man1" / "npuctl.1").is_file()
    run = launch(["npuctl", "run", "--", *question_command()], None, on_path(prefix)).checked()
    assert ANSWER in run.stdout
    assert_ran_whole(run)

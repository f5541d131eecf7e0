"""The scripts' command lines, and the cache that they share."""

import os
import subprocess

import pytest

from hosts.prepared import ROOT


@pytest.fixture
def run(tmp_path):
    """Runs a command in an empty folder, with an empty cache."""

    def run(*command):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "a cache")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    return run


@pytest.mark.parametrize(
    "script", ["demo", "docs", "fuzz", "install", "package", "prepare", "test"]
)
def test_help_is_the_scripts_first_comment(run, script):
    result = run(ROOT / "scripts" / script, "--help")
    assert result.returncode == 0
    assert f"Usage: scripts/{script} " in result.stdout
    assert "shellcheck source" not in result.stdout


@pytest.mark.parametrize(
    ("script", "arguments", "message"),
    [
        ("demo", ["--fast"], "unknown option '--fast'"),
        ("demo", ["-n"], "takes a number"),
        ("demo", ["-n", "0"], "takes a number"),
        ("demo", [" "], "the prompt is empty"),
        ("demo", ["two", "words"], "put the prompt in quotes"),
        ("demo", ["absent.gguf"], "'absent.gguf' does not exist"),
        ("demo", ["text.gguf"], "is not a GGUF model"),
        ("demo", ["sound.wav"], "to transcribe it"),
        ("demo", ["whisper"], "takes a WAV file"),
        ("demo", ["whisper", "text.gguf"], "is not a WAV file"),
        ("demo", ["whisper", "."], "is not a file"),
        ("docs", ["--fix"], "unknown option '--fix'"),
        ("fuzz", [], "name a target"),
        ("fuzz", ["absent"], "unknown target 'absent'"),
        ("fuzz", ["--seconds", "0", "stream"], "takes a number"),
        ("demo", ["whisper", "sound.wav", "text.gguf"], "is not a whisper.cpp model"),
        ("install", [], "name the folder"),
        ("install", ["--prefix"], "unknown option '--prefix'"),
        ("install", ["here", "there"], "unexpected argument 'there'"),
        ("package", ["riscv"], "the architectures are x86-64 and arm64"),
        ("package", ["--output"], "takes a folder"),
        ("prepare", [], "expected source, native"),
        ("prepare", ["source", "ollama"], "the hosts are llama and whisper"),
        ("prepare", ["native", "llama"], "name the targets"),
        ("prepare", ["model", "gpt"], "whisper-tiny-f16"),
        ("prepare", ["bench", "now"], "unexpected argument 'now'"),
        ("prepare", ["bench", "npu-sweep", "sweep"], "the programs are npu-peak npu-sweep"),
        ("test", ["lint", "unit"], "the stages are lint"),
    ],
)
def test_a_mistake_is_reported_before_any_work(run, tmp_path, script, arguments, message):
    (tmp_path / "text.gguf").write_text("Only some text.")
    (tmp_path / "sound.wav").write_bytes(b"RIFF\0\0\0\0WAVE")
    result = run(ROOT / "scripts" / script, *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not (tmp_path / "a cache").exists()


@pytest.mark.parametrize("function", ["cache_entry", "cache_entry_in_place"])
def test_a_cache_entry_is_whole_or_absent_and_is_made_once(run, tmp_path, function):
    def make(content, status):
        script = f"""
            source "$1/scripts/lib/common.sh"
            maker() {{ echo {content} >"$1"; return {status}; }}
            {function} "$CACHE/things/one" maker"""
        return run("bash", "-c", script, "bash", ROOT).returncode

    things = tmp_path / "a cache" / "ggml-npu" / "things"
    assert make("half", 1) == 1
    assert list(things.iterdir()) == []
    assert make("first", 0) == make("second", 0) == 0
    assert {file.name: file.read_text() for file in things.iterdir()} == {"one": "first\n"}

"""scripts/demo, from end to end, on whichever hosts it picks on this machine."""

from expectations import assert_ran_whole
from hosts import prepared
from hosts.launch import launch
from question import ANSWER, TOKENS


def demo(*arguments):
    run = launch([prepared.ROOT / "scripts" / "demo", *arguments], None).checked()
    ops = sum(assert_ran_whole(run).ops.values())
    assert f"HOST0 (runs on: cpu) ran {ops:,} ops" in run.stdout
    assert "The model ran whole" in run.stdout
    return run.stdout


def test_it_answers_and_says_what_ran_where():
    assert ANSWER in demo("--tokens", TOKENS)


def test_it_transcribes_and_says_what_ran_where():
    audio = prepared.source("whisper") / "samples" / "jfk.wav"
    assert "your country" in demo("whisper", audio, prepared.model("whisper-tiny-f16"))

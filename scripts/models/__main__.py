"""The command line: `python -m models NAME OUTPUT`. Quantising is left to the hosts' own tools."""

import argparse
import shutil
import sys
from pathlib import Path

from models import faster_whisper, random_llama, smollm, whisper
from models.checkpoint import Checkpoint, DownloadError

RANDOM_MODELS = {
    "llama-1b-shapes": random_llama.LLAMA_3_2_1B,
    "llama-1b-shapes-untied": random_llama.LLAMA_3_2_1B_UNTIED,
    "llama-1b-shapes-experts": random_llama.LLAMA_3_2_1B_EXPERTS,
    "qwen3-0.6b-shapes": random_llama.QWEN3_0_6B,
}

# name: (converter, repository, revision)
PUBLISHED_MODELS = {
    "smollm2-135m": (
        smollm.convert,
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    ),
    "whisper-tiny": (
        whisper.convert,
        "openai/whisper-tiny",
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    ),
    "whisper-base": (
        whisper.convert,
        "openai/whisper-base",
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
    ),
}
PUBLISHED_MODELS["faster-whisper-base"] = (
    faster_whisper.convert,
    *PUBLISHED_MODELS["whisper-base"][1:],
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m models", description=__doc__)
    parser.add_argument("--downloads", type=Path, help="where to keep the publisher's files")
    parser.add_argument("name", choices=[*PUBLISHED_MODELS, *RANDOM_MODELS])
    parser.add_argument("output", type=Path)
    options = parser.parse_args()

    unfinished = options.output.with_name(options.output.name + ".partial")
    try:
        if options.name in RANDOM_MODELS:
            random_llama.write(RANDOM_MODELS[options.name], unfinished)
        else:
            convert, repository, revision = PUBLISHED_MODELS[options.name]
            convert(Checkpoint(repository, revision, options.downloads), unfinished)
        unfinished.replace(options.output)
    except (DownloadError, OSError) as error:
        sys.exit(f"cannot make {options.name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.unlink(missing_ok=True)


if __name__ == "__main__":
    main()

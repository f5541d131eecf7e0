"""Transcribes a 16 kHz WAV file with faster-whisper in int8: MODEL FILE THREADS BEAMS.

The time that it reports leaves out starting Python and importing.
"""

import sys
import time
import wave

import numpy as np
from faster_whisper import WhisperModel


def main(folder: str, recording: str, threads: str, beams: str) -> None:
    start = time.perf_counter()
    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=int(threads))
    with wave.open(recording) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), dtype="<i2")
    segments, _ = model.transcribe(
        samples.astype(np.float32) / 32768, language="en", beam_size=int(beams)
    )
    print(*(segment.text for segment in segments))
    print(f"own time = {time.perf_counter() - start} s", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Four public networks, and real inputs for each."""

import os
import struct
import wave
from pathlib import Path

import numpy as np
import pytest

from ethosu import litert
from hosts import prepared

NETWORKS = {
    "keywords": "kws_ref_model.tflite",
    "resnet": "pretrainedResnet_quant.tflite",
    "person": "person_detect.tflite",
    "mobilenet": "mobilenet_v2_1.0_224_quant.tflite",
}


def data(name):
    """Skips the test if the file is missing. docs/ethos-u-models.md says where each is from."""
    default = prepared.ROOT.parent / "shared" / "data" / "tflite"
    path = Path(os.environ.get("TFLITE_TEST_DATA", default), name)
    if not path.is_file():
        pytest.skip(f"needs {path}; set TFLITE_TEST_DATA to the folder that holds {name}")
    return path


def network(name):
    return data(NETWORKS[name])


def real_samples(name):
    if name == "keywords":
        return [[_quantised(_speech_features(second), network(name))] for second in (0.3, 5.3)]
    if name == "person":
        pictures = [read_bitmap(data(file)) for file in ("person.bmp", "no_person.bmp")]
        return [[picture[None].view(np.int8)] for picture in pictures]
    portrait = read_bitmap(data("grace_hopper.bmp"))
    if name == "resnet":
        return [[_quantised(_shrunk(portrait, 32), network(name))]]
    return [[_shrunk(portrait, 224)[None]]]


def read_bitmap(path):
    """Height x width x channels, of a BMP that is 24-bit, or 8-bit with a palette of greys."""
    content = path.read_bytes()
    start, _, width, height, _, bits = struct.unpack_from("<IIiiHH", content, 10)
    rows = np.frombuffer(content, np.uint8, height * width * bits // 8, start)
    return rows.reshape(height, width, -1)[::-1, :, ::-1].copy()


def _shrunk(picture, side):
    rows, columns = (np.arange(side) * length // side for length in picture.shape[:2])
    return picture[rows][:, columns]


def _quantised(values, model):
    graph = litert.unpack(model).subgraphs[0]
    tensor = graph.tensors[graph.inputs[0]]
    steps = np.round(values / tensor.quantization.scale[0]) + tensor.quantization.zeroPoint[0]
    return steps.clip(-128, 127).astype(np.int8).reshape(tensor.shape)


def _speech_features(start_seconds):
    """10 cepstral coefficients for each 20 ms of one second of whisper.cpp's recording."""
    with wave.open(str(prepared.source("whisper") / "samples" / "jfk.wav")) as recording:
        rate = recording.getframerate()
        recording.setpos(int(start_seconds * rate))
        sound = np.frombuffer(recording.readframes(rate), np.int16)
    window, step, bands = 480, 320, 40
    frames = np.lib.stride_tricks.sliding_window_view(sound / sound.max(), window)[::step]
    spectra = np.abs(np.fft.rfft(frames * np.hanning(window), 512))

    def mel(hertz):
        return 1127 * np.log1p(hertz / 700)

    centres, width = np.linspace(mel(20), mel(4000), bands + 2, retstep=True)
    distances = np.abs(mel(np.fft.rfftfreq(512, 1 / rate))[:, None] - centres[1:-1])
    energies = np.log(spectra @ np.maximum(0, 1 - distances / width) + 1e-6)
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(10)))
    return energies @ cosines * np.sqrt(2 / bands)

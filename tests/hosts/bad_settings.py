"""Settings that the plugin and npuctl must both turn down."""

import pytest

HOST_ISAS = ("portable", "avx2", "avx512", "avx512-bf16", "neon", "neon-dotprod", "neon-i8mm")

# The message must hold each of `words`: the setting, what is wrong in it, and what would be right.
with_each_bad_setting = pytest.mark.parametrize(
    ("settings", "words"),
    [
        pytest.param({name: value}, [name, wrong, *valid], id=f"{name}={value}")
        for name, value, wrong, valid in [
            ("GGML_NPU_DEVICES", "TPU7", "TPU7", ["HOST0"]),
            ("GGML_NPU_DEVICES", "HOST1, TPU7", "TPU7", ["HOST0"]),
            ("GGML_NPU_DEVICES", "HOST-1", "HOST-1", ["HOST0"]),
            ("GGML_NPU_DEVICES", "HOST1@nowhere", "nowhere", ["HOST0"]),
            ("GGML_NPU_HOST_ISA", "sse9", "sse9", HOST_ISAS),
        ]
    ],
)


def missing_from(message, words):
    return [word for word in words if word.lower() not in message.lower()]

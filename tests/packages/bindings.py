"""Programs for llama-cpp-python and pywhispercpp, none of which says a word of the plugin."""

from hosts import prepared
from hosts.launch import launch

PYWHISPERCPP = "pywhispercpp==1.5.1"


def generate(options=""):
    return f"""
model = llama_cpp.Llama({str(prepared.model("smollm2-135m-q8_0"))!r}, verbose=False, {options})
print(model("The capital of France is", max_tokens=3, temperature=0)["choices"][0]["text"])
"""


def transcribe():
    return f"""
model = pywhispercpp.model.Model({str(prepared.model("whisper-tiny-f16"))!r})
print(model.transcribe({str(prepared.source("whisper") / "samples" / "jfk.wav")!r})[0].text)
"""


def python(environment, *lines, settings=None):
    return launch([environment / "bin" / "python", "-I", "-c", "\n".join(lines)], None, settings)

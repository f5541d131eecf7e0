"""A question that SmolLM2 gets right in every type, for llama-completion to ask."""

from hosts import prepared
from hosts.launch import launch

QUESTION = "What is the capital of France?"
ANSWER = "Paris"
TOKENS = 10

# llama-completion looks for plugins only when an option needs them. Unlike --device, this one
# names no device, so the host carries on if the plugin does not load. But it switches pipeline
# parallelism off.
LOAD_PLUGINS = ("--override-tensor", "no-such-tensor=CPU")


def question_command(*options, model_type="q8_0", tokens=TOKENS, program=None, prompt=QUESTION):
    return [
        program or prepared.native_program("llama-completion"),
        *("--model", prepared.model(f"smollm2-135m-{model_type}")),
        *("--prompt", prompt, "--single-turn", "--no-display-prompt"),
        *("--n-predict", tokens, "--ignore-eos", "--temp", 0),
        *("--ctx-size", 512, "--n-gpu-layers", 999),
        *(() if "--device" in options else LOAD_PLUGINS),
        *options,
    ]


def ask(plugin, *options, settings=None, **choices):
    return launch(question_command(*options, **choices), plugin, settings).checked()

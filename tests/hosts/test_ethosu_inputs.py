"""What `npuctl infer`, `npuctl inspect` and the delegate make of images, and of bad input."""

import copy
import shlex
import shutil
import struct
import zlib

import numpy as np
import pytest
from ai_edge_litert.interpreter import load_delegate

from ethosu import graphs, litert, runners
from ethosu.compiler import compiled, run_vela
from ethosu.layer_builder import Layer, Map
from ethosu.networks import data, network
from ethosu.runners import SIMULATOR, assert_same, delegated, infer, npuctl
from marks import slow

COMMANDS, ARENA = 0, 2  # among the inputs of Vela's operator
STREAM_START = 32  # bytes of driver actions before the commands
EARLIER = b"an earlier result"


def copier(shape, kind="int8"):
    """A compiled model whose output is its input."""
    return compiled(Layer("MAXIMUM", "", [Map(shape), Map(shape)], [Map()]).build(kind))


@pytest.fixture(scope="module")
def source():
    return graphs.two_inputs_and_outputs()


@pytest.fixture
def refusal(tmp_path):
    """What `infer` says as it fails on a model of two inputs and outputs, and loses nothing."""

    def attempt(model, *options, first_input=None, status=1, settings=None):
        zeros, output = tmp_path / "zeros", tmp_path / "output"
        zeros.write_bytes(bytes(24 * 24 * 32))
        output.write_bytes(EARLIER)
        before = set(tmp_path.iterdir())
        files = ["--input", first_input or zeros, "--input", zeros, "--output", output]
        options = options or ("--output", tmp_path / "second")
        run = npuctl("infer", model, "--device", SIMULATOR, *files, *options, settings=settings)
        assert (run.status, run.stdout) == (status, ""), run.stderr
        assert (output.read_bytes(), set(tmp_path.iterdir())) == (EARLIER, before)
        return run.stderr

    return attempt


def delegate_refusal(model):
    with pytest.raises(RuntimeError, match="ggml-npu: ") as error:
        litert.interpreter(model, [load_delegate(runners.DELEGATE, {"device": SIMULATOR})])
    return str(error.value)


def follow_advice(message, folder):
    """Runs the one command that the message gives, and returns the model that it makes."""
    [command] = [line for line in message.splitlines() if line.startswith("  vela ")]
    run_vela(shlex.split(command)[1:], folder)
    [model] = (folder / "output").glob("*_vela.tflite")
    return model


def png(pixels, size=None):
    def chunk(name, content):
        body = name + content
        return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))

    height, width = size or pixels.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    ("name", "target", "chip", "kibibytes", "cause"),
    [
        ("keywords", None, "u65-512", 2048, "has not been compiled"),
        ("keywords", "u55-128", "u65-256", 2048, "for an ethos-u55-128, and ETHOSU0@sim is an"),
        ("keywords", "u55-256", "u65-512", 2048, "for an ethos-u55-256, and"),
        ("keywords", "u65-512", "u65-256", 2048, "for an ethos-u65-512, and"),
        ("keywords", "u85-256", "u65-256", 2048, "for an ethos-u85-256, and"),
        ("keywords", "u65-256", "u65-256", 0, "bytes of SRAM, and ETHOSU0@sim has 0"),
        ("keywords", "u65-256", "u65-256", 8, "bytes of SRAM, and ETHOSU0@sim has 8192"),
        ("mobilenet", "u65-256", "u65-256", 96, "bytes of SRAM, and ETHOSU0@sim has 98304"),
        slow("mobilenet", "u65-512", "u65-512", 0, "bytes of SRAM, and ETHOSU0@sim has 0"),
    ],
)
def test_the_vela_command_in_a_refusal_makes_a_model_that_runs(
    name, target, chip, kibibytes, cause, tmp_path
):
    model = original = shutil.copy(network(name), tmp_path / "it's a model.tflite")
    if target:
        model = shutil.copy(compiled(original, target), tmp_path / "it's a model_vela.tflite")
    settings = runners.chip_settings(chip, {"GGML_NPU_ETHOSU_SRAM_KB": str(kibibytes)})
    run = npuctl("infer", model, "--device", SIMULATOR, settings=settings)
    assert run.status == 1
    assert cause in run.stderr

    samples = litert.random_samples(original, 1)
    results = infer(follow_advice(run.stderr, tmp_path), samples, chip, settings)
    assert_same(results, litert.reference(original, samples))


@pytest.mark.parametrize("target", [None, "u65-512"])
def test_the_delegate_gives_the_vela_command_too(target, source, tmp_path):
    (tmp_path / "MODEL.tflite").write_bytes(source)
    message = delegate_refusal(compiled(source, target) if target else source)
    samples = litert.random_samples(source, 1)
    results = delegated(follow_advice(message, tmp_path), samples)
    assert_same(results, litert.reference(source, samples))


@pytest.mark.parametrize("target", [None, "u55-64"])
def test_inspect_gives_the_vela_command_too(target, source, tmp_path):
    model = tmp_path / "MODEL.tflite"
    model.write_bytes(source)
    run = npuctl("inspect", compiled(source, target) if target else model)
    assert run.status == 1
    assert runners.inspect(follow_advice(run.stderr, tmp_path))["chip"] == "u65-256"


def test_infer_names_the_operators_that_need_the_delegate(refusal):
    message = refusal(compiled(graphs.around_a_cpu_operator()))
    assert "to the CPU: AVERAGE_POOL_2D" in message
    assert "libnpu-delegate.so" in message


def test_velas_second_format_is_refused_by_name(source, refusal):
    assert "without --cop-format" in refusal(compiled(source, options=["--cop-format", "COP2"]))


def test_a_file_that_is_no_model_is_refused(source, refusal, tmp_path):
    whole, model = compiled(source).read_bytes(), tmp_path / "model.tflite"
    assert "No such file" in refusal(model)
    assert "it is a folder" in refusal(tmp_path)
    for content in (b"", b"not a model at all"):
        model.write_bytes(content)
        assert "not a TensorFlow Lite model" in refusal(model)
    for length in (8, 100, len(whole) // 2, len(whole) - 16):
        model.write_bytes(whole[:length])
        assert f"{model}: the model is cut short or corrupt" in refusal(model)


def tensor_of(tree, role):
    graph = tree.subgraphs[0]
    return graph.tensors[graph.operators[0].inputs[role]]


def with_absurd_arena(tree):
    tensor_of(tree, ARENA).shape = [2**31 - 1]


def with_absurd_input(tree):
    tensor_of(tree, -1).shape = [2**16] * 4


def with_small_arena(tree):
    tensor_of(tree, ARENA).shape = [1000]


def with_little_fast_scratch(tree):
    tensor_of(tree, ARENA + 1).shape = [16]


def without_memory_plan(tree):
    tree.metadata = []


def with_unknown_command(tree):
    buffer = tree.buffers[tensor_of(tree, COMMANDS).buffer]
    buffer.data = buffer.data.copy()
    buffer.data[STREAM_START : STREAM_START + 4] = (0xFF, 0, 0, 0)


def with_overlong_stream(tree):
    """Of one word more than 16 MiB."""
    tensor = tensor_of(tree, COMMANDS)
    actions = tree.buffers[tensor.buffer].data[: STREAM_START - 4].tobytes()
    content = actions + struct.pack("<BBH", 2, 0x40, 1) + bytes(2**24 + 4)
    tree.buffers[tensor.buffer].data = np.frombuffer(content, np.uint8)
    tensor.shape = [len(content)]


@pytest.mark.parametrize(
    ("damage", "cause", "reaches_delegate"),
    [
        (with_absurd_arena, "is not of 0 to 1024 MiB", False),
        (with_absurd_input, "is not of 0 to 1024 MiB", False),
        (with_small_arena, "of an arena of 1000", True),
        (with_little_fast_scratch, "of region 2, and the model gives it 16", True),
        (without_memory_plan, "OfflineMemoryAllocation", True),
        (with_unknown_command, "0x00ff", True),
        (with_overlong_stream, "has 16777220 bytes, and the limit is 16777216", True),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(
    damage, cause, reaches_delegate, source, refusal, tmp_path
):
    tree = litert.unpack(compiled(source))
    damage(tree)
    model = tmp_path / "damaged.tflite"
    model.write_bytes(litert.pack(tree))
    assert cause in refusal(model)
    run = npuctl("inspect", model)
    assert (run.status, cause in run.stderr) == (1, True)
    if reaches_delegate:
        assert cause in delegate_refusal(model)
    if damage is with_unknown_command:
        [stream] = runners.inspect(model)["streams"]
        assert cause in stream["refusal"]
        assert stream["commands"][-1]["name"] == "OP_STOP"


def test_the_delegate_refuses_npu_operators_outside_the_first_subgraph(source):
    tree = litert.unpack(compiled(source))
    tree.subgraphs.append(copy.deepcopy(tree.subgraphs[0]))
    assert "inside a WHILE or an IF" in delegate_refusal(litert.pack(tree))


def test_the_delegate_refuses_a_resized_input(source):
    delegate = load_delegate(runners.DELEGATE, {"device": SIMULATOR})
    session = litert.interpreter(compiled(source), [delegate])
    session.resize_tensor_input(session.get_input_details()[0]["index"], [2, 24, 24, 32])
    session.allocate_tensors()
    with pytest.raises(RuntimeError, match="has 36864 bytes, and the model was compiled for 18432"):
        session.invoke()


@pytest.mark.parametrize(
    ("options", "cause"), [({"device": "TT0"}, "TT0"), ({"devise": "x"}, "no option 'devise'")]
)
def test_the_delegate_refuses_a_bad_option(options, cause):
    with pytest.raises(ValueError, match=cause):
        load_delegate(runners.DELEGATE, options)


def test_wrong_inputs_and_outputs_are_refused(source, refusal, tmp_path):
    model, short = compiled(source), tmp_path / "short"
    short.write_bytes(bytes(100))
    message = refusal(model, first_input=short)
    assert f"{short} has 100 bytes" in message
    assert "(int8, 1x24x24x32) takes 18432" in message
    assert "it is a folder" in refusal(model, first_input=tmp_path)
    assert "an image fits a tensor of" in refusal(model, first_input=data("person.bmp"))

    assert "takes 2 --output FILE, and 1 was given" in refusal(model, "--top", 1, status=2)
    assert "No such file" in refusal(model, "--output", tmp_path / "missing" / "second")
    assert "it is a folder" in refusal(model, "--output", tmp_path)
    assert "this command reads it" in refusal(model, "--output", tmp_path / "zeros")
    assert "named for two outputs" in refusal(model, "--output", tmp_path / "output")
    labels = ("--labels", short, "--output", tmp_path / "second")
    assert "has 1 labels, and output" in refusal(model, *labels)


def through_infer(model, image, folder, *options):
    (folder / "image.png").write_bytes(image)
    files = ("--input", folder / "image.png") * 2
    return npuctl(
        "infer", model, "--device", SIMULATOR, *files, "--output", folder / "out", *options
    )


@pytest.mark.parametrize(
    ("kind", "options", "rule"),
    [
        ("uint8", (), lambda samples: samples),
        ("int8", (), lambda samples: samples - 128),
        ("int8", ("--pixels", "bytes"), lambda samples: samples.astype(np.int8)),
        ("int16", (), lambda samples: samples * 257 - 32768),
    ],
)
def test_an_image_is_averaged_down_repeated_up_and_quantised(kind, options, rule, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (12, 4, 3), np.uint8)
    through_infer(copier((1, 4, 8, 3), kind), png(pixels), tmp_path, *options).checked()
    samples = pixels.reshape(4, 3, 4, 3).mean(axis=1).round().astype(int).repeat(2, axis=1)
    assert np.fromfile(tmp_path / "out", kind).tolist() == rule(samples).ravel().tolist()


def test_colour_becomes_grey_for_a_tensor_of_one_channel(tmp_path):
    pixels = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]]], np.uint8)
    through_infer(copier((1, 1, 4, 1), "uint8"), png(pixels), tmp_path).checked()
    assert list((tmp_path / "out").read_bytes()) == [76, 149, 28, 255]


def test_a_bad_image_is_refused(tmp_path):
    pixels = np.zeros((4, 4, 3), np.uint8)
    for image, cause in [
        (png(pixels, size=(10000, 10000)), "has 10000 x 10000 pixels"),
        (png(pixels, size=(2**24, 2**24)), "not a BMP, PNG or JPEG image of at most"),
        (png(pixels)[:-20], "cut short or corrupt"),
        (data("grace_hopper.bmp").read_bytes()[:-100], "cut short or corrupt"),
        (bytes(96), "not a BMP, PNG or JPEG"),
    ]:
        run = through_infer(copier((1, 4, 8, 3)), image, tmp_path)
        assert (run.status, cause in run.stderr) == (1, True), run.stderr
        assert not (tmp_path / "out").exists()

"""The device check, on tiny kernels that each break one rule."""

import pytest

from checks.devices.__main__ import main
from checks.devices.audit import audit
from checks.devices.chips import CHIPS, ET, HEXAGON

on_each_chip = pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.name)


@pytest.fixture
def check(tmp_path):
    def run(chip, *sources):
        folder = tmp_path / "with space" / "kernels" / "ops"
        folder.mkdir(parents=True, exist_ok=True)
        for number, source in enumerate(sources):
            (folder / f"kernel{number}.cpp").write_text(source)
        return audit(chip, folder.parents[1])

    return run


def with_frame(signature, size, call=""):
    return f"""[[gnu::noinline]] {signature}(int i) {{
        volatile char bytes[{size}]; bytes[i] = 1; {call}; bytes[0] = bytes[i]; }}\n"""


@on_each_chip
def test_a_kernel_may_use_its_team_memcpy_and_integer_division(check, chip):
    source = """
        #include <stddef.h>
        #include <stdint.h>
        namespace npu::kernels {
        struct Team { void barrier(); uint32_t size() const; };
        int64_t run(Team& team, char* to, const char* from, size_t size, int64_t n) {
          __builtin_memcpy(to, from, size);
          team.barrier();
          return n / team.size() + size % team.size();
        }
        }"""
    result = check(chip, source, "extern const int table[2]; const int table[2] = {1, 2};")
    assert result.problems == []
    assert result.stack > 0


@on_each_chip
@pytest.mark.parametrize(("spare", "fits"), [(200, True), (-100, False)])
def test_frames_add_up_along_calls_across_files_and_templates(check, chip, spare, fits):
    size = chip.stack_limit // 3 - spare
    result = check(
        chip,
        "void middle(int);\n" + with_frame("void outer", size, "middle(i)"),
        "template <int N> "
        + with_frame("static void inner", "N")
        + with_frame("void middle", size, f"inner<{size}>(i); inner<8>(i)"),
    )
    assert len(result.deepest) == 3
    assert result.deepest[0][0] == "outer(int)"
    assert 3 * size <= result.stack <= 3 * (size + 96)
    assert [("bytes of stack" in problem) for problem in result.problems] == [True] * (not fits)


@on_each_chip
def test_functions_called_one_after_another_share_their_stack(check, chip):
    result = check(
        chip,
        with_frame("void first", 3000)
        + with_frame("void second", 2900)
        + with_frame("void both", 8, "first(i); second(i)"),
    )
    assert result.problems == []
    assert [name for name, _ in result.deepest] == ["both(int)", "first(int)"]


@on_each_chip
def test_local_functions_of_one_name_in_two_files_are_kept_apart(check, chip):
    result = check(
        chip,
        with_frame("static void local", 3000) + with_frame("void small", 8, "local(i)"),
        with_frame("static void local", 8) + with_frame("void large", 2000, "local(i)"),
    )
    assert result.problems == []
    assert result.deepest[0][0] == "small(int)"


@on_each_chip
def test_a_constructor_is_followed_through_its_alias(check, chip):
    result = check(
        chip,
        "struct Tile { Tile(int); };\n" + with_frame("Tile::Tile", 2000),
        "struct Tile { Tile(int); };\n" + with_frame("void run", 2000, "Tile tile(i)"),
    )
    assert result.stack > 4000


def test_realigning_the_stack_for_a_vector_counts_on_hexagon(check):
    def stack(alignment):
        source = f"void run(int i) {{ alignas({alignment}) volatile char b[256]; b[i] = b[0]; }}"
        return check(HEXAGON, source).stack

    assert stack(128) >= stack(8) + 120


@on_each_chip
@pytest.mark.parametrize(
    ("sources", "problem"),
    [
        ([with_frame("void self", 8, "if (i) self(i - 1)")], "recursion"),
        (
            [with_frame("static void self", 8, "if (i) self(i - 1)") + "void f(int i) {self(i);}"],
            "recursion",
        ),
        (
            [
                "void pong(int);" + with_frame("void ping", 8, "pong(i)"),
                "void ping(int);" + with_frame("void pong", 8, "ping(i)"),
            ],
            "recursion",
        ),
        (["void f(int n) { ((volatile char*)__builtin_alloca(n))[n / 2] = 1; }"], "dynamic frame"),
        (["int f(int (*call)()) { return call() + 1; }"], "indirect call in f("),
        (["int f(int (*tail)()) { return tail(); }"], "indirect call in f("),
        (['extern "C" float expf(float); float f(float x) { return expf(x); }'], "symbol expf"),
        (["int* f() { return new int; }"], "undefined symbol operator new"),
        (["struct Team { void barrier(); }; void f(Team& t) { t.barrier(); }"], "Team::barrier"),
        (["double f(double x, double y) { return x / y; }"], "divdf3"),
        (["void f() { int unused; }"], "does not compile"),
        ([], "has no source"),
    ],
)
def test_what_a_device_cannot_run_is_reported(check, chip, sources, problem):
    (reported,) = check(chip, *sources).problems
    assert problem in reported


@on_each_chip
def test_a_dense_switch_is_not_taken_for_an_indirect_call(check, chip):
    cases = "".join(f"case {n}: out[{n * n}] = {n}; break;" for n in range(20))
    assert check(chip, f"void f(int op, int* out) {{ switch (op) {{ {cases} }} }}").problems == []


@pytest.mark.parametrize(
    ("source", "instruction"),
    [
        ("float f(float x, float y) { return x / y; }", "fdiv.s"),
        ('float f(float x) { asm("fsqrt.s %0, %0" : "+f"(x)); return x; }', "fsqrt.s"),
        ("float f(long x) { return x; }", "fcvt.s.l"),
        ("float f(unsigned long x) { return x; }", "fcvt.s.lu"),
        ("long f(float x) { return x; }", "fcvt.l.s"),
        ("unsigned long f(float x) { return x; }", "fcvt.lu.s"),
    ],
)
def test_an_instruction_that_traps_on_et_is_named(check, source, instruction):
    (reported,) = check(ET, source).problems
    assert f"trapping instruction {instruction} in f(" in reported


# Each is one packet, as llvm-mc encodes it for v73. The compiler refuses to write them for v66.
@pytest.mark.parametrize(
    ("word", "problem"),
    [
        pytest.param(0x1FE2E120, "vmpy(v1.sf", id="qfloat"),
        pytest.param(0x1F82E1C0, "vadd(v1.sf", id="IEEE"),
        pytest.param(0x1E05E120, "v0.w = v1.sf", id="float to int"),
        pytest.param(0x1E06E100, "vcvt", id="half to int"),
        pytest.param(0x1C82E170, "vcmp.gt", id="compare"),
        pytest.param(0xA600C020, "dmstart", id="DMA"),
        pytest.param(0xA6E0C013, "unknown instruction", id="HMX"),
    ],
)
def test_what_qemu_cannot_run_is_kept_out_of_hexagon(check, tmp_path, word, problem):
    own = tmp_path / "with space" / HEXAGON.own_folder
    own.mkdir(parents=True)
    (own / "hot.cpp").write_text(f'void f() {{ asm volatile(".long {word}"); }}')
    (reported,) = check(HEXAGON, "void g() {}").problems
    assert problem in reported


def test_an_instruction_of_a_recent_hexagon_is_decoded(check):
    assert check(HEXAGON, "int f(int x, int y, int z) { return x - y * z; }").problems == []


def test_32_bit_conversions_do_not_trap_on_et(check):
    assert check(ET, "int f(int x, float y) { return x * y; }").problems == []


def test_the_command_fails_if_one_chip_objects(tmp_path, capsys):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "divide.cpp").write_text("float f(float x) { return 1 / x; }")
    assert main(str(tmp_path)) == 1
    assert "ET: error: trapping instruction" in capsys.readouterr().out

"""How each chip's code is compiled, and what its disassembly means."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Frame:
    size: int  # Bytes.
    dynamic: bool


@dataclass(frozen=True)
class Chip:
    """The patterns are searched for in instructions as llvm-objdump prints them."""

    name: str
    # The chip's own kernels, under src/.
    own_folder: str
    compiler: tuple[str, ...]
    disassembler_options: tuple[str, ...]
    # Given an object file, the frame of each function by its mangled name.
    read_frames: Callable[[Path], Iterator[tuple[str, Frame]]]
    # Bytes of stack that an instruction takes beyond what the compiler reports.
    unreported_stack: Callable[[str], int]
    direct_call: str
    indirect_branch: str
    trapping: str
    # Whether its own kernels may have instructions that no disassembler knows.
    has_own_instructions: bool
    stack_limit: int  # Bytes.
    # What the chip's system supplies when it loads the code.
    imports: str | None
    # Routines that the compiler calls on its own, and that the target supplies.
    helpers: str


def _gcc_frames(object_file: Path) -> Iterator[tuple[str, Frame]]:
    # The figures are those of -fstack-usage, whose own file lacks the mangled names.
    node = r'title: "(?:[^"]*:)?([^":]+)" label: ".*\\n(\d+) bytes \(([a-z,]+)\)'
    for name, size, kind in re.findall(node, object_file.with_suffix(".ci").read_text()):
        yield name, Frame(int(size), dynamic=kind != "static")


def _clang_frames(object_file: Path) -> Iterator[tuple[str, Frame]]:
    report = object_file.with_suffix(".su")
    # Clang writes no file for a source without functions.
    for line in report.read_text().splitlines() if report.exists() else []:
        place, size, kind = line.split("\t")
        yield place.rpartition(":")[2], Frame(int(size), dynamic=kind != "static")


def _hexagon_unreported_stack(instruction: str) -> int:
    if "allocframe" in instruction:
        return 8  # It pushes the frame pointer and the return address.
    if alignment := re.search(r"r29 = and\(r29,#+-(0x[0-9a-f]+)\)", instruction):
        return int(alignment[1], 16) - 8  # The stack is always aligned to 8.
    return 0


ET = Chip(
    name="ET",
    own_folder="targets/et/device",
    compiler=(
        "riscv64-unknown-elf-g++",
        "-march=rv64imf",
        "-mabi=lp64",
        "-mcmodel=medany",
        "-mno-relax",
        "-fcallgraph-info=su",
        "-fno-tree-loop-distribute-patterns",
        "-DNPU_PLATFORM_HEADER=<targets/et/device/isa/platform.h>",
        "-DNPU_ISA=et",
        "-DNPU_LANES=1",
    ),
    disassembler_options=(),
    read_frames=_gcc_frames,
    unreported_stack=lambda _instruction: 0,
    direct_call=r"^(jal |jalr .*<)",
    # The disassembler names the target, in <>, of a jump that an auipc has just set up.
    indirect_branch=r"^(jalr|jr) [^<]*$",
    trapping=r"^(fdiv\.|fsqrt\.|fcvt\.lu?\.|fcvt\.s\.lu? |fence\.i)",
    has_own_instructions=True,
    stack_limit=4096 - 512,  # The rest is for the entry point, Team and helpers.
    imports=None,
    helpers=r"memcpy|memset",
)

HEXAGON = Chip(
    name="Hexagon",
    own_folder="targets/hexagon/device",
    # As src/targets/hexagon/device/CMakeLists.txt compiles the tested library.
    compiler=(
        "clang++-19",
        "--target=hexagon-unknown-none-elf",
        "-mv66",
        "-mhvx",
        "-mhvx-length=128b",
        "-G0",
        "-fPIC",
        "-fvisibility=hidden",
        "-fno-math-errno",
        "-mllvm=-spill-func-threshold=99",
        "-mllvm=-hexagon-vector-combine=false",
        "-DNPU_PLATFORM_HEADER=<targets/hexagon/device/hvx/platform.h>",
        "-DNPU_ISA=hexagon",
        "-DNPU_LANES=1",
    ),
    # So that it can name the instructions that the library must not have.
    disassembler_options=(
        "--mcpu=hexagonv73",
        "--mattr=+hvxv73,+hvx-length128b,+hvx-qfloat,+hvx-ieee-fp",
    ),
    read_frames=_clang_frames,
    unreported_stack=_hexagon_unreported_stack,
    direct_call=r"\bcall 0x",
    # A jump to r31, the link register, is a return.
    indirect_branch=r"\bcallrh? |\bjumprh?(:n?t)? r(?!31)",
    # QEMU runs no HVX floating point and no DMA, and gets the conversions from floats wrong.
    trapping=r"\.(qf16|qf32|hf|sf|bf)\b|\bdm(start|link|poll|wait|pause|resume)\b",
    has_own_instructions=False,  # HMX's are unknown to the disassembler.
    stack_limit=(32 - 4) * 1024,  # kStackBytes, less the system's functions.
    imports=r"(qurt|HAP|dspqueue|compute_resource)_\w+|memalign|free",
    helpers=r"memcpy|memset|__hexagon_u?(div|mod|divmod)[sd]i[34]|__hexagon_memcpy_\w+",
)

CHIPS = (ET, HEXAGON)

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
    # The chip's own kernels, under src/. They may have instructions that no disassembler knows.
    own_folder: str
    compiler: tuple[str, ...]
    disassembler_options: tuple[str, ...]
    # Given an object file, the frame of each function by its mangled name.
    read_frames: Callable[[Path], Iterator[tuple[str, Frame]]]
    # Bytes of stack that an instruction takes beyond what the compiler reports.
    unreported_stack: Callable[[str], int]
    direct_call: str
    indirect_branch: str
    trapping: str | None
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
    helpers=r"memcpy|memset",
)

HEXAGON = Chip(
    name="Hexagon",
    own_folder="targets/hexagon/device",
    compiler=(
        "clang++-19",
        "--target=hexagon-unknown-none-elf",
        "-mv73",
        "-mhvx",
        "-mhvx-length=128b",
        "-mno-hvx-qfloat",
        "-G0",
        # Saves registers in line: the shared routines for it belong to compiler-rt, which
        # Debian does not build for Hexagon.
        "-mllvm",
        "-spill-func-threshold=99",
        # With no HVX floating point, a vector op becomes 32 scalar ones. These two passes take
        # minutes over loops that long.
        "-mllvm",
        "-enable-pipeliner=false",
        "-mllvm",
        "-hexagon-insert=false",
        "-DNPU_PLATFORM_HEADER=<kernels/math/soft_platform.h>",
        "-DNPU_ISA=hexagon",
        "-DNPU_LANES=32",
    ),
    # Left to itself, it decodes only the instructions of an older Hexagon.
    disassembler_options=("--mcpu=hexagonv73", "--mattr=+hvxv73,+hvx-length128b"),
    read_frames=_clang_frames,
    unreported_stack=_hexagon_unreported_stack,
    direct_call=r"\bcall 0x",
    # A jump to r31, the link register, is a return.
    indirect_branch=r"\bcallrh? |\bjumprh?(:n?t)? r(?!31)",
    trapping=None,
    helpers=r"memcpy|memset|__hexagon_u?(div|mod|divmod)[sd]i[34]|__hexagon_memcpy_\w+",
)

CHIPS = (ET, HEXAGON)

"""Compiles one source for a chip, and reads the object file back as functions and symbols."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from checks.devices.chips import Chip, Frame

_FLAGS = (
    "-std=c++20",
    "-O2",
    "-ffreestanding",
    "-nostdlib",
    "-fno-exceptions",
    "-fno-rtti",
    "-Wall",
    "-Wextra",
    "-Werror",
    # With no tables, every indirect jump is a call that we cannot follow.
    "-fno-jump-tables",
    # With one section a function, every call to another function has a relocation.
    "-ffunction-sections",
    "-fstack-usage",
)

_SYMBOL = re.compile(r"[0-9a-f]+ (?P<flags>.{7}) (?P<section>\S+)\t[0-9a-f]+ .*?(?P<name>\S+)$")
_SECTION = re.compile(r"Disassembly of section (\S+):")
_RELOCATION = re.compile(r"\s+([0-9a-f]+):\s+R_\w+\s+([^\s+-]+)\S*")
_INSTRUCTION = re.compile(r"\s+([0-9a-f]+):\s+(\S.*)")
_ENCODED_INSTRUCTION = re.compile(r"\s+[0-9a-f]+:\s+(\w\w\s+){4}(?P<word>[0-9a-f]{8})(?P<text>.*)")


class CompileError(Exception):
    """Holds the compiler's messages."""


@dataclass(eq=False)
class Function:
    name: str  # Mangled.
    frame: Frame | None = None
    # By offset in the function.
    instructions: dict[int, str] = field(default_factory=dict)
    relocations: dict[int, str] = field(default_factory=dict)


@dataclass
class ObjectFile:
    functions: list[Function] = field(default_factory=list)
    # By every name that a relocation can use: their symbols, aliases and sections.
    local: dict[str, Function] = field(default_factory=dict)
    exported: dict[str, Function] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    undefined: set[str] = field(default_factory=set)


def compile_source(chip: Chip, source: Path, include_folder: Path, output: Path) -> ObjectFile:
    result = subprocess.run(
        [*chip.compiler, *_FLAGS, f"-I{include_folder}", "-c", source, "-o", output],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise CompileError(f"{source} does not compile:\n{result.stderr}")
    unit = ObjectFile()
    _read_symbols(unit, output, dict(chip.read_frames(output)))
    _read_code(unit, output, chip)
    return unit


def read_library(chip: Chip, path: Path) -> tuple[list[str], list[str]]:
    """Its instructions, and the symbols that it leaves undefined."""
    lines = _objdump(path, "--disassemble", *chip.disassembler_options)
    code = filter(None, map(_ENCODED_INSTRUCTION.match, lines))
    symbols = filter(None, map(_SYMBOL.match, _objdump(path, "--syms")))
    return (
        # The linker pads with zeros.
        [" ".join(match["text"].split()) for match in code if int(match["word"], 16) != 0],
        [match["name"] for match in symbols if match["section"] == "*UND*"],
    )


def demangle(text: str) -> str:
    return subprocess.check_output(["llvm-cxxfilt-19"], input=text, text=True).removesuffix("\n")


def _objdump(path: Path, *options: str) -> list[str]:
    return subprocess.check_output(["llvm-objdump-19", *options, path], text=True).splitlines()


def _read_symbols(unit: ObjectFile, path: Path, frames: dict[str, Frame]) -> None:
    for match in filter(None, map(_SYMBOL.match, _objdump(path, "--syms"))):
        flags, section, name = match.group("flags", "section", "name")
        if section == "*UND*":
            unit.undefined.add(name)
            continue
        is_local = flags.startswith("l")
        if not is_local:
            unit.defined.add(name)
        if flags.endswith("F"):
            if section not in unit.local:
                unit.local[section] = Function(name)
                unit.functions.append(unit.local[section])
            function = unit.local[section]
            function.frame = frames.get(name, function.frame)
            (unit.local if is_local else unit.exported)[name] = function


def _read_code(unit: ObjectFile, path: Path, chip: Chip) -> None:
    function = None
    options = ("--disassemble", "--reloc", "--no-show-raw-insn", *chip.disassembler_options)
    for line in _objdump(path, *options):
        if match := _SECTION.match(line):
            function = unit.local[match[1]]
        elif function:
            # A relocation has a line of its own on RISC-V, and shares its instruction's on Hexagon.
            for offset, name in _RELOCATION.findall(line):
                function.relocations[int(offset, 16)] = name
            if match := _INSTRUCTION.match(_RELOCATION.sub("", line)):
                function.instructions[int(match[1], 16)] = " ".join(match[2].split())

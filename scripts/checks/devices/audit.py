"""Judges a chip's compiled kernels: their stack, their instructions and what they link to."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from checks.devices.chips import Chip
from checks.devices.objects import (
    CompileError,
    Function,
    ObjectFile,
    compile_source,
    demangle,
    read_library,
)

_TEAM_MEMBER = r"_ZNK?3npu7kernels4Team\w+"

CallGraph = dict[Function, list[Function]]


@dataclass(frozen=True)
class Audit:
    problems: list[str]
    # The deepest call chain, outermost first, as each function and its bytes of stack.
    deepest: list[tuple[str, int]]

    @property
    def stack(self) -> int:
        return sum(size for _, size in self.deepest)


def audit(chip: Chip, source_folder: Path) -> Audit:
    """Takes every .cpp under kernels/ and in the chip's own folder as one device program."""
    kernels = (source_folder / "kernels").rglob("*.cpp")
    sources = sorted(source for source in kernels if source.parent.name != "host_only")
    if not sources:
        return Audit([f"{source_folder / 'kernels'} has no source"], [])
    own_sources = sorted((source_folder / chip.own_folder).rglob("*.cpp"))
    try:
        units = _compile_all(chip, sources + own_sources, source_folder)
    except CompileError as error:
        return Audit([str(error)], [])

    calls = _call_graph(chip, units)
    problems = [*_link_problems(chip, units)]
    for function in calls:
        allows_unknown = chip.has_own_instructions and bool(own_sources)
        problems += _function_problems(chip, function, allows_unknown)
    try:
        deepest = _deepest_chain(chip, calls)
    except CycleError as error:
        deepest = []
        problems.append("recursion: " + " <- ".join(function.name for function in error.args[1]))
    if (stack := sum(size for _, size in deepest)) > chip.stack_limit:
        problems.append(
            f"the deepest call chain takes {stack} bytes of stack, over {chip.stack_limit}"
        )
    return Audit(
        [demangle(problem) for problem in dict.fromkeys(problems)],
        [(demangle(name), size) for name, size in deepest],
    )


def audit_library(chip: Chip, path: Path) -> list[str]:
    """The problems of a linked library: the very file that a chip would load."""
    instructions, undefined = read_library(chip, path)
    problems = [f"undefined symbol {name}" for name in undefined if not _is_import(chip, name)]
    problems += [] if instructions else ["no instructions"]
    for instruction in instructions:
        if re.search(chip.trapping, instruction) or "<unknown>" in instruction:
            problems.append(f"trapping or unknown instruction {_name_of(instruction)}")
    return list(dict.fromkeys(problems))


def _is_import(chip: Chip, name: str) -> bool:
    return chip.imports is not None and re.fullmatch(chip.imports, name) is not None


def _name_of(instruction: str) -> str:
    """RISC-V's instructions start with a name, and Hexagon's are formulas."""
    return instruction.strip("{} ") if re.search("[={}]", instruction) else instruction.split()[0]


def _compile_all(chip: Chip, sources: Sequence[Path], source_folder: Path) -> list[ObjectFile]:
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        jobs = [
            pool.submit(compile_source, chip, source, source_folder, Path(folder, f"{number}.o"))
            for number, source in enumerate(sources)
        ]
        return [job.result() for job in jobs]


def _link_problems(chip: Chip, units: Sequence[ObjectFile]) -> Iterator[str]:
    defined = {name for unit in units for name in unit.defined}
    for name in sorted({name for unit in units for name in unit.undefined} - defined):
        if not re.fullmatch(f"{_TEAM_MEMBER}|{chip.helpers}|_GLOBAL_OFFSET_TABLE_", name) and (
            not _is_import(chip, name)
        ):
            users = (f.name for u in units for f in u.functions if name in f.relocations.values())
            yield f"undefined symbol {name} in {next(users, 'data')}"


def _function_problems(chip: Chip, function: Function, allows_unknown: bool) -> Iterator[str]:
    if function.frame is None:
        yield f"the compiler reported no frame for {function.name}"
    elif function.frame.dynamic:
        yield f"dynamic frame in {function.name}"
    for instruction in function.instructions.values():
        if re.search(chip.indirect_branch, instruction):
            yield f"indirect call in {function.name}"
        elif re.search(chip.trapping, instruction):
            yield f"trapping instruction {_name_of(instruction)} in {function.name}"
        elif "<unknown>" in instruction and not allows_unknown:
            yield f"unknown instruction in {function.name}"


def _call_graph(chip: Chip, units: Sequence[ObjectFile]) -> CallGraph:
    """Errs on the safe side: a tail call, or taking a function's address, counts as a call."""
    # The linker may keep any one copy of an inline function.
    exported: dict[str, list[Function]] = defaultdict(list)
    for unit in units:
        for name, function in unit.exported.items():
            exported[name].append(function)

    calls: CallGraph = {}
    for unit in units:
        for function in unit.functions:
            calls[function] = [function] if _calls_within_section(chip, function) else []
            for name in function.relocations.values():
                calls[function] += [unit.local[name]] if name in unit.local else exported[name]
    return calls


def _calls_within_section(chip: Chip, function: Function) -> bool:
    """The assembler resolves a local function's call to itself, and leaves no relocation."""
    for offset, instruction in function.instructions.items():
        # On RISC-V the relocation is on the auipc, 4 bytes before the jalr.
        relocated_at = offset - 4 if instruction.startswith("jalr") else offset
        if re.search(chip.direct_call, instruction) and relocated_at not in function.relocations:
            return True
    return False


def _deepest_chain(chip: Chip, calls: CallGraph) -> list[tuple[str, int]]:
    def depth(chain: list[tuple[str, int]]) -> int:
        return sum(size for _, size in chain)

    chains: dict[Function, list[tuple[str, int]]] = {}
    for function in TopologicalSorter(calls).static_order():
        size = function.frame.size if function.frame else 0
        size += sum(map(chip.unreported_stack, function.instructions.values()))
        below = max((chains[callee] for callee in calls[function]), key=depth, default=[])
        chains[function] = [(function.name, size), *below]
    return max(chains.values(), key=depth, default=[])

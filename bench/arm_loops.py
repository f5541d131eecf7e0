"""Prints llvm-mca's cycles for 1,024 multiply-adds in the inner loops of Arm GEMM: ours and ggml's.

Ours are read from the build of the preset arm64. ggml's are compiled by GCC and by Clang, and the
faster counts, as does the faster of its kernels that the core can run. The exit status is 1 if any
of our loops takes more cycles than that.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hosts import prepared

ITERATIONS = 200
FEATURES = {"dotprod": "+dotprod", "i8mm": "+dotprod+i8mm", "sve": "+dotprod+i8mm+sve"}
COMPILERS = (("aarch64-linux-gnu-g++",), ("clang++-19", "--target=aarch64-linux-gnu"))

# LLVM 19's models of Arm's own cores, with the kinds of ggml's kernels that each runs. The first
# is also ours. The N1 is a Cortex-A76, and the N2 an A710. ggml's SVE kernels need 256 bits.
CORES = {
    "cortex-a55": ("dotprod",),
    "neoverse-n1": ("dotprod",),
    "cortex-a510": ("i8mm", "dotprod"),
    "neoverse-n2": ("i8mm", "dotprod"),
    "neoverse-v1": ("i8mm", "dotprod", "sve"),
    "neoverse-v2": ("i8mm", "dotprod"),
}

# Both types are expanded to the same form, so one kernel serves them.
OURS = "multiply_grid<1u, false, false>"
THEIRS = {
    "Q4_0": {"dotprod": "q4_0_4x4", "i8mm": "q4_0_4x8", "sve": "q4_0_8x8"},
    "Q8_0": {"dotprod": "q8_0_4x4", "i8mm": "q8_0_4x8", "sve": "q8_0_4x8"},
}

_BRANCH = re.compile(r"(?:b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+) <.*>$")


@dataclass(frozen=True)
class Loop:
    instructions: tuple[str, ...]

    @property
    def multiply_adds(self) -> int:
        a_vector = {"sdot": 16, "smmla": 32}
        return sum(
            a_vector.get(name, 0) * (2 if first.startswith("z") else 1)
            for name, first, *_ in (f"{line} -".split() for line in self.instructions)
        )

    def cycles(self, core: str) -> float:
        """For 1,024 multiply-adds, with everything in the first-level cache."""
        options = [f"-mcpu={core}", f"-iterations={ITERATIONS}", "-mtriple=aarch64", "-noalias"]
        source = "\n".join(["again:", *self.instructions])
        report = subprocess.check_output(["llvm-mca-19", *options], input=source, text=True)
        total = int(re.findall(r"Total Cycles:\s+(\d+)", report)[0])
        return 1024 * total / ITERATIONS / self.multiply_adds


def inner_loops(listing: str, function: str) -> list[Loop]:
    """Those of a function of objdump's listing that multiply bytes, and hold no other loop."""
    body = next(part for part in listing.split("\n\n") if function in part.partition("\n")[0])
    code = {int(at, 16): text for at, text in re.findall(r"(?m)^\s*([0-9a-f]+):\s+(.*)$", body)}
    targets = {at: int(found[1], 16) for at, text in code.items() if (found := _BRANCH.match(text))}
    loops = [
        Loop(tuple(re.sub(r"0x\w+ <.*>$", "again", code[at]) for at in range(start, end + 4, 4)))
        for end, start in targets.items()
        if start in code and start < end and not any(start <= at < end for at in targets)
    ]
    if not (found_loops := [loop for loop in loops if loop.multiply_adds]):
        raise ValueError(f"{function} has no inner loop that multiplies bytes")
    return found_loops


def disassemble(path: Path) -> str:
    options = ["--disassemble", "--demangle", "--no-show-raw-insn", "--mattr=+all"]
    return subprocess.check_output(["llvm-objdump-19", *options, path], text=True)


def compile_ggml(compiler: Sequence[str], kind: str) -> str:
    """Its listing, with the options of ggml's own release build."""
    ggml = prepared.source("llama") / "ggml"
    options = ["-std=gnu++17", "-O3", "-DNDEBUG", "-fPIC", f"-march=armv8.2-a{FEATURES[kind]}"]
    options += [f"-I{ggml / folder}" for folder in ("include", "src", "src/ggml-cpu")]
    with tempfile.NamedTemporaryFile(suffix=".o") as output:
        source = ggml / "src/ggml-cpu/arch/arm/repack.cpp"
        subprocess.run([*compiler, *options, "-w", "-c", source, "-o", output.name], check=True)
        return disassemble(Path(output.name))


def our_loop(build: Path, kind: str) -> Loop:
    (path,) = build.glob(f"src/targets/host/CMakeFiles/npu-host-{kind}.dir/**/grid.cpp.o")
    (loop,) = inner_loops(disassemble(path), OURS)
    return loop


def main(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser(prog="bench/arm/loops", description=__doc__).parse_args(arguments)
    listings = {kind: [compile_ggml(each, kind) for each in COMPILERS] for kind in FEATURES}
    print("| model | our kernel | ours | " + " | ".join(f"ggml's {name}" for name in THEIRS) + " |")
    print("|---" * (3 + len(THEIRS)) + "|")
    slower = []
    for core, kinds in CORES.items():
        ours = our_loop(prepared.ROOT / "build" / "arm64", kinds[0]).cycles(core)
        cells = [core, kinds[0], f"{ours:.1f}"]
        for name, kernels in THEIRS.items():
            theirs = min(
                loop.cycles(core)
                for kind in kinds
                for listing in listings[kind]
                for loop in inner_loops(listing, f"<ggml_gemm_{kernels[kind]}_q8_0>")
            )
            cells.append(f"{theirs:.1f}")
            if ours > theirs:
                slower.append(f"{name} on {core}")
        print("| " + " | ".join(cells) + " |", flush=True)
    if slower:
        print(f"Ours is slower: {', '.join(slower)}", file=sys.stderr)
    return 1 if slower else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Boots Debian's arm64 kernel under QEMU, with our model as its NPU, and runs commands there."""

import lzma
import os
import re
import select
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hosts import prepared

HERE = Path(__file__).parent
ARM_PROGRAMS = prepared.ROOT / "build" / "guest" / "bin"
BRIDGE = prepared.RELEASE_BUILD / "bin" / "ethosu-bridge"

_RAM_BYTES = 1 << 30
_MACHINE = (
    *("qemu-system-aarch64", "-nodefaults", "-display", "none", "-no-reboot", "-accel", "tcg"),
    *("-machine", "virt,gic-version=2", "-cpu", "cortex-a53", "-m", f"{_RAM_BYTES}B"),
)
_SILENCE_SECONDS = 180  # Only a guest that has hung says nothing for this long.


class Guest:
    def __init__(self, qemu, bridge_log):
        self._qemu, self._bridge_log = qemu, bridge_log
        self._answer()

    def run(self, command):
        """The output of a shell's command, which must succeed."""
        self._qemu.stdin.write(f"{command}\n".encode())
        self._qemu.stdin.flush()
        return self._answer()

    def read(self, path):
        return bytes.fromhex(self.run(f"xxd -p {path}"))

    def jobs(self):
        """What became of each job that the model has started since the last call."""
        return self._bridge_log.read().splitlines()

    def _answer(self):
        console, text = self._qemu.stdout.fileno(), ""
        while not (end := re.search(r"\[status (\d+)\]\n", text)):
            is_ready = select.select([console], [], [], _SILENCE_SECONDS)[0]
            more = os.read(console, 1 << 16) if is_ready else b""
            assert more, f"the guest has stopped:\n{text}"
            text += more.decode(errors="replace")
        assert end[1] == "0", text
        return text[: end.start()]


@contextmanager
def booted(chip, packages, files, folder):
    """`packages` is what `fetch` unpacked. `files` maps names in the guest's root to bytes."""
    (kernel,) = packages.glob("lib/modules/*/vmlinuz*")
    arguments = [*_MACHINE, "-S", "-kernel", kernel, "-serial", "stdio"]
    arguments += ["-dtb", _device_tree(folder)]
    arguments += ["-initrd", _root_archive(packages, kernel.parent, files, folder)]
    arguments += ["-append", "console=ttyAMA0 quiet panic=-1 cma=256M"]

    with ExitStack() as stack:
        memory = stack.enter_context(os.fdopen(os.memfd_create("guest"), "wb"))
        memory.truncate(_RAM_BYTES)
        qtest, monitor = socket.socketpair(), socket.socketpair()
        ours, theirs = (
            [end.fileno() for end in (memory, qtest[side], monitor[side])] for side in (0, 1)
        )
        backend = f"id=ram,share=on,size={_RAM_BYTES},mem-path=/dev/fd/{theirs[0]}"
        arguments += ["-object", f"memory-backend-file,{backend}", "-machine", "memory-backend=ram"]
        arguments += ["-chardev", f"socket,id=qtest,fd={theirs[1]}"]
        arguments += ["-object", "qtest,id=test,chardev=qtest,log=none"]
        arguments += ["-chardev", f"socket,id=monitor,fd={theirs[2]}", "-mon", "monitor"]

        def start(command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        log = folder / "bridge.log"
        start(
            [BRIDGE, chip, *map(str, ours)],
            pass_fds=ours,
            stdout=stack.enter_context(log.open("w")),
        )
        qemu = start(arguments, pass_fds=theirs, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for end in (*qtest, *monitor):
            end.close()
        yield Guest(qemu, stack.enter_context(log.open()))


def _device_tree(folder):
    plain, tree = folder / "virt.dtb", folder / "guest.dtb"
    subprocess.run([*_MACHINE, "-machine", f"dumpdtb={plain}"], check=True, capture_output=True)
    source = subprocess.check_output(["dtc", "-q", "-I", "dtb", "-O", "dts", plain])
    source += (HERE / "npu.dtsi").read_bytes()
    subprocess.run(["dtc", "-q", "-I", "dts", "-O", "dtb", "-o", tree], input=source, check=True)
    return tree


def _root_archive(packages, modules, files, folder):
    root = folder / "root"
    shutil.copytree(ARM_PROGRAMS, root / "bin")
    shutil.copy(next(packages.glob("**/bin/busybox")), root / "bin")
    shutil.copy(HERE / "init", root)
    for name, content in files.items():
        (root / name).write_bytes(content)

    # A line of modules.dep names a module and those it needs, which load from last to first.
    (line,) = re.findall(r".*/ethosu\.ko\.xz:.*", (modules / "modules.dep").read_text())
    (root / "modules").mkdir()
    for turn, name in enumerate(reversed(line.replace(":", "").split())):
        module = lzma.decompress((modules / name).read_bytes())
        (root / "modules" / f"{turn}-{Path(name).stem}").write_bytes(module)

    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    archive = folder / "root.cpio"
    command = ["cpio", "--quiet", "--create", "--format=newc", f"--file={archive}"]
    subprocess.run(command, input=names, text=True, cwd=root, check=True)
    return archive

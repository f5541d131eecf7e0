"""The `npuctl` on the PATH. It becomes the real one, which has the plugin beside it."""

import os
import signal
import sys

from ggml_npu import NPUCTL


def main() -> None:
    # Python ignores these, and npuctl and the programs that it runs would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(NPUCTL, [str(NPUCTL), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"ggml-npu: cannot start {NPUCTL}: {error.strerror}; install ggml-npu again")


if __name__ == "__main__":
    main()

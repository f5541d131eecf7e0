"""npuctl's man page, from the commands and the settings that npuctl declares."""

import json
from typing import Any

from hosts.launch import launch
from hosts.prepared import RELEASE_BUILD

_PAGE = r""".\" Written by scripts/docs.
.TH NPUCTL 1 "" "ggml-npu {version}" "User Commands"
.nh
.ad l
.SH NAME
npuctl \- list, test and use the devices of ggml-npu
.SH SYNOPSIS
.B npuctl
.I COMMAND
.RI [ ARGUMENT ...]
.br
.B npuctl
.RI [ COMMAND ]
.B \-\-help
.br
.B npuctl \-\-version
.SH DESCRIPTION
ggml-npu is a plugin that unmodified llama.cpp and whisper.cpp load.
It runs their models on the CPU, on an NPU, or on a simulator of one.
.B npuctl
sees the same devices and reads the same settings as the plugin.
.SH COMMANDS
{commands}.SH ENVIRONMENT
.TP
.B GGML_BACKEND_PATH
The plugin's file, for a host that is started without
.BR npuctl .
{settings}.SH EXIT STATUS
0 for success, 1 for a failure or a bad setting, and 2 for a bad command line.
.B npuctl run
ends with the status of its program.
.SH FILES
.I PREFIX
is the folder that holds
.IR bin/npuctl .
.TP
.I PREFIX/lib/libggml\-npu.so
The plugin.
.TP
.I PREFIX/share/doc/ggml\-npu
The manual.
.SH EXAMPLES
.EX
npuctl devices
npuctl selftest ET0@sim
npuctl run \-\- llama\-cli \-m model.gguf
.EE
"""


def _ask(*arguments: str) -> str:
    return launch([RELEASE_BUILD / "bin" / "npuctl", *arguments], None).checked().stdout


def _escaped(text: str) -> str:
    for sign, name in {"\\": r"\e", "-": r"\-", "'": r"\(aq", "~": r"\(ti", '"': r"\(dq"}.items():
        text = text.replace(sign, name)
    return rf"\&{text}" if text.startswith(".") else text


def _sentence(text: str) -> str:
    return _escaped(text.removesuffix(".") + ".")


def _spelling(parameter: dict[str, str]) -> str:
    name = _escaped(parameter["name"])
    if not parameter["name"].startswith("-"):
        return rf"\fI{name}\fR"
    value = _escaped(parameter["value_name"])
    return rf"\fB{name}\fR" + (rf"\ \fI{value}\fR" if value else "")


def _command(command: dict[str, Any]) -> str:
    forms = {"positional": "{}", "repeated": "[{}]...", "remaining": r"[\-\-] {}..."}
    parameters = sorted(command["parameters"], key=lambda each: each["kind"] == "remaining")
    usage = [forms.get(each["kind"], "[{}]").format(_spelling(each)) for each in parameters]
    lines = [
        f".SS {command['name']}",
        " ".join([rf"\fBnpuctl {command['name']}\fR", *usage]),
        ".PP",
        _sentence(command["summary"]),
    ]
    for parameter in parameters:
        lines += [".TP", _spelling(parameter), _sentence(parameter["help"])]
    return "\n".join(lines) + "\n"


def _setting(setting: dict[str, str]) -> str:
    meaning, values, default = (_sentence(setting[key]) for key in ("meaning", "values", "default"))
    return f".TP\n.B {setting['name']}\n{meaning}\nValues: {values}\nDefault: {default}\n"


def page(_: str) -> str:
    return _PAGE.format(
        version=_ask("--version").strip(),
        commands="".join(map(_command, json.loads(_ask("__describe"))["commands"])),
        settings="".join(map(_setting, json.loads(_ask("settings", "--json"))["settings"])),
    )

"""The command that the manual's table of Hexagon's packets comes from."""

import re
import subprocess

from hosts.prepared import ROOT


def types_in(table):
    rows = re.findall(r"^\| (\w+) \| \d[\d,]* \| \d[\d,]* \|$", table, re.MULTILINE)
    return [name.upper() for name in rows]


def test_the_products_table_has_the_types_of_the_manuals():
    command = [ROOT / "bench" / "hexagon" / "packets", "--only", "products"]
    printed = types_in(subprocess.check_output(command, text=True))
    assert "Q4_0" in printed
    assert printed == types_in((ROOT / "docs" / "hexagon-kernels.md").read_text(encoding="utf-8"))

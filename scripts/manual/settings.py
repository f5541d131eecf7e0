"""The settings' reference, from the table that the plugin parses them with."""

import json

from hosts.launch import launch
from hosts.prepared import RELEASE_BUILD
from manual.pages import table, with_block


def page(text: str) -> str:
    run = launch([RELEASE_BUILD / "bin" / "npuctl", "settings", "--json"], None).checked()
    rows = (
        (f"`{setting['name']}`", setting["values"], setting["default"], setting["meaning"])
        for setting in json.loads(run.stdout)["settings"]
    )
    return with_block(text, "settings", table(("setting", "values", "default", "meaning"), rows))

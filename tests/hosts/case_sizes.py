"""How much work a case of test-backend-ops is, as far as its printed parameters tell."""

import re
from math import prod

# A product or attention counts multiply-adds, and any other op the elements of its largest tensor.
MOST_MULTIPLY_ADDS = 2**31
MOST_ELEMENTS = 2**24


def is_too_large_to_simulate(parameters):
    sizes = {
        name: prod(int(number) for number in value.strip("[]").split(","))
        for name, value in re.findall(r"(\w+)=(\d+\b|\[[\d,]+\])", parameters)
    }

    def product(*names):
        return prod(sizes.get(name, 1) for name in names)

    if "hsk" in sizes:
        heads = sizes["hsk"] + sizes.get("hsv", 0)
        return heads * product("nh", "nr23", "kv", "nb") > MOST_MULTIPLY_ADDS
    if {"m", "n", "k"} <= sizes.keys():
        return product("m", "n", "k", "bs", "nr", "n_used", "o") > MOST_MULTIPLY_ADDS
    return max(sizes.values(), default=0) * product("nr") > MOST_ELEMENTS

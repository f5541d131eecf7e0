"""How much work a case of test-backend-ops is, as far as its printed parameters tell."""

import re
from math import prod

# Products and attention count multiply-adds, which cost far more in the scalar kernels: those of
# the recurrences, the indexer, CONV_3D, and attention through row indices. Any other op counts the
# elements of its largest tensor. Each limit is tens of seconds of simulation.
MOST_MULTIPLY_ADDS = 2**31
MOST_IN_SCALAR_CODE = 2**27
MOST_ELEMENTS = 2**24


def is_too_large_to_simulate(parameters):
    sizes = {
        name: prod(int(number) for number in value.strip("[]").split(","))
        for name, value in re.findall(r"(\w+)=(\d+\b|\[[\d,]+\])", parameters)
    }

    def product(*names):
        return prod(sizes.get(name, 1) for name in names)

    if {"hsk", "nm"} <= sizes.keys():
        return product("hsk", "nh", "kv", "nb", "ns") > MOST_IN_SCALAR_CODE
    if "KD" in sizes:
        return product("N", "IC", "ID", "IH", "IW", "OC", "KD", "KH", "KW") > MOST_IN_SCALAR_CODE
    if "hsk" in sizes:
        heads = sizes["hsk"] + sizes.get("hsv", 0)
        return heads * product("nh", "nr23", "kv", "nb") > MOST_MULTIPLY_ADDS
    if "n_cells" in sizes:
        return 2 * product("hs", "nh", "gqa", "kv", "nb", "n_slices") > MOST_IN_SCALAR_CODE
    if "n_seq_tokens" in sizes:
        state = product("d_state", "head_dim", "n_head", "head_size", "head_size", "head_count")
        return state * product("v_repeat", "n_seq_tokens", "n_seqs") > MOST_IN_SCALAR_CODE
    if {"m", "n", "k"} <= sizes.keys():
        return product("m", "n", "k", "bs", "nr", "n_used", "o") > MOST_MULTIPLY_ADDS
    return max(sizes.values(), default=0) * product("nr") > MOST_ELEMENTS

"""How much work a case of test-backend-ops is, as far as its printed parameters tell."""

import re
from dataclasses import dataclass, replace
from math import ceil, inf, prod

QUANTISED_CACHE = r"type_[KV]=i?q"


@dataclass(frozen=True)
class Limits:
    """Each is seconds of simulation, which thousands of cases share.

    Products and attention count multiply-adds, which cost far more in the scalar kernels: those of
    the recurrences, the indexer, CONV_3D, and attention through row indices. Any other op counts
    the elements of its largest tensor.
    """

    in_products: int
    in_attention: int
    in_convolutions: int
    in_scalar_code: int
    elements: int
    in_tables: float = inf  # Elements, of GET_ROWS.
    in_quantised_caches: float = inf  # Elements that attention decodes, anew for each 8 queries.


ET = Limits(
    in_products=2**31,
    in_attention=2**31,
    in_convolutions=2**34,
    in_scalar_code=2**27,
    elements=2**24,
)
HEXAGON = Limits(
    in_products=2**30,
    in_attention=2**29,
    in_convolutions=2**31,
    in_scalar_code=2**27,
    elements=2**24,
)
TENSTORRENT = replace(ET, in_attention=2**28, in_tables=2**24, in_quantised_caches=2**19)


def is_too_large_to_simulate(parameters, most):
    sizes = {
        name: prod(int(number) for number in value.strip("[]").split(","))
        for name, value in re.findall(r"(\w+)=(\d+\b|\[[\d,]+\])", parameters)
    }

    def product(*names):
        return prod(sizes.get(name, 1) for name in names)

    if {"hsk", "nm"} <= sizes.keys():
        return product("hsk", "nh", "kv", "nb", "ns") > most.in_scalar_code
    if "be1" in sizes and product("n", "m", "be1", "be2") > most.in_tables:
        return True
    if "KD" in sizes:
        return product("N", "IC", "ID", "IH", "IW", "OC", "KD", "KH", "KW") > most.in_scalar_code
    if "stride0" in sizes:
        channels = int(re.search(r"ne_kernel=\[\d+,\d+,(\d+)", parameters)[1])
        if product("ne_input", "ne_kernel") // channels > most.in_convolutions:
            return True
    if "hsk" in sizes:
        heads = sizes["hsk"] + sizes.get("hsv", 0)
        cache = heads * product("nh", "nr23", "kv")
        decoded = cache * ceil(product("nb") / 8) if re.search(QUANTISED_CACHE, parameters) else 0
        return cache * product("nb") > most.in_attention or decoded > most.in_quantised_caches
    if "n_cells" in sizes:
        return 2 * product("hs", "nh", "gqa", "kv", "nb", "n_slices") > most.in_scalar_code
    if "n_seq_tokens" in sizes:
        state = product("d_state", "head_dim", "n_head", "head_size", "head_size", "head_count")
        return state * product("v_repeat", "n_seq_tokens", "n_seqs") > most.in_scalar_code
    if {"m", "n", "k"} <= sizes.keys():
        return product("m", "n", "k", "bs", "nr", "n_used", "o") > most.in_products
    return max(sizes.values(), default=0) * product("nr") > most.elements

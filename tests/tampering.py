"""Changes to stored JSON, as someone would make them who also renews the checksums."""

import copy

from hypothesis import strategies as st

_WORDS = ["os.system", "../x", "/", "", "0", "RCA", "Space", "__class__", "fit", "<U999999999", "V999999999", "ranking"]
_KINDS = ["estimator", "part", "custom", "array", "items", "sparse", "random_state", "tuple", "dict", "bytes", "float"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from([-1, 0, 2, 10**30, 0.5, float("inf")]) | st.sampled_from(_WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KINDS), inner, max_size=2),
    max_leaves=4,
)


def _entries(node):
    """Yield (container, key) for every entry, at any depth."""
    if isinstance(node, list):
        keys = range(min(len(node), 12))  # long lists of ids would crowd out the rest
    elif isinstance(node, dict):
        keys = node.keys()
    else:
        return
    for key in keys:
        yield node, key
        yield from _entries(node[key])


def tampered(document, data):
    """A copy with one entry replaced, removed, or swapped for another."""
    document = copy.deepcopy(document)
    entries = list(_entries(document))
    indices = st.integers(0, len(entries) - 1)
    node, key = entries[data.draw(indices)]
    other, its_key = entries[data.draw(indices)]
    match data.draw(st.sampled_from(["replace", "remove", "swap"])):
        case "replace":
            node[key] = data.draw(VALUES)
        case "remove":
            del node[key]
        case "swap":
            node[key] = copy.deepcopy(other[its_key])
    return document

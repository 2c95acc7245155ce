"""Giving directions to undirected links. A graph is a list of sets of neighbours, as bits."""

from collections.abc import Callable, Sequence

from cis.bitsets import is_subset, members, transpose


def orient(
    near: Sequence[int], fixed_in: Sequence[int], may_point: Callable[[int, int], bool] = lambda tail, head: True
) -> list[int] | None:
    """The parents in a DAG with these links and fixed arrows and no other unshielded collider, if there is one.

    Sinks are peeled off (Dor and Tarsi 1992), the last variable first, so that free edges tend to
    follow the order of the variables.
    """
    size = len(near)
    fixed_out, parents = transpose(fixed_in, size), [0] * size
    remaining = untried = (1 << size) - 1
    while untried:
        v = untried.bit_length() - 1
        untried ^= 1 << v
        left = near[v] & remaining
        if fixed_out[v] & remaining or not all(may_point(u, v) for u in members(left)):
            continue
        if all(is_subset(left, near[u] | 1 << u) for u in members(left & ~fixed_in[v])):
            parents[v], remaining, untried = left, remaining ^ 1 << v, untried | left
    return None if remaining else parents


def triangulate(near: Sequence[int]) -> list[int]:
    """The parents in a DAG with these links, no unshielded collider, and no added link that it could do without."""
    filled, remaining = list(near), (1 << len(near)) - 1

    def missing_links(among: int) -> int:
        return sum((among & ~filled[u]).bit_count() - 1 for u in members(among))

    fill = {v: missing_links(filled[v]) for v in members(remaining)}
    while fill:  # eliminate the variable that needs the fewest new links
        v = min(fill, key=fill.__getitem__)
        remaining ^= 1 << v
        clique = stale = filled[v] & remaining
        for u in members(clique) if fill.pop(v) else ():
            filled[u] |= clique ^ 1 << u
            stale |= filled[u] & remaining
        fill |= {u: missing_links(filled[u] & remaining) for u in members(stale)}

    is_minimal = False
    while not is_minimal:  # a chord can go if its ends' common neighbours are a clique (Rose, Tarjan and Lueker 1976)
        is_minimal = True
        chords = [(v, u) for v in range(len(near)) for u in members(filled[v] & ~near[v]) if u < v]
        for v, u in chords:
            if not missing_links(filled[v] & filled[u]):
                filled[v], filled[u], is_minimal = filled[v] ^ 1 << u, filled[u] ^ 1 << v, False
    parents = orient(filled, [0] * len(near))
    assert parents is not None
    return parents

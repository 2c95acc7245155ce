"""Bayesian networks to test with, and pgmpy's view of them."""

import gzip
import itertools
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import networkx as nx
import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFReader


def network_file(name):
    return Path(find_spec("pgmpy").origin).parent / "utils" / "example_models" / f"{name}.bif.gz"


@cache
def published(name):
    return BIFReader(string=gzip.decompress(network_file(name).read_bytes()).decode()).get_model()


def network(tables, states=None):
    """`tables` maps (child, parent, ...) to rows. States are s0, s1, ... unless given."""
    sizes = {family[0]: len(rows[0]) for family, rows in tables.items()}
    states = {v: [f"s{n}" for n in range(size)] for v, size in sizes.items()} | (states or {})
    model = DiscreteBayesianNetwork([(parent, family[0]) for family in tables for parent in family[1:]])
    model.add_nodes_from(sizes)
    for (child, *parents), rows in tables.items():
        own = {v: list(states[v]) for v in (child, *parents)}
        model.add_cpds(TabularCPD(child, sizes[child], np.array(rows).T, parents, [sizes[p] for p in parents], own))
    return model


def random_network(names, seed, states=None):
    rng = np.random.default_rng(seed)
    sizes = {v: len(states[v]) if states and v in states else int(rng.integers(2, 4)) for v in names}
    families = [(v, *(u for u in names[:place] if rng.random() < 0.5)) for place, v in enumerate(names)]
    rows = [rng.dirichlet(np.ones(sizes[v]), int(np.prod([sizes[u] for u in rest]))) for v, *rest in families]
    return network(dict(zip(families, rows, strict=True)), states)


def cells(model):
    """Every number of a pgmpy network, by its variable and the states that it is for."""
    return {
        (cpd.variable, frozenset(zip(cpd.variables, map(str, states), strict=True))): value
        for cpd in model.cpds
        for states, value in zip(
            itertools.product(*(cpd.state_names[v] for v in cpd.variables)), cpd.values.ravel(), strict=True
        )
    }


def agrum_cells(model):
    return {
        (table.names[0], frozenset(zip(table.names[::-1], states, strict=True))): value
        for table in map(model.cpt, model.nodes())
        for states, value in zip(
            itertools.product(*(model.variable(v).labels() for v in table.names[::-1])),
            table.toarray().ravel(),
            strict=True,
        )
    }


def posterior(model, target, given=None):
    found = VariableElimination(model).query([target], given, show_progress=False)
    return dict(zip(found.state_names[target], found.values, strict=True))


def marginal_network(model, scope):
    """A sparsest network on the scope, in the model's order, that has the model's true marginal there."""
    order, tables = [v for v in nx.topological_sort(model) if v in scope], {}
    graph, engine = nx.DiGraph(model), VariableElimination(model)
    for place, v in enumerate(order):
        earlier = set(order[:place])
        parents = [u for u in order[:place] if not nx.is_d_separator(graph, u, v, earlier - {u})]
        joint = engine.query([*parents, v], show_progress=False)
        rows = joint.values.transpose([joint.variables.index(u) for u in (*parents, v)]) + 1e-300
        tables[v, *parents] = (rows / rows.sum(axis=-1, keepdims=True)).reshape(-1, rows.shape[-1])
    return network(tables, {v: model.states[v] for v in order})

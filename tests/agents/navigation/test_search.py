"""A*, against Dijkstra and the Moving AI benchmarks."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from humanoid_agents.navigation import astar


def test_a_diagonal_never_cuts_a_corner():
    goal = np.array([[False, False], [False, True]])
    assert astar(np.array([[1, np.inf], [1, 1]]), (0, 0), goal).tolist() == [[0, 0], [1, 0], [1, 1]]
    assert len(astar(np.array([[1, np.inf], [np.inf, 1]]), (0, 0), goal)) == 0


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.integers(0, 2**32))
def test_the_path_is_the_cheapest_to_any_goal_node(seed):
    rng = np.random.default_rng(seed)
    cost, goal = rng.choice([1, 1, 2, 5, np.inf], (7, 9)), rng.random((7, 9)) < 0.05
    cost[3, 4], goal[0, 0] = 1, True
    i, j = np.indices(cost.shape).reshape(2, -1, 1)
    length = np.hypot(i - i.T, j - j.T)
    allowed = (length > 0) & (length < 1.5) & np.isfinite(cost[i, j.T] + cost[i.T, j])
    graph = np.where(allowed, length.clip(1) * (cost[i, j] + cost[i.T, j.T]) / 2, np.inf)
    nodes = astar(cost, (3, 4), goal) @ [9, 1]
    found = graph[nodes[:-1], nodes[1:]].sum() if len(nodes) else np.inf
    assert found == pytest.approx(dijkstra(graph, indices=3 * 9 + 4)[goal.ravel()].min())


@pytest.mark.parametrize(
    ("name", "every"), [("random-32-32-10-random-1.scen", 1), ("64room_000.map.scen", 15)]
)
def test_moving_ai_lengths(public_maps, name, every):
    benchmark = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "planning.py"))
    errors = benchmark["length_errors"](public_maps / "movingai" / name, every)
    assert len(errors) > 100 and max(errors) < 1e-3

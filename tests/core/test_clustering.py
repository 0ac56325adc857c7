"""Ward's tree against SciPy; and groups are counted, while one cloud is never called groups."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from pca_core.clustering.partition import partition
from pca_core.clustering.ward import WardTree


def parted(points, count=None):
    return partition(points - points.mean(axis=0), np.ones(len(points)), count)


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_is_scipys_with_a_weight_as_so_many_copies(seed):
    rng = np.random.default_rng(seed)
    points, copies = rng.standard_normal((60, 3)), rng.integers(1, 4, 60)
    tree, expected = WardTree(points, copies), hierarchy.ward(np.repeat(points, copies, axis=0))
    for count in 2, 5, 17:
        assert (
            adjusted_rand_score(np.repeat(tree.cut(count), copies), hierarchy.fcluster(expected, count, "maxclust"))
            == 1
        )
        assert tree.within(count) == pytest.approx(np.sum(expected[: 1 - count, 2] ** 2) / 2)


def test_the_cut_is_consolidated_by_k_means():
    points = np.random.default_rng(0).standard_normal((200, 3))
    cut = hierarchy.fcluster(hierarchy.ward(points), 4, "maxclust")
    start = np.array([points[cut == label].mean(axis=0) for label in range(1, 5)])
    expected, found = KMeans(4, init=start, n_init=1, tol=0).fit(points), parted(points, 4)
    assert adjusted_rand_score(found.labels, expected.labels_) == 1
    assert found.between_share == pytest.approx(1 - expected.inertia_ / (200 * points.var(axis=0).sum()))
    assert (np.diff(found.centres[:, 0]) > 0).all()


@pytest.mark.parametrize(("size", "apart", "rounds"), [(10, 10, 4), (50, 6, 4), (1000, 5, 1)])
def test_separate_groups_are_found_and_counted(size, apart, rounds):
    rng, right = np.random.default_rng(0), []
    for count in [2, 3, 4, 5, 6] * rounds:
        centres = rng.standard_normal((count, 5))
        centres *= apart / np.min(np.linalg.norm(centres[:, None] - centres, axis=2) + 1e9 * np.eye(count))
        found = parted(np.repeat(centres, size, axis=0) + rng.standard_normal((count * size, 5)))
        right.append(found.distinct and adjusted_rand_score(found.labels, np.repeat(range(count), size)) > 0.9)
        right[-1] &= len(found.centres) == count
    assert np.mean(right) >= 0.9


CLOUDS = {
    "round": lambda rng, n: rng.standard_normal((n, 4)),
    "long": lambda rng, n: rng.standard_normal((n, 4)) * [8, 1, 1, 1],
    "uniform": lambda rng, n: rng.random((n, 2)) * [4, 1],
    "skewed": lambda rng, n: rng.lognormal(size=(n, 3)),
}


@pytest.mark.parametrize("shape", CLOUDS)
def test_one_cloud_is_not_distinct(shape):
    rng = np.random.default_rng(0)
    assert sum(parted(CLOUDS[shape](rng, n)).distinct for n in [20, 60, 200] * 3 + [3000]) <= 1


def test_another_number_than_the_groups_is_cut_but_not_called_distinct():
    rng = np.random.default_rng(0)
    points = np.repeat(10 * np.eye(3), 40, axis=0) + rng.standard_normal((120, 3))
    found = parted(points, 5)
    assert (len(found.centres), found.distinct, found.n_groups) == (5, False, 3)
    assert sorted(np.bincount(parted(np.vstack([points, [[300, 0, 0]]])).labels)) == [1, 40, 40, 40]

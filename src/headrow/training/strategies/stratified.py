"""W_C: seats for each cluster in proportion to its size, filled by weighted distance to the targets."""

from collections.abc import Sequence

import numpy as np

from headrow.arrays import Ints
from headrow.training.pool import Pool
from headrow.training.strategies.ranked import DISTANCE, over_targets
from headrow.training.strategies.strategy import Strategy


def choose(pool: Pool, sizes: Sequence[int], _: np.random.Generator) -> list[Ints]:
    order = np.argsort(over_targets(np.nanmean, pool, pool.distances), kind="stable")
    order = order[~np.isin(order, pool.included)]
    queues = [order[pool.clusters[order] == cluster] for cluster in np.unique(pool.clusters)]
    members = np.array([len(queue) for queue in queues])
    sets = []
    for size in sizes:
        seats = largest_remainder(members, size - len(pool.included))
        sets.append(np.concatenate([pool.included, *(queue[:n] for queue, n in zip(queues, seats, strict=True))]))
    return sets


def largest_remainder(members: Ints, seats: int) -> Ints:
    """Whole quotas, then a seat each for the largest remainders; a tie goes to the earlier group."""
    quotas: Ints
    quotas, remainders = np.divmod(members * seats, max(members.sum(), 1))
    quotas[np.argsort(-remainders, kind="stable")[: seats - quotas.sum()]] += 1
    return quotas


STRATEGY = Strategy(choose, f"within Ward clusters, by their mean {DISTANCE}", weighted=True)

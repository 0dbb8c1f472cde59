"""Few sets that together hold every element, by local search with weights."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inner, lean


class SetCover:
    """Which sets hold which elements, as `rows` (sets, elements), and the best cover so far."""

    def __init__(self, holds: Array) -> None:
        self.rows = holds.view(np.uint8)
        self._columns = self.rows.T.copy()
        self._best = np.zeros(0, int)

    def add_sets(self, holds: Array) -> None:
        """Add rows (new sets, elements)."""
        self.rows, self._columns = np.r_[self.rows, holds], np.c_[self._columns, holds.T]

    def add_elements(self, holds: Array) -> None:
        """Add columns (sets, new elements)."""
        self.rows, self._columns = np.c_[self.rows, holds], np.r_[self._columns, holds.T]

    def bare(self) -> Array:
        """Whether each element is in no set."""
        return self.rows.max(axis=0) == 0

    def solve(self, swaps: int) -> Array:
        """The indices of few sets that hold every element, none of which may be `bare`.

        The search starts from the last answer. Whenever it has a cover it drops a set, then swaps
        sets to cover again; elements left out gain weight, which drives it out of dead ends.
        """
        chosen, best, scores = np.zeros((3, len(self.rows)), np.int32)
        counts, owners, weights = np.zeros((3, len(self._columns)), np.int32)
        chosen[self._best] = 1
        rows, columns = np.ascontiguousarray(self.rows), np.ascontiguousarray(self._columns)
        _search(rows, columns, swaps, chosen, best, counts, owners, weights + 1, scores)
        self._best = np.flatnonzero(best)
        return self._best


@inner
def _count(rows: Array, index: int, sign: int, counts: Array, owners: Array) -> None:
    """Where an element is held once, the sum of its holders' indices names that holder."""
    for element in range(len(counts)):
        change = sign * rows[index, element]
        counts[element] += change
        owners[element] += change * index


@lean
def _search(
    rows: Array,
    columns: Array,
    steps: int,
    chosen: Array,
    best: Array,
    counts: Array,
    owners: Array,
    weights: Array,
    scores: Array,
) -> None:
    size, fewest, added, dropped = 0, len(chosen) + 2, -1, -1
    for index in range(len(chosen)):
        if chosen[index]:
            _count(rows, index, 1, counts, owners)
            size += 1
    while steps > 0 or fewest > len(chosen):
        # A chosen set scores what only it holds, any other what it would newly hold.
        for index in range(len(scores)):
            scores[index] = 0
        hardest = -1
        for element in range(len(counts)):
            if counts[element] == 1:
                scores[owners[element]] += weights[element]
            elif counts[element] == 0 and (hardest < 0 or weights[element] > weights[hardest]):
                hardest = element
        if hardest < 0 and size < fewest:
            fewest = size
            for index in range(len(best)):
                best[index] = chosen[index]
        if fewest <= 1:
            return
        if size >= fewest - 1:
            dropped = -1
            for index in range(len(chosen)):
                free = chosen[index] and (index != added or size == 1)
                if free and (dropped < 0 or scores[index] < scores[dropped]):
                    dropped = index
            _count(rows, dropped, -1, counts, owners)
            chosen[dropped], size, steps = 0, size - 1, steps - 1
        elif hardest >= 0:
            for element in range(len(counts)):
                if counts[element] == 0:
                    weight = weights[element]
                    for index in range(len(scores)):
                        scores[index] += weight * columns[element, index]
                    weights[element] += 1
            scores[dropped] = 0
            added = -1
            for index in range(len(chosen)):
                if columns[hardest, index] and (added < 0 or scores[index] > scores[added]):
                    added = index
            _count(rows, added, 1, counts, owners)
            chosen[added], size = 1, size + 1

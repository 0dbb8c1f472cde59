"""Learning a model from recordings."""

from __future__ import annotations

from brachis.arrays import whole
from brachis.learning.collecting import library_of, pieces_of
from brachis.learning.fermat.components import fermat_components
from brachis.learning.fermat.cost_field import fit_cost_field
from brachis.learning.model import Model
from brachis.learning.recordings import Recordings, runs_of
from brachis.learning.regression.settings import Settings
from brachis.learning.segment import Knowledge
from brachis.learning.spaces.choice import space_of
from brachis.learning.tuning import tuned


def learn(recordings: Recordings, components: int | None = None) -> Model:
    """Learn how a body moves, for `plan(start, goal, model=model)`.

    Every setting is chosen from the recordings. For skeletons and markers, where the performer
    stands and faces and which axis is up make no difference.

    Args:
        recordings: One take or several, as trajectories or (T, D) arrays: cut clips or long takes,
            at any rates. Columns are matched by name. Trajectories may have gaps (NaN).
        components: How many Fermat components the cost depends on. By default the spectrum says.
    """
    runs = runs_of(recordings)
    if components is not None:
        whole(components, "components", 1, len(runs[0].names))
    space = space_of(runs)
    library = library_of(runs, space)
    pieces = pieces_of(runs, space, library)
    analysis = fermat_components(pieces, components)
    known = Knowledge(fit_cost_field(pieces, analysis.components), space, library, Settings())
    known = known._replace(settings=tuned(known, library, runs))
    return Model(known, runs[0].names, runs[0].body, analysis.spectrum)

"""A body's real shapes, as the tables that the collision kernels read."""

from __future__ import annotations

import numpy as np

from brachis.bodies.body import Body
from brachis.collision.exact import LIMITS, POSE, Exact
from brachis.collision.sphere_model import SphereModel
from brachis.compiled.lanes import lane_array
from brachis.geometry.packed_solids import pack_solids


def build_exact(body: Body, model: SphereModel) -> Exact:
    """The shapes in the order of the model's parts, each grown by its float32 error."""
    solids, joined = body.real_shapes
    part_of = {link: part for part, link in enumerate(model.parts["link"].tolist())}
    owners = np.array([part_of.get(body.tree.index(solid.link), -1) for solid in solids])
    order = owners.argsort(kind="stable")
    rows, owners = order.argsort().tolist(), owners[order]
    packed = pack_solids(
        [solids[index].shape() for index in order], [(rows[a], rows[b]) for a, b in joined]
    )
    table, parts = packed.shapes.table, model.parts[owners]
    table["inverse"] = table["inverse"] @ np.linalg.inv(parts["placement"])
    table["rounding"] += parts["guard"]
    starts = np.searchsorted(owners, np.arange(len(model.parts) + 1))
    spans = np.column_stack([model.parts["segment"], starts[:-1], starts[1:]])
    return Exact(packed, spans, np.empty((0, POSE + 2 * body.tree.size)), lane_array(LIMITS + 1))


def for_a_thread(exact: Exact) -> Exact:
    """The same tables, with working memory of its own."""
    solids = exact.solids._replace(work=np.empty_like(exact.solids.work))
    return exact._replace(solids=solids, lanes=lane_array(LIMITS + 1))

"""Beyond the atlas: a cluster's tiles, an image's clusters, and biases."""

import numpy as np
from pydantic import Field

from app.database import MAX_ID
from app.datasets.service import PAGE_SIZE, Page
from app.feedback.patches import JudgedPatch
from app.patterns import discoveries
from app.patterns.atlas import Atlas, Cluster, Tile, View
from ml.grid import centre
from ml.patterns import bias


class PagedView(View):
    page: int = Field(1, ge=1, le=MAX_ID)


class BiasInfo(Cluster):
    class_name: str = Field(serialization_alias="class")
    share: float
    """Of that class's images, those that show the cluster."""
    others: float
    """The same of the other classes, as their mean."""


def tiles(atlas: Atlas, cluster: int, page: int) -> Page[Tile]:
    rows = atlas.rows(cluster)
    shown = rows[(page - 1) * PAGE_SIZE :][:PAGE_SIZE].tolist()
    return Page(items=list(map(atlas.tile, shown)), total=len(rows), page=page)


def in_image(atlas: Atlas, image_id: int) -> list[tuple[Tile, int]]:
    """Its tiles, each with its cluster."""
    rows = np.flatnonzero(atlas.group.table.images == image_id).tolist()
    return [(atlas.tile(row), int(atlas.members[row]) + 1) for row in rows]


def biases(atlas: Atlas) -> list[BiasInfo]:
    """Of an atlas of the skin."""
    classes = discoveries.figures_of(atlas.discovery).classes
    return [
        BiasInfo(
            **vars(atlas.cluster(each.cluster + 1)),
            class_name=classes[each.label],
            share=each.share,
            others=each.others,
        )
        for each in bias.ranked(atlas.group.table, atlas.members)
    ]


def verdict_on(cluster: Cluster, standing: list[JudgedPatch]) -> str | None:
    """What a person last decided on the whole of one of its central tiles."""
    for patch in reversed(standing):
        for tile in cluster.tiles:
            if patch.image_id == tile.image_id and np.allclose(centre(patch.box), centre(tile.box)):
                return patch.verdict
    return None

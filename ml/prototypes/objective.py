import torch
from torch import Tensor, nn

from ml.prototypes import equations
from ml.prototypes.batches import Batch
from ml.prototypes.last_layer import starting_weights
from ml.prototypes.network import PrototypeNetwork
from ml.prototypes.recipes import Recipe


class Objective(nn.Module):
    """Eq. 2 with every kind of supervision. Its state is all that a checkpoint needs."""

    own: Tensor
    """(K, m): which prototypes belong to each class."""
    weights: Tensor
    """(K, m): the last layer, which is fitted apart from the rest."""
    class_weights: Tensor
    sources: Tensor
    """(m, 2): the training image and the cell that each prototype was last projected onto."""

    def __init__(
        self, recipe: Recipe, backbone: nn.Module, class_count: int, labels: Tensor
    ) -> None:
        super().__init__()
        self.recipe = recipe
        own = torch.eye(class_count).repeat_interleave(recipe.head.prototypes_per_class, dim=1)
        self.network = PrototypeNetwork(recipe, backbone, own.shape[1])
        self.register_buffer("own", own.bool())
        self.register_buffer("weights", starting_weights(recipe, self.own))
        self.register_buffer("class_weights", 1 / labels.bincount(minlength=class_count))
        self.register_buffer("sources", torch.zeros(own.shape[1], 2, dtype=torch.long))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The batch's loss terms, weighted."""
        network, weights = self.network, self.recipe.losses
        cells, kept, discarded = self._embed(batch)

        with torch.autocast(cells.device.type, enabled=False):
            distances = equations.quick_distances(cells, network.prototypes)
            drawn_share = cells.shape[1] / self.recipe.encoder.grid.cells
            top_k = max(1, round(self.recipe.head.top_k * drawn_share))
            nearest, _ = equations.nearest_cells(distances, top_k)
            similarity = equations.pooled_similarity(nearest)
            points = similarity @ self.weights.T
            own = self.own[batch.labels]
            terms = {
                "cross_entropy": nn.functional.cross_entropy(
                    points, batch.labels, self.class_weights
                ),
                "cluster": weights.cluster_weight * equations.cluster_loss(nearest, own),
                "separation": weights.separation_weight * equations.separation_loss(nearest, own),
            }
            if weights.diversity_weight:
                terms["diversity"] = weights.diversity_weight * equations.diversity_loss(similarity)
            if batch.teacher is not None:
                loss = equations.distillation_loss(points, batch.teacher)
                terms["distillation"] = weights.distillation_weight * loss
            if batch.background is not None:
                loss = equations.mask_loss(distances, batch.background, own)
                terms["mask"] = weights.mask_weight * loss
            if batch.remembered:
                own = self.own[batch.remembered.labels]
                loss = equations.remembering_loss(kept, network.prototypes, own)
                terms["remembering"] = weights.remembering_weight * loss
            if batch.forgotten:
                loss = equations.forgetting_loss(discarded, network.prototypes)
                terms["forgetting"] = weights.forgetting_weight * loss
        return terms

    def _embed(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The images' cells, then the kept and the discarded examples, which may be empty."""
        network, groups = self.network, (batch.remembered, batch.forgotten)
        features = [batch.inputs, *(each.inputs for each in groups if each)]
        if not self.recipe.encoder.frozen:
            # All together. Alone, a few examples would skew batch normalisation, and with its
            # running statistics the backbone learns to tell them apart in ways that ruin it.
            together = torch.cat(features) if features[1:] else batch.inputs
            features = list(network.backbone(together).split(list(map(len, features))))
        cells = network.embed(features.pop(0))
        kept, discarded = (
            network.embed(features.pop(0).take_along_dim(each.cells[:, None, None], 1)[:, 0])
            if each
            else cells[:0, 0]
            for each in groups
        )
        return cells, kept, discarded

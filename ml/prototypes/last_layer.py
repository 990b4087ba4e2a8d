import torch
from torch import Tensor, nn

from ml.prototypes import equations
from ml.prototypes.recipes import Recipe


def starting_weights(recipe: Recipe, own: Tensor) -> Tensor:
    return recipe.last_layer.start_weight * (2.0 * own - 1)


def fit_last_layer(
    recipe: Recipe,
    own: Tensor,
    weights: Tensor,
    similarity: Tensor,
    labels: Tensor,
    random: torch.Generator,
) -> Tensor:
    """Eq. 5: better `weights` (K, m) for the training images' pooled `similarity` (N, m).

    `own` (K, m) marks the prototypes of each class.
    """
    settings, start = recipe.last_layer, starting_weights(recipe, own)
    class_weights = 1 / labels.bincount(minlength=len(own))
    weights = weights.clone().requires_grad_()

    def loss_and_gradient(rows: Tensor | slice = slice(None)) -> Tensor:
        weights.grad = None
        loss = (
            nn.functional.cross_entropy(similarity[rows] @ weights.T, labels[rows], class_weights)
            + settings.sparsity_weight * equations.sparsity_loss(weights, own)
            + settings.anchor_weight * (weights - start).square().sum()
        )
        loss.backward()
        return loss.detach()

    if settings.method == "l-bfgs":
        search = torch.optim.LBFGS(
            [weights], max_iter=settings.passes, line_search_fn="strong_wolfe"
        )
        search.step(loss_and_gradient)
    else:
        adam = torch.optim.Adam([weights], settings.rate)
        for _ in range(settings.passes):
            for rows in torch.randperm(len(labels), generator=random).split(recipe.batch_size):
                loss_and_gradient(rows)
                adam.step()
    return weights.detach()

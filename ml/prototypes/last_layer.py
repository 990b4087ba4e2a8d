import torch
from torch import Tensor, nn

from ml.prototypes import equations
from ml.prototypes.objective import Objective


def fit_last_layer(
    objective: Objective, similarity: Tensor, labels: Tensor, random: torch.Generator
) -> None:
    """Eq. 5, on the training images' pooled `similarity` (N, m), with all else held still."""
    settings = objective.recipe.last_layer
    own, class_weights = objective.own.cpu(), objective.class_weights.cpu()
    start = objective.starting_weights().cpu()
    weights = objective.weights.cpu().clone().requires_grad_()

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
            for rows in torch.randperm(len(labels), generator=random).split(
                objective.recipe.batch_size
            ):
                loss_and_gradient(rows)
                adam.step()
    objective.weights.copy_(weights.detach())

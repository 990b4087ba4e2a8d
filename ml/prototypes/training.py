"""A recipe as phases for `fit`, with projection and validation between its epochs."""

import tempfile
from collections.abc import Sequence

import numpy as np
import torch

from ml.fit import Checkpoints, Group, Outcome, Phase, adam, fit
from ml.inputs import Inputs
from ml.metrics import measure
from ml.progress import Report
from ml.prototypes import projection
from ml.prototypes.batches import TrainingBatches
from ml.prototypes.bundle import Model
from ml.prototypes.last_layer import fit_last_layer
from ml.prototypes.objective import Objective
from ml.prototypes.recipes import Learning, Recipe
from ml.prototypes.scoring import Scorer
from ml.samples import Sample
from ml.spreading.guess import Answers, Guess
from ml.spreading.survey import Survey

_STANDARDISING_IMAGES = 128
_SEARCH_CHUNK = 128
# A step that also takes the backbone's gradients, against one that does not.
_BACKBONE_STEP_COST = 3


class Training:
    def __init__(
        self,
        recipe: Recipe,
        classes: Sequence[str],
        train: Sequence[Sample],
        val: Sequence[Sample],
        inputs: Inputs,
        seed: int,
        survey: Survey | None = None,
    ) -> None:
        """Spreading needs the `survey` of the training images."""
        self.recipe, self.classes, self.train, self.val = recipe, classes, train, val
        self._compute, self._seed = inputs.compute, seed
        heeded, self._trusted = _where_the_lesion_is(recipe, inputs, train, survey)
        self._batches = TrainingBatches(recipe, inputs, train, heeded)
        torch.manual_seed(seed)
        self.objective = Objective(
            recipe, inputs.part_to_train(), len(classes), self._batches.labels
        )
        self.objective.to(inputs.compute.device).eval()
        self.scorer = Scorer(self.objective.network, inputs, recipe.head.top_k)
        if recipe.head.standardise:
            spread_out = train[:: max(1, len(train) // _STANDARDISING_IMAGES)]
            self._standardise(inputs.load([sample.image for sample in spread_out]))

    def run(self, report: Report, checkpoints: Checkpoints) -> Model:
        self._scratch = checkpoints.save_to.parent
        self._scratch.mkdir(parents=True, exist_ok=True)
        phases = [
            self._phase("Warming up", self.recipe.warm_up, projects=False),
            self._phase("Learning", self.recipe.main, projects=True),
        ]
        fit(
            self.objective,
            self._batches,
            phases,
            compute=self._compute,
            seed=self._seed,
            report=report,
            checkpoints=checkpoints,
        )
        sources, weights = self.objective.sources.tolist(), self.objective.weights.tolist()
        return Model(self.recipe, self.classes, self.scorer, self.train, sources, weights)

    @torch.no_grad()
    def _standardise(self, inputs: torch.Tensor) -> None:
        network = self.objective.network
        network.standardise_by(network.backbone(inputs))

    def _phase(self, name: str, learning: Learning, *, projects: bool) -> Phase:
        network, every = self.objective.network, self.recipe.projection.every
        groups = [
            Group(list(network.add_on.parameters()), learning.add_on_rate, learning.weight_decay),
            Group([network.prototypes], learning.prototype_rate),
        ]
        if learning.backbone_rate:
            parameters = list(network.backbone.parameters())
            groups.append(Group(parameters, learning.backbone_rate, learning.weight_decay))

        def after_epoch(epoch: int, random: torch.Generator) -> Outcome:
            to_go = learning.epochs - 1 - epoch
            if not (projects and to_go % (every or learning.epochs) == 0):
                return Outcome(self._validate())
            own, weights, labels = self.objective.own, self.objective.weights, self._batches.labels
            weights.copy_(
                fit_last_layer(
                    self.recipe, own.cpu(), weights.cpu(), self._project(), labels, random
                )
            )
            figures = self._validate()
            # Only a projected model may be kept. With no validation images, the last one is.
            return Outcome(figures, merit=figures.get("balanced_accuracy") or 0)

        cost = _BACKBONE_STEP_COST if learning.backbone_rate else 1
        return Phase(
            name,
            learning.epochs,
            groups,
            learning.schedule,
            adam(decoupled_decay=learning.decoupled_decay),
            after_epoch,
            cost,
        )

    @torch.no_grad()
    def _project(self) -> torch.Tensor:
        """Project, and return the training images' pooled similarities (N, m) afterwards."""
        grid, prototypes = self.recipe.encoder.grid, self.objective.network.prototypes
        if self.recipe.projection.anywhere:
            allowed = torch.ones(len(self.train), grid.cells, dtype=torch.bool)
        else:
            allowed = projection.candidate_cells(self.train, grid, self._trusted)

        # The embeddings serve twice, and on disk their size does not matter.
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            for cells in self.scorer.embed_roughly(self.train):
                file.write(cells.half().cpu().contiguous().numpy())
            file.flush()
            shape = len(self.train), grid.cells, prototypes.shape[1]
            chunks = torch.from_numpy(np.memmap(file, np.float16, shape=shape)).split(_SEARCH_CHUNK)

            on_device = (chunk.to(prototypes) for chunk in chunks)
            distances, nearest = projection.nearest_candidates(on_device, prototypes, allowed)
            distances[~self.objective.own.cpu()[self._batches.labels]] = torch.inf
            lesions = np.array([sample.lesion for sample in self.train])
            for index, row in enumerate(projection.assign(distances.numpy(), lesions).tolist()):
                cell = int(nearest[row, index])
                # Again by the path that explains an upload, so that it finds its own patch.
                prototypes[index] = self.scorer.embed([self.train[row].image])[0, cell]
                self.objective.sources[index] = torch.tensor([row, cell])
            pooled = [self.scorer.pool_roughly(chunk.to(prototypes)) for chunk in chunks]
        return torch.cat(pooled).cpu()

    def _validate(self) -> dict[str, float | None]:
        if not self.val:
            return {}
        pooled = [self.scorer.pool_roughly(cells) for cells in self.scorer.embed_roughly(self.val)]
        points = (torch.cat(pooled) @ self.objective.weights.T).cpu().numpy()
        metrics = measure(self.classes, np.array([sample.label for sample in self.val]), points)
        return {"balanced_accuracy": metrics.balanced_accuracy, "auc": metrics.auc}


def _where_the_lesion_is(
    recipe: Recipe, inputs: Inputs, train: Sequence[Sample], survey: Survey | None
) -> tuple[torch.Tensor | None, torch.Tensor | None]:
    """Each cell's share of lesion (N, L): for the losses, and a stricter one for projection."""
    masks = inputs.lesion_shares(train) if recipe.mask_loss else None
    if not (recipe.spreading and survey and any(sample.not_lesion for sample in train)):
        return masks, masks
    answers, rows = Answers.of(train, recipe.encoder.grid), np.arange(len(train))
    guess = Guess(survey, answers, None if masks is None else masks.numpy())
    shares = guess.shares(rows)
    heeded, trusted = (guess.within_masks(each, rows) for each in (shares, np.floor(shares)))
    return torch.from_numpy(heeded), torch.from_numpy(trusted)

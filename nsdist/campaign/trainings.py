"""The networks that a job trains, each as one piece of work with its own data, loss and place in the store."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.bnn.catalogue import CatalogueNetwork
from nsdist.bnn.trained import network_of
from nsdist.bnn.training_data import CatalogueData, PaperData, catalogue_sizes
from nsdist.campaign.job import Job
from nsdist.store.chunks import spans
from nsdist.store.reading import Store

VALIDATIONS = 40
ROWS_IN_A_BLOCK = 153_600  # 100 of the paper's batches, which hides the cost of calling XLA

NOISY, NOISELESS = "noisy", "noiseless"


@dataclass(frozen=True)
class Training:
    method: str  # "network" or "paper"; it starts the names of its variables in the store
    index: int  # along its dimension there
    label: str  # the kind of stars, or the paper's noise set
    steps: int
    rows: int  # of a batch, as ranks divide it
    block: int  # steps
    learning_rate: float
    weights: int
    products: int  # of a weight and a value, in one pass over a batch

    @property
    def piece(self) -> str:
        return f"{self.method}-{self.index}"

    @property
    def title(self) -> str:
        return (
            f"the paper's network on noise set {self.label}" if self.method == "paper" else f"the {self.label} network"
        )

    @property
    def blocks(self) -> list[slice]:
        return spans(self.steps, self.block)

    @property
    def validation_steps(self) -> list[int]:
        return [block.stop for block in self.blocks[:: -len(self.blocks) // VALIDATIONS][::-1]]


def _catalogue_network(job: Job, index: int) -> tuple[CatalogueNetwork, NDArray[np.int64]]:
    """Return the noisy or the noiseless network, and the sizes of its catalogues."""
    assert job.mocks and job.train
    sizes = catalogue_sizes(job.train.network.most_stars, job.mocks.stars * index)
    return network_of(job.resolved(), noiseless=bool(index)), sizes


def trainings(job: Job) -> dict[str, list[Training]]:
    """Return them by method. Mocks without noise are like no real catalogue, so they get a network of their own."""
    assert job.mocks and job.train and job.population
    found: dict[str, list[Training]] = {method: [] for method in job.train.methods}
    if "network" in found:
        settings, noiseless = job.train.network, any(not (n.mass or n.radius) for n in job.mocks.levels.values())
        for index, label in enumerate([NOISY, NOISELESS][: 1 + noiseless]):
            network, lengths = _catalogue_network(job, index)
            rows = -(-settings.batch_size // len(lengths))
            products = network.encoder.size * int(lengths[:, 1].sum()) * rows
            sizes = (settings.steps_for(job.population.size), rows, max(1, min(20, 5000 // rows)))
            products += network.head.size * settings.batch_size
            found["network"].append(
                Training("network", index, label, *sizes, settings.learning_rate, network.size, products)
            )
    if "paper" in found:
        paper = job.train.paper
        weights = paper.network(job.mocks.stars, len(job.population.targets)).layers.size
        sizes = (paper.steps, paper.batch_size, min(100, max(1, ROWS_IN_A_BLOCK // paper.batch_size)))
        for index, label in enumerate(job.mocks.noise_sets):
            found["paper"].append(
                Training("paper", index, label, *sizes, paper.learning_rate, weights, weights * paper.batch_size)
            )
    return found


def trainer_inputs(
    training: Training, job: Job, mocks: Store, generator: np.random.Generator, rank: int, ranks: int
) -> tuple[PaperData | CatalogueData, dict[str, Any]]:
    """Return one rank's data, and the arguments of the trainer that depend on the method."""
    from nsdist.bnn.training import WeightPosterior, catalogue_log_likelihood, paper_log_likelihood

    assert job.population and job.mocks and job.train
    if training.method == "paper":
        paper = job.train.paper.network(job.mocks.stars, len(job.population.targets))
        return PaperData(mocks, training.index, training.rows, rank, ranks), {
            "log_likelihood": paper_log_likelihood(paper),
            "posterior": WeightPosterior(training.weights, job.train.paper.covariance),
            "initial_weights": paper.layers.initial_weights(generator),
        }
    network, sizes = _catalogue_network(job, training.index)
    data = CatalogueData(mocks, network, sizes, training.rows, rank, ranks)
    return data, {
        "log_likelihood": catalogue_log_likelihood(network, data.curve, data.membership),
        "posterior": WeightPosterior(training.weights, "diagonal"),
        "initial_weights": network.initial_weights(generator),
        "amsgrad": False,
        "matrices": network.matrices,
    }

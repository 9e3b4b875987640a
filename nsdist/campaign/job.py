"""A job: its sections, the tasks that it expands into, and the rules that span sections."""

from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from nsdist.campaign.named_fits import NamedFit, check_names, completed, overrides_of
from nsdist.campaign.sections import Evaluate, Mocks, Population, Predict, Report, Start, Train
from nsdist.campaign.tasks import STAGES, STARTS, Task, planned_tasks, task_named
from nsdist.errors import InputError, unknown_name, within
from nsdist.formats.stars import read_stars
from nsdist.inference.bayesian_model import BayesianModel, ModelSettings
from nsdist.inference.mcmc.fitting import GOAL_KEYS, FitSettings
from nsdist.likelihoods.base.term import AnyTerm, recorded_name
from nsdist.physics.eos.crusts import CRUSTS, TABULATED_CRUSTS
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.eos.named_models import named_model
from nsdist.physics.eos.table_family import SET_OF_TABLES
from nsdist.physics.quantity import Request
from nsdist.results.origin import file_entries, model_tables
from nsdist.results.weighing import TablesSettings, model_of_tables, refuse_unanswerable
from nsdist.settings import Settings
from nsdist.simulation.surveys import Forecast
from nsdist.simulation.targets import NUCLEAR_TARGETS, flag_count

MOST_WEIGHTS_WITH_FULL_COVARIANCE = 3000

# These say how or for how long a stage runs. They may change in a folder that already has results.
NOT_SCIENCE = {"fit": GOAL_KEYS, "train": ("parallel",)}

BESIDE_TABLES = ("tables", "seed", "terms", "fit")
_TABLES_MODEL = {"family": SET_OF_TABLES}


def _refuse_missing_target(eos: EquationOfState, request: Request) -> None:
    quantity = request.quantity
    if (quantity.needs_nucleons and not eos.family.has_nucleons) or (quantity.needs_composition and not eos.species):
        what = "nuclear matter parameters" if quantity.needs_nucleons else "a composition"
        raise InputError(
            f"population.targets: {request.key} needs {what}, which {eos.name} does not have. "
            "List other targets, such as max_mass and radius_1_4"
        )


class Job(Settings):
    seed: int = Field(0, ge=0, lt=2**63)
    start: Start = Start()
    model: ModelSettings
    tables: TablesSettings | None = None
    terms: dict[str, AnyTerm] = Field(default_factory=dict)
    population: Population | None = None
    mocks: Mocks | None = None
    train: Train | None = None
    evaluate: Evaluate | None = None
    forecast: Forecast | None = None
    predict: Predict | None = None
    fit: FitSettings | None = None
    fits: dict[str, NamedFit] | None = None
    report: Report | None = None

    @model_validator(mode="before")
    @classmethod
    def _stand_in_for_the_model(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and "tables" in given):
            return given
        given = {"model": _TABLES_MODEL, "fit": {}} | given
        others = [key for key in given if key in cls.model_fields and key not in BESIDE_TABLES and given[key]]
        if others := [key for key in others if given[key] != _TABLES_MODEL]:
            raise InputError(f"[tables] is the prior, and is only weighed. It cannot go with [{others[0]}]")
        return given

    @model_validator(mode="before")
    @classmethod
    def _complete_the_fits(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(given.get("fits"), dict)):
            return given
        check_names(list(given["fits"]))
        fits = {}
        for name, overrides in given["fits"].items():
            with within(f"fits.{name}"):
                fits[name] = completed(given, overrides)
        # A job whose fits each name a family needs none of its own.
        first = next((fit["model"] for fit in fits.values()), None) if "model" not in given else None
        return ({"model": first} if first else {}) | given | {"fits": fits or None}

    @property
    def tasks(self) -> list[Task]:
        sections = {name: value for name, value in self if value is not None}
        return planned_tasks(sections | {"start": self.start.model_dump(exclude_none=True)})

    def of(self, task: Task) -> "Job":
        """Return the job that a task works on. That of a named fit has only its own sections."""
        return Job.model_construct(**dict((self.fits or {})[task.fit])) if task.fit else self

    def _built(self, settings: ModelSettings) -> BayesianModel:
        with within("model"):
            return model_of_tables(self.terms) if self.tables else settings.build(self.terms)

    def bayesian_model(self) -> BayesianModel:
        return self._built(self.model)

    def models(self) -> list[BayesianModel]:
        """That of [model], and those that the population mixes with it."""
        return list(map(self._built, (self.model, *(self.population.mix if self.population else []))))

    def crust_of_truth(self, section: Evaluate | Forecast) -> str:
        """A named model has the population's `bps` too, so that they differ only in their cores."""
        if section.crust:
            return section.crust
        if isinstance(section, Forecast) and section.file:
            return "auto"
        return "bps" if self.bayesian_model().eos.crust.name == "bps" else "matched"

    def resolved(self) -> dict[str, Any]:
        """Return the job with every default written out."""
        model, *mixed = (each.recorded() for each in self.models())
        job = self.model_dump(mode="json", exclude_none=True, exclude={"fits"})
        job["model"] = model | ({"family": self.model.family} if self.model.file else {})
        if self.tables:
            job |= {"model": dict(_TABLES_MODEL), "fit": {"quantities": job["fit"]["quantities"]}}
        if self.population:
            job["population"]["mix"] = mixed
        if self.mocks:
            job["mocks"]["noise"] = {name: level.model_dump() for name, level in self.mocks.levels.items()}
        if self.evaluate:
            job["evaluate"]["crust"] = self.crust_of_truth(self.evaluate)
        if self.forecast and (self.forecast.model or self.forecast.file):
            job["forecast"]["crust"] = self.crust_of_truth(self.forecast)
        if self.fits:
            job["fits"] = {task.fit: overrides_of(job, self.of(task).resolved()) for task in self.tasks if task.fit}
        return job

    def in_run_folder(self) -> dict[str, Any]:
        """Return the resolved job as a run folder keeps it: starting from the copies beside it."""
        copies = {key: STAGES[STARTS[key]].output for key in self.start.model_dump(exclude_none=True)}
        job = self.resolved() | {"start": copies}
        for model in model_tables(job).values():
            model["family"] = Path(model["family"]).name
        for entry in file_entries(job).values():
            entry["file"] = Path(entry["file"]).name
        return job

    @property
    def user_files(self) -> list[Path]:
        """The user's code and samples. A run folder keeps copies, so that an edit cannot change a queued job."""
        families = (self.model.file, *(fit.model.file for fit in (self.fits or {}).values()))
        files = [entry["file"] for entry in file_entries(self.model_dump()).values()]
        return list(dict.fromkeys(Path(file) for file in (*files, *families) if file))

    def science(self, name: str | None = None) -> dict[str, Any]:
        """Return the settings that decide one task's result, or that of any but a named fit. They hold no path."""
        if name and task_named(name).fit:
            return self.of(task_named(name)).science("fit")
        job = self.model_copy(update={"fits": None}).resolved()
        tasks = STAGES[name].lineage if name else [task for task in STAGES.values() if task.section in job]
        job = {section: job[section] for section in ("seed", "model", "terms", *(task.section for task in tasks))}
        job["model"]["family"] = self.bayesian_model().eos.name
        job |= {"tables": self.tables.science} if self.tables else {}
        for entry in file_entries(job).values():
            entry["file"] = recorded_name(entry["file"])
        if self.predict and "predict" in job:
            job["predict"]["stars"] = read_stars(Path(self.predict.stars)).fingerprint()
        for section in NOT_SCIENCE.keys() & job.keys():
            job[section] = {key: value for key, value in job[section].items() if key not in NOT_SCIENCE[section]}
        return job

    def _check_models(self) -> None:
        for model in self.models():
            model.check()
            if self.population and self.population.tilt and not model.eos.family.has_nucleons:
                raise InputError(
                    f"population.tilt needs nuclear matter parameters, which {model.eos.name} does not have"
                )
            if self.population and (self.train or self.population.targets != list(NUCLEAR_TARGETS)):
                for request in self.population.requests.values():
                    _refuse_missing_target(model.eos, request)
        with within("fit", "."):
            (self.fit or FitSettings()).requests(self.bayesian_model().eos)

    def check(self) -> None:
        """Apply the rules that span sections."""
        for path in self.user_files:
            if not path.is_file():
                raise InputError(f"there is no file {path}")
        if len({path.name for path in self.user_files}) < len(self.user_files):
            raise InputError("two of the job's files have the same name, but a run folder keeps them side by side")
        if self.tables:
            self.tables.check()
            refuse_unanswerable(self.terms)
        if not self.tasks or not all(task.fit for task in self.tasks):
            self._check_models()
        for task in (task for task in self.tasks if task.fit):
            with within(f"fits.{task.fit}"):
                self.of(task)._check_models()
        if self.forecast and self.forecast.model:
            named_model(self.forecast.model)
        for name, section in (("evaluate", self.evaluate), ("forecast", self.forecast)):
            crusts = (*TABULATED_CRUSTS, "auto", "none") if getattr(section, "file", None) else CRUSTS
            if section and section.crust not in (None, *crusts):
                raise InputError(f"{name}: {unknown_name('crust', section.crust, crusts)}")
        if not self.tasks:
            sections = ", ".join(f"[{task.section}]" for task in STAGES.values())
            raise InputError(f"the job names no stage. Add at least one of {sections}")
        for task in self.tasks:
            for source in (STAGES[name] for name in task.after if task.name not in self.start.locations):
                if source not in self.tasks:
                    raise InputError(f"[{task.section}] needs a [{source.section}] section too")
        if self.mocks and self.population and min(split := self.mocks.split(self.population.size)) < 2:
            raise InputError(
                f"population.size is {self.population.size}, which leaves {split[0]} training, {split[1]} validation "
                f"and {split[2]} test models, but each needs at least 2"
            )
        if self.train and self.evaluate and self.evaluate.many_stars > (most := self.train.network.most_stars):
            raise InputError(
                f"evaluate.many_stars is {self.evaluate.many_stars}, but train.network.most_stars is {most}"
            )
        if self.population and self.mocks and self.train:
            if "paper" in self.train.methods and flag_count(self.population.requests):
                raise InputError("the paper's network gives no probabilities, so its targets cannot be only 0 or 1")
            weights = self.train.paper.network(self.mocks.stars, len(self.population.targets)).layers.size
            if self.train.paper.covariance == "full" and weights > MOST_WEIGHTS_WITH_FULL_COVARIANCE:
                raise InputError(
                    f"train.paper.covariance is 'full', which allows {MOST_WEIGHTS_WITH_FULL_COVARIANCE:,} weights, "
                    f"but this depth and width give {weights:,}"
                )
        if self.mocks and self.predict:
            if self.predict.noise_set not in (None, *self.mocks.noise_sets):
                raise InputError(f"predict: {unknown_name('noise_set', self.predict.noise_set, self.mocks.noise_sets)}")
            stars, method = len(read_stars(Path(self.predict.stars)).name), self.predict.method
            if method == "paper" and stars < self.mocks.stars:
                raise InputError(f"predict.stars lists {stars} stars, but the paper's network takes {self.mocks.stars}")
            if self.train and method not in ("exact", *self.train.methods):
                raise InputError(f"predict.method is {method!r}, which train.methods does not list")

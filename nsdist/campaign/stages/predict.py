"""predict: answer for the job's observed stars, into prediction.json."""

import contextlib
from pathlib import Path

from nsdist.campaign.cluster.comm import Comm
from nsdist.campaign.job import Job
from nsdist.campaign.plan import BASE_MEMORY, Plan
from nsdist.campaign.prediction import predict, predict_in_run
from nsdist.campaign.run_folder import RunFolder
from nsdist.campaign.tasks import Task
from nsdist.errors import InputError
from nsdist.formats.stars import read_stars
from nsdist.migration import stamped
from nsdist.store.files import write_json


def plan(job: Job) -> Plan:
    return Plan({}, {}, {}, 1, BASE_MEMORY)


def _predict(job: Job, folder: RunFolder) -> None:
    assert job.predict
    stars = read_stars(Path(job.predict.stars))
    answer = predict(folder, stars, method=job.predict.method, noise_set=job.predict.noise_set, bands=True).summary
    if job.train and "paper" in job.train.methods and job.predict.method != "paper":
        with contextlib.suppress(InputError):  # it is only a comparison, and takes far fewer catalogues
            answer["paper"] = predict_in_run(folder, stars, method="paper").summary
    write_json(folder.output("predict"), answer | {"job": stamped(job.science("predict"))})


def run(job: Job, folder: RunFolder, task: Task, comm: Comm) -> None:
    comm.from_root(lambda: _predict(job, folder))

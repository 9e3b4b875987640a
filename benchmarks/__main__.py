import argparse
import importlib
import os
import platform
import re
from pathlib import Path

from nsdist.campaign.cluster.launch import ONE_THREAD

NAMES = (
    "accuracy",
    "stars",
    "matter",
    "crust",
    "families",
    "dense_matter",
    "training",
    "scaling",
    "information",
    "any_model",
    "fit",
    "sampler",
    "published",
    "multimessenger",
    "library",
    "files",
    "release",
    "forecast",
    "cluster",
    "kills",
    "commands",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark is called {', '.join(unknown)}")

os.environ.update(ONE_THREAD, TF_CPP_MIN_LOG_LEVEL="3", JAX_PLATFORMS="cpu")
processor = Path("/proc/cpuinfo").read_text()
print(
    f"{re.findall('model name.*: (.*)', processor)[0]}, {len(os.sched_getaffinity(0))} cores, "
    f"{'AVX-512' if 'avx512f' in processor else 'no AVX-512'}, Python {platform.python_version()}"
)
for name in names:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__.splitlines()[0]}")
    for line in module.run():
        print(f"  {line}", flush=True)

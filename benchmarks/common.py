"""Ways to measure."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import event

from npsvm import NPSVM, NuNPSVM, ParNuFNPSVM

type Row = dict[str, Any]

MODELS = {"NPSVM": NPSVM, "ν-NPSVM": NuNPSVM, "par-ν-FNPSVM": ParNuFNPSVM}


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """The median wall time of as many calls as fill 0.3 s, and of three if they take under 1 s.

    A call in which Numba compiles does not count: the part ``startup`` measures that.
    """
    times: list[float] = []
    while sum(times) < (1 if len(times) < 3 else 0.3):
        with event.install_recorder("numba:compile") as compilations:
            started = time.perf_counter()
            function(*arguments)
            elapsed = time.perf_counter() - started
        if not compilations.buffer:
            times.append(elapsed)
    return float(np.median(times))


def in_new_process(setup: str, statement: str, **variables: str) -> Row:
    """A statement's wall time, the process's peak MB, and what ``setup`` put in ``measured``."""
    script = f"""
import json, resource, sys, time
def peak():
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
measured = {{}}
{setup}
started = time.perf_counter()
{statement}
print(json.dumps(dict(measured, seconds=time.perf_counter() - started, mb=peak())))
"""
    # Through a shell, because a direct child would inherit this process's own peak.
    command = ["sh", "-c", '"$0" -W error -c "$1"; exit', sys.executable, script]
    environment = os.environ | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each import would compile its source
    return json.loads(subprocess.check_output(command, env=environment))

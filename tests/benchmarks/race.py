"""Time one job beside its peers, and check that they agree."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info, threadpool_limits

from skcluster.selection import clear_cache

ENOUGH_SECONDS = 10  # of timing one side; a warm-up no longer shows in so long a run


@dataclass(frozen=True)
class InR:
    """A peer that R runs and times on the data frame ``x``, reading of files left out."""

    call: str
    digest: str  # turns ``result`` into the numbers to compare
    setup: str = ""


@dataclass(frozen=True)
class Job:
    """``ours`` and each peer take the data; ``agree`` takes our result and a peer's."""

    data: Callable[[], Any]
    ours: Callable[[Any], Any]
    peers: dict[str, Callable[[Any], Any] | InR] = field(default_factory=dict)
    agree: Callable[[Any, Any], bool] | None = None
    target: float | None = None  # the fastest peer's time over ours
    memory_limit: float | None = None  # GB
    calls: int = 1  # in each timing, for jobs too quick to time once


class Timing(NamedTuple):
    seconds: float
    agrees: bool


class Outcome(NamedTuple):
    seconds: float
    peak_gb: float
    peers: dict[str, Timing | None]  # None if it is not installed


def blas_kernels():
    libraries = (each for each in threadpool_info() if each["user_api"] == "blas")
    return {
        f"{each['internal_api']} {each['version']}, {each.get('architecture')}"
        for each in libraries
    }


def race(job, repeats):
    """Run in a fresh process, so that the peak memory is this job's: input, imports and all."""
    data = job.data()
    seconds, ours = _best_time(job.ours, data, 1, 1)
    unit = 1 if sys.platform == "darwin" else 1024
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    if job.peers:  # a job for memory alone runs once, and its time may include compiling
        seconds, ours = _best_time(job.ours, data, repeats, job.calls)

    peers = dict.fromkeys(job.peers)
    for name, peer in job.peers.items():
        if isinstance(peer, InR):
            if not shutil.which("Rscript"):
                continue
            peer_seconds, theirs = _best_time_in_r(peer, data, repeats)
        else:
            try:
                peer_seconds, theirs = _best_time(peer, data, 1 + repeats, job.calls)
            except ImportError:
                continue
            if peer_seconds < ENOUGH_SECONDS / 3:  # a longer job gains from its threads
                with threadpool_limits(1):
                    peer_seconds = min(peer_seconds, _best_time(peer, data, 1, job.calls)[0])
        peers[name] = Timing(peer_seconds, job.agree is None or bool(job.agree(ours, theirs)))
    return Outcome(seconds, peak_gb, peers)


def _best_time(function, data, repeats, calls):
    best, deadline = np.inf, time.perf_counter() + ENOUGH_SECONDS
    for _ in range(repeats):
        result = None  # frees the last one
        start = time.perf_counter()
        for _ in range(calls):
            clear_cache()  # or a fit would find the last one's tree
            result = function(data)
        best = min(best, (time.perf_counter() - start) / calls)
        if time.perf_counter() > deadline:
            break
    return best, result


def _best_time_in_r(peer, data, repeats):
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(data).to_csv(Path(folder, "x.csv"), index=False)
        script = f"""
            x <- read.csv("x.csv", stringsAsFactors = TRUE, na.strings = "")
            {peer.setup}
            best <- Inf
            for (i in 1:{repeats}) if (i == 1 || (i - 1) * best < {ENOUGH_SECONDS})
                best <- min(best, system.time(result <- {peer.call})[[3]])
            writeBin(as.double(c(best, {peer.digest})), "out.bin")
        """
        Path(folder, "peer.R").write_text(script)
        subprocess.run(["Rscript", "peer.R"], cwd=folder, check=True)
        numbers = np.fromfile(Path(folder, "out.bin"))
    return numbers[0], numbers[1:]

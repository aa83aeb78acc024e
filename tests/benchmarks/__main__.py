"""Race jobs against their peers; print the ratios and our peak memory.

A ratio is the peer's time over ours: same input, both warm, best of the repeats.
The exit status is 1 if any results disagree.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch

from tests.benchmarks.jobs import JOBS, run
from tests.benchmarks.race import blas_kernels


def report(name, outcome):
    job = JOBS[name]
    line = f"{name:<26}{outcome.seconds:9.4f} s   peak {outcome.peak_gb:.2f} GB"
    if job.memory_limit:
        line += f" (limit {job.memory_limit}: {verdict(outcome.peak_gb <= job.memory_limit)})"
    if job.target and (times := [peer.seconds for peer in outcome.peers.values() if peer]):
        line += f"   target {job.target}x: {verdict(min(times) / outcome.seconds >= job.target)}"
    print(line)
    for peer, timing in outcome.peers.items():
        if timing is None:
            print(f"  {peer:<24}not installed")
            continue
        agreement = "" if not job.agree else "agrees" if timing.agrees else "DISAGREES"
        ratio = timing.seconds / outcome.seconds
        print(f"  {peer:<24}{timing.seconds:9.4f} s {ratio:7.2f}x   {agreement}", flush=True)


def verdict(met):
    return "met" if met else "MISSED"


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Jobs: " + ", ".join(JOBS))
    parser.add_argument("patterns", nargs="*", default=["*"], help="names, such as gower or 'pam*'")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    names = [name for name in JOBS if any(fnmatch(name, wanted) for wanted in arguments.patterns)]
    if not names:
        parser.error("no job has such a name; --help lists them")

    for pinned in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # an old kernel would slow the peers
        os.environ.pop(pinned, None)
    print("BLAS:", in_new_process(blas_kernels))
    all_agree = True
    for name in names:
        outcome = in_new_process(run, name, arguments.repeats)
        report(name, outcome)
        all_agree &= all(peer.agrees for peer in outcome.peers.values() if peer)
    return 0 if all_agree else 1


if __name__ == "__main__":
    raise SystemExit(main())

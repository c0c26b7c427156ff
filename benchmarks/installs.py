"""A cold install and a test run, in a box and outside. Names on the command line choose the projects."""

import re
import statistics
import sys
import time
from itertools import pairwise

from benchmarks.harness import report, scratch_user, supervisor_peak
from matebox.demo.model import Bash
from matebox.gateway.egress.clients import NO_UPDATE_CHECKS
from matebox.sandbox.trees import remove_tree
from support.published import PROJECTS, check_out, inside, outside

DEFAULT = ("idna", "click", "more-itertools", "minimist", "fastq")
# Short jobs are the noisiest, and get the most rounds.
SECONDS_A_COMPARISON, LEAST_ROUNDS = 10, 2
_CLOCK = "\necho clock $(date +%s.%N)\n"


def seconds(run, user, folder, *scripts):
    """Of each script alone, and last of all that `run` takes."""
    began = time.perf_counter()
    output = run(user, _CLOCK.join(["", *scripts, ""]), cwd=folder)
    clocks = map(float, re.findall(r"clock (\d+\.\d+)", output))
    return *(end - start for start, end in pairwise(clocks)), time.perf_counter() - began


def in_turns(measure):
    """The medians of `measure(inside)` and of `measure(outside)`, which goes last."""
    samples, deadline = {inside: [], outside: []}, time.monotonic() + SECONDS_A_COMPARISON
    while len(samples[inside]) < LEAST_ROUNDS or time.monotonic() < deadline:
        # Not in strict turns: a registry's own cache can run out every other time.
        for run in (outside, inside, inside, outside):
            samples[run].append(measure(run))
    return [list(map(statistics.median, zip(*taken, strict=True))) for taken in samples.values()]


def beside(box, host):
    return f"{host:.2f} s outside, {box:.2f} s in a box ({box / host:.2f}x)"


def make_cold(user, folder):
    """Nothing installed, and empty caches. Matebox's own state stays, as it does from day to day."""
    user.scratch.git(folder, "clean", "-qfdx")
    for cache in (".cache", ".npm", ".local/share/pnpm", ".yarn"):
        remove_tree(user.scratch.home / cache)


def installing(user, project, folder):
    def install(run):
        make_cold(user, folder)
        return seconds(run, user, folder, project.install)

    # This is also the warm-up, in which Matebox finds the registry.
    make_cold(user, folder)
    peak = supervisor_peak(user, "install", [Bash(project.install)], cwd=folder)
    (box, whole), (host, _) = in_turns(install)
    return {
        "cold install": beside(box, host),
        "  with the box's start and end": beside(whole, host),
        "  the supervisor's peak": f"{peak:.0f} MB",
    }


def testing(user, project, folder):
    """A box borrows the dependencies, but no other ignored file. Its first run fills caches such as `__pycache__`."""
    user.scratch.git(folder, "add", "--all")

    def test_twice(run):
        user.scratch.git(folder, "clean", "-qfdx", "--exclude=.venv", "--exclude=node_modules", "--exclude=target")
        return seconds(run, user, folder, project.test, project.test)

    outside(user, project.test, cwd=folder)
    (first, later, whole), (fresh, warm, _) = in_turns(test_twice)
    return {
        "test run": beside(later, warm),
        "first test run, beside a fresh checkout's": beside(first, fresh),
        "  beside a used checkout's": beside(first, warm),
        "  and with the box's start and end": beside(whole - later, warm),
    }


def main():
    for project in (each for each in PROJECTS if each.name in (sys.argv[1:] or DEFAULT)):
        with scratch_user(files=1) as user:
            user.environ |= NO_UPDATE_CHECKS  # Outside too, or an empty cache would slow only that side.
            folder = check_out(user, project)
            figures = installing(user, project, folder) | testing(user, project, folder)
        report(f"{project.name}, with {project.programs.split()[0]}", figures)


if __name__ == "__main__":
    main()

"""The real commands on large inputs, beside git. Arguments: the parts to run, and `--tenth` for a tenth of each size.

Each figure is wall time, then the CPU time and the largest process's memory of what the command waited for.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager

from benchmarks import large_inputs
from benchmarks.harness import ms, report, scratch_user, source_files
from benchmarks.run import bare_claude
from matebox.demo.github import FakeGitHub
from matebox.demo.model import Bash, Say
from support.docker import IMAGE, Docker
from support.starting import PUSH, host
from support.user import MATEBOX, eventually

ROUNDS = 3
EDIT = "echo changed >> src/part1/module1.py && echo new > new.txt"
# A child of this process would count the memory that built the inputs as its own.
_MEASURE = """import os, sys
status, used = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[1:]
print("\\n", used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))"""
MEASURED = (sys.executable, "-IS", "-c", _MEASURE)


class Bench:
    def __init__(self, user):
        self.user = user
        self.samples = defaultdict(list)

    def time(self, label, *argv, env=None, first_request=False):
        user, asked = self.user, len(self.user.model.requests)
        # Otherwise a command pays for writing out what the one before it left.
        os.sync()
        with tempfile.TemporaryFile() as output:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.PIPE}
            argv = [*MEASURED, *map(str, argv)]
            began = time.time()
            done = subprocess.run(argv, cwd=user.project, env=env or user.environ, text=True, check=False, **pipes)
            seconds = time.time() - began
        assert done.returncode == 0, f"{label} failed:\n{done.stderr}\n{user.bug_logs()}"
        if first_request:
            self.samples[f"{label}: first request"].append([user.model.requests[asked].arrived - began])
        self.samples[label].append([seconds, *map(float, done.stderr.split()[-2:])])

    def matebox(self, *args, label=None, **options):
        self.time(label or args[0], MATEBOX, *args, **options)

    def worktree(self):
        folder = tempfile.mkdtemp(dir=self.user.scratch.root)
        self.time("git worktree add", "git", "worktree", "add", "--detach", folder)

    def inside(self, label, name):
        """Reads the times that `stopwatch` printed in a box."""
        for event in self.user.log(name):
            if event["type"] == "tool_result" and event["text"].startswith(f"{label}="):
                self.samples[f"in the box: {label}"].append([int(event["text"].partition("=")[2]) / 1e9])

    def median(self, label):
        return [statistics.median(column) for column in zip(*self.samples[label], strict=True)]

    def figure(self, label):
        seconds, *used = self.median(label)
        if used:
            return f"{ms(seconds)}, CPU {ms(used[0])}, {used[1] / 1024:.0f} MB"
        if label.endswith("first request") and "git worktree add" in self.samples:
            return f"{ms(seconds)}, {seconds / self.median('git worktree add')[0]:.2f} times git worktree add"
        return ms(seconds)


def stopwatch(command):
    return Bash(f'began=$(date +%s%N) && {command} > /dev/null 2>&1 && echo "{command}=$(($(date +%s%N) - began))"')


@contextmanager
def bench(title):
    with scratch_user() as user:
        measured = Bench(user)
        yield measured
        report(title, {label: measured.figure(label) for label in measured.samples})


def files(number):
    with bench(f"{number:,} files") as b:
        large_inputs.many_files(b.user, number)
        bare, bare_environ = bare_claude(b.user)
        for _ in range(ROUNDS):
            b.worktree()
            b.user.model.script = []
            b.time("bare Claude Code", *bare, env=bare_environ, first_request=True)
            b.user.model.script = [stopwatch("git status"), Bash(EDIT), Say("Done.")]
            b.matebox("run", "--name", "first", "go", label="run, first box", first_request=True)
            eventually(lambda: not b.user.processes(), seconds=300)
            b.matebox("run", "--name", "later", "go", label="run, later box", first_request=True)
            b.inside("git status", "later")
            b.time("git status", "git", "status")
            for command in ("diff", "apply", "undo", "logs"):
                b.matebox(command, "later")
            b.matebox("resume", "later", "again")
            b.matebox("exec", "--", "true")
            b.matebox("ls")
            b.matebox("rm", "--force", "later")
            b.matebox("gc", "--force")


def commits(number):
    with bench(f"{number:,} commits") as b, FakeGitHub(b.user.scratch.root / "github") as github:
        large_inputs.many_commits(b.user, number)
        url = host(b.user, github).clone_url
        b.user.git("update-ref", "refs/remotes/origin/main", "HEAD")
        commit = Bash("echo new > new.txt && git add -A && git commit -qm New")
        b.time("git clone --no-local", "git", "clone", "--no-local", ".", "../clone")
        for turn in range(ROUNDS):
            b.user.model.script = [commit, stopwatch(PUSH)]
            for which in ("first", "later"):
                start = ("start", "--once", "--query", "go", "--branch", f"{which}{turn}", "--name", f"pr-{which}")
                b.matebox(*start, label=f"start, {which} box", first_request=True)
            b.inside(PUSH, "pr-later")
            b.user.model.script = [commit, Bash(PUSH)]
            b.user("start", "--once", "--query", "go", "--branch", f"held{turn}", "--no-pr")
            b.matebox("push", "--yes")
            b.user.model.script = [commit]
            for which in ("first", "later"):
                b.matebox("run", "--name", which, "go", label=f"run, {which} box", first_request=True)
            for command in ("diff", "apply", "undo"):
                b.matebox(command, "later")
            b.matebox("gc", "--force")
        b.user.project = b.user.scratch.home
        for turn in range(ROUNDS):
            start = ("start", "--once", "--query", "go", "--repo", url, "--branch", f"far{turn}", "--no-pr")
            b.matebox(*start, label="start --repo, first box", first_request=True)
            b.user("gc", "--force")


def container(number):
    """Only when it is named, under `scripts/with-docker`."""
    with bench(f"{number:,} commits, on Docker") as b:
        large_inputs.many_commits(b.user, number)
        engine = Docker(b.user.scratch, b.user.environ)
        try:
            for _ in range(ROUNDS):
                for which in ("first", "later"):
                    b.matebox("run", "--image", IMAGE, "go", label=f"run, {which} box", first_request=True)
                b.user("gc", "--force")
        finally:
            engine.clear_away()


def dependencies(megabytes):
    with bench(f"{megabytes:,} MB of node_modules") as b:
        large_inputs.node_modules(b.user, megabytes)
        b.time("cp -a", "cp", "-a", "node_modules", "../copy")
        for _ in range(ROUNDS):
            b.matebox("run", "go", first_request=True)
            b.matebox("exec", "--", "test", "-f", "node_modules/package0/lib/file0.js")
            b.matebox("rm")
            b.matebox("gc")


def transcript(megabytes):
    with bench(f"{megabytes:,} MB of transcript") as b:
        b.user("run", "--name", "long", "go")
        large_inputs.lengthen_transcript(b.user, "long", megabytes)
        for _ in range(ROUNDS):
            for words in ("logs", "logs --json", "logs --receipt", "ls", "diff", "resume long again"):
                b.matebox(*words.split(), label=words.removesuffix(" long again"))
        b.matebox("rm")


def pull(number):
    with bench(f"A pull request of {number:,} files") as b, FakeGitHub(b.user.scratch.root / "github") as github:
        repository = host(b.user, github)
        added = {f"added/{name}": text for name, text in source_files(number).items()}
        change = "sed -i s/VALUE/NUMBER/ added/src/*/*.py && git commit -qam Rename"
        b.user.model.script = [stopwatch("matebox pr view"), Bash(change), stopwatch(PUSH), Say("Done.")]
        for turn in range(ROUNDS):
            repository.push("maintainer", f"wide{turn}", added, "Add files")
            opened = repository.open_pull("maintainer", f"wide{turn}", "Add files", "").number
            b.matebox("pr", "view", opened, label="pr view")
            b.matebox("start", "--once", "--query", "go", "--pr", opened, "--name", f"pr{turn}", first_request=True)
            b.inside("matebox pr view", f"pr{turn}")
            b.inside(PUSH, f"pr{turn}")
            b.matebox("diff")
        b.user.model.script = [Bash(f"seq {number} | split -l 1 -a 4 - part"), Say("Done.")]
        for _ in range(ROUNDS):
            b.matebox("run", "go", label="run that writes as many")
            b.matebox("apply")
            b.matebox("undo")


def run_parts(sizes, only_by_name=()):
    named = set(sys.argv[1:]) - {"--tenth"}
    for part, size in sizes.items():
        if part.__name__ in named or not (named or part in only_by_name):
            part(size // 10 if "--tenth" in sys.argv else size)


if __name__ == "__main__":
    SIZES = {files: 50_000, commits: 100_000, dependencies: 1000, transcript: 200, pull: 3000, container: 100_000}
    run_parts(SIZES, only_by_name=[container])

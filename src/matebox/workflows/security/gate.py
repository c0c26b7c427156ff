"""One run of the gate, from what was asked to a report. Whatever goes wrong ends in an error, never in a pass."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from matebox import __version__
from matebox.box.project import Project
from matebox.box.state import Box
from matebox.box.workspace import Workspace, late_history, prepare_commit, prepare_snapshot, refs
from matebox.config.load import Config
from matebox.config.model_access import model_access
from matebox.config.variables import held_secrets
from matebox.errors import MateboxError, ServiceError, UsageError
from matebox.forge import actions
from matebox.policy.lossless import legible
from matebox.policy.security.diff import Skipped, is_excluded, split
from matebox.policy.security.findings import Threshold, clean, distinct
from matebox.policy.security.record import Record
from matebox.policy.security.report import Report
from matebox.policy.security.results_file import MAX_BYTES, read_results
from matebox.sandbox.trees import remove_tree
from matebox.workflows.launch import Launched
from matebox.workflows.new_box import check_agent_can_run, new_box
from matebox.workflows.security import rules as defaults
from matebox.workflows.security import subject as subjects
from matebox.workflows.security.change import Change, Tree
from matebox.workflows.security.memory import Memory, fingerprint
from matebox.workflows.security.review import Assignment
from matebox.workflows.security.review_box import TITLE, review_in_box
from matebox.workflows.security.rules import Rules, read_rules

if TYPE_CHECKING:
    from matebox.workflows.security.pull_gate import PullGate


class Request(NamedTuple):
    base: str | None
    pull: str | None
    config_path: str
    findings: Path | None
    fail_on: Threshold | None
    model: str | None
    budget: float | None
    comment: bool


class Gate:
    def __init__(self, request: Request, project: Project, config: Config, follow: Callable[[Launched], None]) -> None:
        self._request, self._project, self._config, self._follow = request, project, config, follow
        self._environ = config.environ
        self._held = held_secrets(config.environ)
        self._report = Report(scanner_run_url=actions.run_url(config.environ))
        self._pull: PullGate | None = None

    def run(self) -> Report:
        try:
            self._judge()
        except MateboxError as error:
            self._report.conclude(error)
        self._report.reason = clean(self._report.reason, self._held)
        return self._report

    def _judge(self) -> None:
        request, report = self._request, self._report
        if request.pull or (actions.on_runner(self._environ) and not request.base):
            from matebox.workflows.security.pull_gate import PullGate

            self._pull = PullGate(request.pull, self._project, self._environ, comment=request.comment)
            report.pr_number, report.pr_url = self._pull.target.number, self._pull.target.url
        if not request.findings:
            self._check_key()
        subject = (
            self._pull.subject() if self._pull else subjects.in_checkout(self._project, request.base, self._environ)
        )
        with subject.reading_base() as base:
            rules = read_rules(base, request.config_path, fail_on=request.fail_on, model=request.model)
        report.fail_on, report.base_sha = rules.fail_on, subject.start
        with new_box(self._project, self._config, None, TITLE) as box:
            change, tree, head = self._copy(subject, rules, box)
            report.head_sha = subject.head or subject.base.git.text("rev-parse", "HEAD")
            report.files_changed = change.size
            report.not_reviewed += change.skipped
            if request.findings:
                mark, error = "", None
                self._import(request.findings, rules, change, tree)
            else:
                mark = fingerprint(__version__, model_access(self._environ).base_url, change, rules)
                error = self._review(box, rules, change, tree, head, mark)
        if not (error and box.exists):
            # Left behind, it would be the box that a bare `matebox apply` means.
            box.delete()
            remove_tree(box.directory)
        box.lock.release()
        report.conclude(error)
        if self._pull:
            self._pull.finish(report, error, mark, rules, change)

    def _check_key(self) -> None:
        if not model_access(self._environ).credentials:
            hint = "set ANTHROPIC_API_KEY"
            if actions.on_runner(self._environ):
                hint = "set `api-key`; forks and Dependabot get no secrets, so they need examples/security-forks.yml"
            raise ServiceError("there is no key for the model, so nothing was reviewed", hint=hint)
        check_agent_can_run(self._config)

    def _copy(self, subject: subjects.Subject, rules: Rules, box: Box) -> tuple[Change, Tree, str]:
        if subject.head:
            prepare_commit(
                subject.base.git.directory,
                subject.head,
                box.directory,
                "review",
                self._environ,
                lacks_history=subject.lacks_history,
            )
        else:
            left_out = prepare_snapshot(self._project, box.directory, box.paths.stores, self._environ, held=self._held)
            reason = "uncommitted, and secret or unreadable"
            self._report.not_reviewed += [Skipped(legible(path), reason) for path in left_out]
        git = Workspace(box.directory, self._environ).repository
        if not subject.head:
            late_history.store_files_of(git, self._project.root, subject.start, self._environ)
        head = subject.head or git.text("rev-parse", refs.START)
        return Change(git, subject.start, head, rules.excluded), Tree(git, head, self._project.root, self._held), head

    def _review(self, box: Box, rules: Rules, change: Change, tree: Tree, head: str, mark: str) -> MateboxError | None:
        report, memory = self._report, Memory(self._environ, mark)
        last, may_spend = self._pull.start(rules) if self._pull else (None, True)
        if not change.files:
            return None
        if known := last if last and last.fingerprint == mark else memory.recall():
            report.findings, report.source = known.findings, "earlier review"
            return None
        if self._pull and not may_spend:
            raise self._pull.unapproved(rules)
        earlier = list(filter(None, map(tree.relocate, last.findings if last else ())))
        assignment = Assignment(head, split(change.files.values()), earlier, rules.reviewer, rules.refuter)
        reviewed = review_in_box(box, self._project, self._limited(rules), assignment, self._follow)
        report.findings, report.refuted, report.cost_usd = reviewed.findings, reviewed.refuted, reviewed.cost_usd
        report.not_reviewed[:0] = reviewed.missed
        if not reviewed.error:
            memory.keep(Record(head=head, complete=True, findings=reviewed.findings, fingerprint=mark))
        return reviewed.error

    def _limited(self, rules: Rules) -> Config:
        settings = replace(
            self._config.settings,
            model=rules.model,
            budget=self._request.budget or rules.settings.budget or defaults.DEFAULT_BUDGET_USD,
            max_turns=rules.settings.max_turns or defaults.DEFAULT_MAX_TURNS,
            timeout=self._config.settings.timeout or defaults.DEFAULT_TIMEOUT_SECONDS,
        )
        return self._config._replace(settings=settings)

    def _import(self, file: Path, rules: Rules, change: Change, tree: Tree) -> None:
        self._report.source = "file"
        if self._pull and self._pull.event and not rules.settings.external_findings:
            raise UsageError(
                "the base branch does not allow another scanner's findings in place of the review",
                hint="set `mates.security.external_findings: true` there",
            )
        if self._pull and {tree.relative(str(path)) for path in (file.absolute(), file.resolve())} & tree.blobs.keys():
            raise ServiceError(f"{file} is committed, so it is no scanner's word", hint="remove it from the branch")
        try:
            with file.open("rb") as opened:
                data = opened.read(MAX_BYTES + 1)
        except OSError as error:
            raise ServiceError(f"cannot read {file}: {error.strerror}", hint="check that the scanner ran") from error
        claims = read_results(data, str(file), lambda path, line: change.shows(tree.relative(path), line))
        findings = map(tree.identify, claims)
        self._report.findings = distinct(each for each in findings if not is_excluded(each.file, rules.excluded))

"""The files and history that a publishing box starts with."""

from pathlib import Path

from msgspec.structs import replace

from matebox.box.project import Project
from matebox.box.state import Box
from matebox.box.workspace import late_history, manifest, prepare_commit, refs
from matebox.config.load import Config
from matebox.errors import UsageError
from matebox.gateway.git.destination import Destination, Tips
from matebox.gateway.git.mirror import Found
from matebox.gateway.git.record import Record
from matebox.git import Git
from matebox.guest.workspace_files import objects_directory
from matebox.policy.events import Notice
from matebox.workflows.new_box import snapshot_checkout


def prepare_files(
    box: Box, destination: Destination, checkout: Path | None, config: Config, *, include_local: bool
) -> list[Notice]:
    mirror, own, notices = destination.mirror, None, []
    # Not git in the checkout itself, which in a partial clone would download into it.
    both = mirror.git.also_reading(objects_directory(str(checkout))) if checkout else mirror.git
    if checkout:
        name = "HEAD" if include_local else f"refs/heads/{destination.branch}"
        own = Git.checkout(checkout, config.environ).resolve(name)

    def reaches_own(found: Found) -> bool:
        tips = [tip for tip in found if tip]
        return not own or all(both.can_compare(own, tip) for tip in (tips if include_local else tips[-1:]))

    tips = destination.fetch_latest(reaches_own)
    repository = Git.owned(box.directory / refs.REPOSITORY, config.environ)
    record = Record(repository, destination)
    if checkout and include_local:
        notices = snapshot_checkout(box, Project(checkout, is_repository=True), config)
        if mirror.gave_only_latest:
            late_history.owe_fetch(repository.directory)
        record.set_tips(tips)
        _put_on_branch(repository.also_reading(objects_directory(str(checkout))), destination, tips)
    else:
        prepare_commit(
            mirror.path,
            tips.start,
            box.directory,
            destination.branch,
            config.environ,
            checkout,
            lacks_history=mirror.gave_only_latest,
        )
        record.set_tips(tips)
        if own and not both.is_ancestor(own, tips.start):
            text = f"your unpushed commits on {destination.branch} are not in the box"
            notices = [Notice(text, "push them first, or start with --include-local", "warning")]
    return notices


def _put_on_branch(repository: Git, destination: Destination, tips: Tips) -> None:
    """The user's edits stay uncommitted, so that they get a proper commit, with its hooks and its signature."""
    head = repository.resolve(refs.BASE)
    if not head or repository.attempt("merge-base", head, tips.base).code:
        raise UsageError(f"your checkout shares no history with {destination.base}", hint="leave out --include-local")
    if tips.branch and not repository.is_ancestor(tips.branch, head):
        raise UsageError(
            f"{destination.branch} has commits on the remote that your checkout lacks",
            hint=f"switch to {destination.branch} and pull, or leave out --include-local",
        )
    state = manifest.load(repository.directory, manifest.State)
    top, *nested = state.repositories
    top = replace(top, head=head, branch=destination.branch)
    manifest.save(repository.directory, replace(state, repositories=[top, *nested]))
    repository.run("update-ref", refs.HEAD, head)

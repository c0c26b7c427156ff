"""A mate's one commit: making it, knowing it again, and carrying it to a newer base."""

from collections.abc import Iterable

from matebox.config.mates_catalog import Mate
from matebox.gateway.git.signing import Signer
from matebox.git import Git
from matebox.policy.text import one_line
from matebox.workflows.mates.edits import read_edits, tree_with

# The identity that Claude Mates used, so that its open pull requests and any filters on it carry over.
BOT_NAME, BOT_EMAIL = "Claude Mates [bot]", "claude-mates[bot]@users.noreply.github.com"


def subject(mate: Mate, noun: str) -> str:
    return f"{one_line(f'{mate.commit_prefix}: {mate.description}', 120)} {noun} [{mate.label}]"


def make_commit(git: Git, tree: str, parent: str, mate: Mate, signer: Signer | None = None) -> str:
    """No word of the model's is in the message, where it could close an issue or skip CI."""
    name, _, email = signer.committer.rstrip(">").rpartition(" <") if signer else (BOT_NAME, "", BOT_EMAIL)
    as_bot = git.with_env(
        GIT_AUTHOR_NAME=BOT_NAME, GIT_AUTHOR_EMAIL=BOT_EMAIL, GIT_COMMITTER_NAME=name, GIT_COMMITTER_EMAIL=email
    )
    commit = as_bot.text("commit-tree", "-p", parent, "-m", subject(mate, "findings"), tree)
    if not signer:
        return commit
    payload = git.run("cat-file", "commit", commit).stdout
    header = b"\ngpgsig " if len(commit) == 40 else b"\ngpgsig-sha256 "
    signed = payload.replace(b"\n\n", header + signer.sign(payload).strip().replace(b"\n", b"\n ") + b"\n\n", 1)
    return git.text("hash-object", "-t", "commit", "-w", "--stdin", stdin=signed)


def is_all_the_bots(git: Git, tip: str, base: str) -> bool:
    """Someone who amends a commit becomes its committer."""
    return set(git.text("log", "--format=%ae%n%ce", f"{base}..{tip}").splitlines()) <= {BOT_EMAIL}


def carry(git: Git, tip: str, base: str) -> tuple[str, list[str]]:
    """The tree of `base` with the fixes of `tip`, and the files whose fixes no longer fit and were left out."""
    merged = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, tip)
    if merged.code not in (0, 1):  # Git before 2.38, or no shared history.
        return git.text("rev-parse", f"{base}^{{tree}}"), git.fields(
            "diff-tree", "-r", "-z", "--name-only", f"{tip}^", tip
        )
    tree, *conflicts = merged.text.rstrip("\0").split("\0")
    edits = read_edits(git, base, tree)
    if conflicts:
        # Half of a conflicted move must not stay.
        fitting = [edit for edit in edits if edit.path not in conflicts and edit.old_path == edit.path]
        fitting = [edit for edit in fitting if not (edit.is_new or edit.is_deletion) and edit.text is not None]
        lost = {*conflicts, *(edit.old_path for edit in edits if edit not in fitting and not edit.is_new)}
        return tree_with(git, base, fitting), sorted(lost)
    return tree, []


def declined_fixes(git: Git, tips: Iterable[str], base: str) -> tuple[list[str], list[str]]:
    """The marks of what the pull requests with these last commits proposed, and the files."""
    marks, paths = set(), set()
    for tip in tips:
        if start := git.attempt("merge-base", base, tip).text:
            for edit in read_edits(git, start, tip):
                marks |= edit.marks()
                paths.add(edit.old_path)
    return sorted(marks), sorted(paths)

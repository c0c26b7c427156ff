"""What a mate decides to review, through the real command."""

import pytest

from support.mates import RENAMED_FLAG, commit_aged
from support.scratch import write

GUIDE = {"docs/guide.md": "# Guide\n\nStart there.\n"}


def empty_commits(project, number):
    for _ in range(number):
        project.user.git("commit", "-q", "--allow-empty", "-m", "Nothing")


def test_a_change_to_code_alone_starts_the_docs_and_tests_mates(local, model):
    local.land(RENAMED_FLAG)
    docs = local.plan()
    assert (docs["skip"], docs["since"], docs["window_source"]) == (None, local.first, "24h-fallback")
    assert (docs["review_set"], docs["related"]) == ([], ["README.md"])
    assert local.plan("tests")["related"] == ["tests/test_cli.py"]
    assert "README.md mentions --out-dir" in local.user("mates", "plan", "docs").stdout
    assert not model.requests
    assert not local.cursors()


def test_each_kind_of_empty_window_has_its_name(local):
    assert local.plan()["skip"] == "window_empty"
    local.land({"src/new.py": "x = 1\n"})
    assert local.plan()["skip"] == "none_in_scope"
    write(local.path, {".claude-mates.yml": "mates: {docs: {max_window_hours: 1000}, tests: {enabled: false}}"})
    assert local.plan()["skip"] == "no_window"
    assert local.plan("tests")["skip"] == "disabled"


def test_commits_from_a_long_weekend_are_not_missed_after_an_idle_first_run(local):
    assert local.run([])["skip"] == "window_empty"
    local.land(GUIDE, hours=60)
    local.land({"docs/other.md": "# New\n"})
    plan = local.plan(event="schedule")
    assert (plan["window_source"], plan["review_set"]) == ("cursor", ["docs/guide.md", "docs/other.md"])


def test_the_old_marker_is_the_fallback_and_covers_what_landed_before_its_merge(local):
    git = local.user.git
    git("checkout", "-q", "-b", "claude-mate/docs/2026-01-01-0600")
    marked = commit_aged(local.scratch, local.path, {"docs/other.md": "# Fixed\n"}, 100, "docs: x [claude-mate:docs]")
    git("checkout", "-q", "main")
    local.land(GUIDE, hours=90)
    git("merge", "-q", "--no-ff", "-m", "Merge pull request #1 from o/claude-mate/docs/1\n\n[claude-mate:docs]", marked)
    git("push", "-q", "origin", "main")
    plan = local.plan(event="schedule")
    assert (plan["since"], plan["window_source"], plan["review_set"]) == (marked, "cursor", ["docs/guide.md"])


@pytest.mark.parametrize("prefix", ["claude-mate", "upkeep"])
def test_a_mates_own_commits_start_nothing_but_hide_no_persons(local, prefix):
    local.land({".claude-mates.yml": f"labels:\n  prefix: {prefix}\n"}, hours=100)
    local.land({"docs/other.md": "# Fixed\n"}, f"chore: Dead code findings [{prefix}:dead-code]")
    assert local.plan(event="push")["skip"] == "self_loop"
    assert local.plan(event="workflow_dispatch")["review_set"] == ["docs/other.md"]
    local.land(GUIDE)
    local.land({"src/cli.py": "# Tidied\n"}, f"refactor: Logic findings [{prefix}:logic]")
    assert "docs/guide.md" in local.plan(event="schedule")["review_set"]
    assert local.plan(event="pull_request", GITHUB_HEAD_REF=f"{prefix}/docs/1")["skip"] == "self_loop"


def test_a_release_commit_does_not_block_the_nightly_run(local):
    local.land({"docs/other.md": "1.0\n"}, "docs: Update CHANGELOG for v1.0")
    assert local.plan(event="schedule")["skip"] == "no_human_work"
    local.land(GUIDE)
    local.land({"VERSION": "1.1\n"}, "Release [skip release]")
    assert local.plan(event="push")["skip"] == "release_automation"
    assert "docs/guide.md" in local.plan(event="schedule")["review_set"]


def test_the_scope_comes_before_the_cut_and_names_arrive_as_they_are(local):
    names = ["docs/größe.md", "docs/x''' + __import__('os').system('touch pwned') + '''.md", 'docs/z"\n$(id).md']
    local.land({**{f"assets/{number}.txt": "x" for number in range(250)}, **dict.fromkeys(names, "# Page\n")})
    assert local.plan()["review_set"] == names
    assert not (local.path / "pwned").exists()


def test_default_paths_suit_any_language(local):
    sources = ["cmd/main.go", "lib/a.rb", "src/a.rs", "src/main/java/A.java", "web/a.tsx"]
    tests = ["cmd/main_test.go", "spec/a_spec.rb", "src/test/java/ATest.java", "web/a.test.tsx"]
    local.land({name: f"// {name}\n" for name in [*sources, *tests, "vendor/x/x.go", "web/node_modules/a/README.md"]})
    assert local.plan("dead-code")["review_set"] == local.plan("logic")["review_set"] == sources
    assert local.plan("tests")["review_set"] == tests
    assert local.plan("docs")["skip"] == "none_in_scope"


def test_exclude_and_allowed_paths_shape_the_review_set_and_related(local):
    local.land({**RENAMED_FLAG, **GUIDE, "docs/other.md": "# New\n", "notes/a.txt": "a\n"})
    config = "exclude: [README.md]\nmates:\n  docs:\n    allowed_paths: ['*.md', notes/]\n    exclude: ['other.*']\n"
    write(local.path, {".claude-mates.yml": config})
    plan = local.plan()
    assert (plan["review_set"], plan["related"]) == (["docs/guide.md", "notes/a.txt"], [])


def test_related_is_capped_and_the_surest_mentions_stay(local):
    local.land({f"docs/{number}.md": f"See src/cli.py, {number}\n" for number in range(30)}, hours=100)
    local.land(RENAMED_FLAG)
    plan = local.plan()
    assert (plan["related"][0], len(plan["related"]), plan["related_left_out"]) == ("README.md", 20, 11)


@pytest.mark.parametrize("cut", ["--depth=1", "--filter=blob:none"])
def test_shallow_and_partial_clones_plan_alike_and_are_left_untouched(local, cut):
    local.land(RENAMED_FLAG, hours=2)
    local.land(GUIDE)
    whole = local.plan()
    local.scratch.git(local.remote, "config", "uploadpack.allowFilter", "true")
    local.user.git("clone", "-q", cut, f"file://{local.remote}", clone := local.scratch.root / "cut")
    local.user.project, before = clone, sorted(clone.rglob("*"))
    assert local.plan() == whole
    assert sorted(clone.rglob("*")) == before


def test_a_shallow_checkout_with_no_origin_is_read_as_far_back_as_it_goes(local):
    since = local.land(GUIDE)
    local.land(RENAMED_FLAG)
    local.user.git("clone", "-q", "--depth=2", f"file://{local.remote}", clone := local.scratch.root / "cut")
    local.user.project = clone
    local.user.git("remote", "remove", "origin")
    plan = local.plan("docs", "--since", "HEAD~")
    assert (plan["since"], plan["related"]) == (since, ["README.md"])


@pytest.mark.parametrize("cut", [(), ("--filter=blob:none",)])
def test_a_shallow_checkout_fetches_only_back_to_the_cursor_and_misses_nothing(local, cut):
    git = local.user.git
    git("checkout", "-q", "-b", "side")
    commit_aged(local.scratch, local.path, {"docs/side.md": "# Side\n"}, 200, "docs: x [claude-mate:docs]")
    git("checkout", "-q", "main")
    empty_commits(local, 30)
    local.land({"src/old.py": ""}, hours=100)
    local.run([])
    git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    empty_commits(local, 10)
    local.land(RENAMED_FLAG)
    whole = local.plan()
    assert (whole["window_source"], whole["review_set"], whole["related"]) == ("cursor", [], ["README.md"])

    local.scratch.git(local.remote, "config", "uploadpack.allowFilter", "true")
    git("clone", "-q", "--depth=1", *cut, f"file://{local.remote}", clone := local.scratch.root / "cut")
    local.user.project = clone
    assert local.plan() == whole
    assert not (local.user.state / "mirrors").exists()


def test_a_checkout_with_no_origin_gets_no_cursor(user):
    before = user.git("for-each-ref")
    skipped = user("mates", "run", "docs")
    assert "no_window" in skipped.stdout
    assert "--dry-run --since" in skipped.stderr
    assert user.git("for-each-ref") == before


def test_a_rewritten_branch_falls_back_to_the_clock(local):
    local.land({"src/gone.py": ""}, hours=100)
    local.run([])
    local.user.git("reset", "-q", "--hard", local.first)
    local.land(GUIDE)
    plan = local.plan()
    assert (plan["window_source"], plan["review_set"]) == ("24h-fallback", ["docs/guide.md"])
    assert local.plan("docs", "--since", local.first)["window_source"] == "given"

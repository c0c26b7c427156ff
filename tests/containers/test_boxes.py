"""What is particular to a box in a container, on a real engine."""

import json
import os
import shutil
from contextlib import suppress

import psutil
import pytest

from matebox.demo.model import Bash, Hang
from matebox.policy.confinement import Mount
from matebox.sandbox.container.layer import forget_layers, tag_for
from support.docker import IMAGE
from support.sandboxes import pinned_claude, running, shell
from support.scratch import write
from support.user import eventually

pytestmark = pytest.mark.slow


def is_alive(process):
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE


def start_working(user, model):
    model.script = [Bash("echo precious > work.txt"), Hang()]
    user("run", "--detach", "--name", "busy", "work")
    model.wait_for(lambda request: request.tool_results)


def test_the_container_is_limited_and_gets_nothing_from_the_client(user, model, on_docker):
    proxies = dict.fromkeys(["httpProxy", "httpsProxy", "ftpProxy", "allProxy", "noProxy"], "http://me:made-up@p.test")
    write(user.scratch.home, {".docker/config.json": json.dumps({"proxies": {"default": proxies}})})
    write(user.project, {".matebox.toml": "memory_mb = 900\nprocesses = 300\n"})
    start_working(user, model)

    [made] = json.loads(on_docker("inspect", *on_docker.containers()))

    host = made["HostConfig"]
    assert (host["Memory"], host["MemorySwap"], host["PidsLimit"]) == (900 << 20, 900 << 20, 300)
    assert (host["NetworkMode"], host["LogConfig"]["Type"]) == ("none", "none")
    assert {mount["Type"] for mount in made["Mounts"]} == {"volume"}
    assert "made-up" not in json.dumps(made)


@pytest.mark.parametrize("removal", [["rm", "--force"], ["gc", "--force"]])
def test_nothing_is_left_after_the_supervisor_and_the_client_are_killed(user, model, on_docker, removal):
    start_working(user, model)
    assert (len(on_docker.containers()), len(on_docker.volumes())) == (1, 2)
    supervisor = user.supervisor("busy")

    for process in (supervisor, *supervisor.children()):
        process.kill()

    eventually(lambda: not on_docker.containers())
    user(*removal)
    assert on_docker.volumes() == []


# The engine finishes making a container even though whoever asked for it has died, and nobody starts it.
# That happens just after the first attempt to remove it, and the next attempt waits for the lock.
KILLED_EARLY = """#!/bin/sh
case "$*" in
run*--interactive*)
    shift
    for argument; do shift; [ "$argument" = --sig-proxy=false ] || set -- "$@" "$argument"; done
    printf '%s\\0' "$@" > {made}.asked
    kill -KILL {victims} ;;
rm*)
    exec 9> {made}.lock && flock 9
    {docker} "$@"
    [ -e {made} ] || {{ xargs -0 {docker} create < {made}.asked >/dev/null && touch {made}; }} ;;
*) exec {docker} "$@" ;;
esac
"""


@pytest.mark.parametrize("victims", ["$PPID $$", "$$"], ids=["supervisor", "client"])
def test_a_container_that_was_made_but_never_started_is_removed(user, on_docker, scratch, victims):
    client, made = scratch.root / "early/docker", scratch.root / "made"
    real = shutil.which("docker", path=user.environ["PATH"])
    write(client.parent, {"docker": KILLED_EARLY.format(docker=real, made=made, victims=victims)})
    client.chmod(0o755)

    user("run", "work", env={"PATH": f"{client.parent}:{user.environ['PATH']}"}, code=3)

    eventually(made.exists)
    eventually(lambda: not on_docker.containers())


def test_stop_removes_even_a_container_that_cannot_notice_its_supervisors_death(user, model, on_docker):
    start_working(user, model)
    on_docker.processes()[0].suspend()
    user.supervisor("busy").kill()

    user("stop")

    assert on_docker.containers() == []
    assert "+precious" in user("diff").stdout


def test_a_box_stays_with_its_engine_when_the_user_switches(user, model, on_docker):
    start_working(user, model)
    assert on_docker.volumes()
    user.supervisor("busy").kill()
    user.environ["DOCKER_HOST"] = f"unix://{user.scratch.home}/another"

    assert "+precious" in user("diff").stdout
    user("rm", "--force")
    assert on_docker.volumes() == []


async def test_nothing_but_the_shim_outlasts_a_sandbox(scratch, docker):
    async with running(scratch, kind="docker", image=IMAGE) as sandbox:
        await shell(sandbox, "setsid sh -c 'trap \"\" TERM HUP; sleep 600' >/dev/null 2>&1 &")
        _, *others = docker.processes()

    assert others
    assert not any(map(is_alive, others))
    eventually(lambda: not docker.containers())


def test_gc_counts_what_the_volumes_hold(user, on_docker):
    user.shell("head -c 30000000 /dev/zero > ~/large; touch new")
    assert on_docker.volumes()

    for flags in (["--force", "--dry-run"], ["--force"]):
        assert 30e6 < json.loads(user("gc", "--json", *flags).stdout)["freed_bytes"] < 33e6
    assert on_docker.volumes() == []


def test_resume_shows_that_it_rebuilds_the_layer(user, on_docker):
    image = f"matebox-tests:{os.urandom(4).hex()}"
    on_docker("tag", IMAGE, image)
    try:
        user.shell("touch new", "--image", image)
        on_docker("rmi", "--no-prune", tag_for(image))

        assert f"adding Matebox's layer to {image}" in user("resume", "go on").stderr
    finally:
        on_docker("rmi", "--no-prune", image, tag_for(image), check=False)


def test_dependency_folders_stay_on_the_host(user, on_docker):
    write(user.project, {".gitignore": "node_modules\n", "node_modules/built-for-the-host": ""})

    assert user.shell("ls").stdout == "app.py\n"


def test_the_folders_above_a_mount_are_the_boxs_own(user, on_docker, scratch):
    write(scratch.root, {"data/file": "lent\n"})
    targets = ["/home/box/.config/tool/data", f"{user.project}/assets/large"]
    flags = [f"--mount={scratch.root}/data:{target}:ro" for target in targets]

    ran = user.shell("touch ~/.config/other assets/small && cat assets/large/file app.py", *flags)

    assert ran.stdout == "lent\nprint('hello')\n"


def test_the_engines_socket_cannot_be_mounted(user, on_docker):
    for source in (on_docker.home, on_docker.home / "socket"):
        assert "control the engine" in user.shell("true", "--mount", f"{source}:/mnt:ro", code=2).stderr


def test_an_agent_that_root_starts_writes_to_a_mount_and_not_to_the_image(user, model, on_docker, scratch):
    write(scratch.root, {"out/.keep": ""})
    model.script = [Bash("touch /usr/planted; ls /usr > /out/listing; echo x > work.txt")]

    result = user.result("run", "--mount", f"{scratch.root}/out:/out", "work")

    assert result["files_changed"] == 1
    assert (scratch.root / "out/listing").stat().st_uid == 0
    assert "planted" not in (scratch.root / "out/listing").read_text()


@pytest.mark.parametrize("uid", [0, 501, 1000, 54321])
async def test_what_the_box_writes_to_a_mount_belongs_to_the_caller(scratch, docker, monkeypatch, uid):
    shared = scratch.root / 'odd, "name"'
    shared.mkdir(mode=0o700)
    os.chown(shared, uid, uid)
    monkeypatch.setattr(os, "getuid", lambda: uid)
    box = {"kind": "docker", "image": IMAGE, "claude": pinned_claude()}
    forget_layers()

    async with running(scratch, **box) as sandbox:
        await shell(sandbox, "touch ~/before")
    async with running(scratch, mounts=(Mount(str(shared), "/shared", "rw"),), **box) as sandbox:
        await shell(sandbox, "whoami; touch /shared/made ~/before work; grep -q 'CapEff:.0*$' /proc/self/status")
    async with running(scratch, **box) as sandbox:
        assert await shell(sandbox, "touch work ~/before; id -u") == "1000"

    assert (shared / "made").stat().st_uid == uid

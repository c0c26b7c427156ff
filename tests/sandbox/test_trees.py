import os

from matebox.sandbox.trees import remove_tree, tree_size
from support.scratch import write


def test_links_are_neither_followed_nor_counted_twice(tmp_path):
    write(tmp_path, {"outside/big": bytes(4_000_000), "box/data": os.urandom(1_000_000)})
    (tmp_path / "box/link").symlink_to(tmp_path / "outside")
    (tmp_path / "box/again").hardlink_to(tmp_path / "box/data")
    os.mkfifo(tmp_path / "box/pipe")
    assert 1_000_000 <= tree_size(tmp_path / "box") < 1_200_000
    remove_tree(tmp_path / "box")
    assert os.listdir(tmp_path) == ["outside"]
    assert os.listdir(tmp_path / "outside") == ["big"]


def test_a_very_deep_tree_with_locked_folders_is_removed(tmp_path):
    fd = os.open(tmp_path, os.O_RDONLY)
    for depth in range(3000):
        os.mkdir("deep", dir_fd=fd)
        above, fd = fd, os.open("deep", os.O_RDONLY, dir_fd=fd)
        if depth:
            os.fchmod(above, 0)
        os.close(above)
    os.close(fd)
    remove_tree(tmp_path / "deep")
    assert os.listdir(tmp_path) == []


def test_a_missing_tree_is_empty_and_already_removed(tmp_path):
    for path in (tmp_path / "a", tmp_path / "a/b"):
        remove_tree(path)
        assert tree_size(path) == 0


def test_a_file_that_has_another_name_outside_frees_nothing(tmp_path):
    write(tmp_path, {"cache/big": os.urandom(1_000_000), "box/own": ""})
    (tmp_path / "box/big").hardlink_to(tmp_path / "cache/big")
    assert tree_size(tmp_path / "box") < 100_000

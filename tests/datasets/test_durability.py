"""Crashes, damage and a disk without room."""

import os
import subprocess
import sys

import pytest

from polarnext.errors import UserError
from polarnext.files import remove_stale_drafts
from polarnext.reporting import Notes
from polarnext_app.server.workspace import Workspace
from polarnext_app.workflows.labels import export_file, import_file
from polarnext_datasets.store.backups import back_up, restore
from polarnext_datasets.store.project import Project
from support import ROOT, annotations_on, draw, square, write_json

needs_unix = pytest.mark.skipif(
    os.name == "nt", reason="Windows has no fork and no file size limit"
)
DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "overwritten at the start": lambda content: bytes(4096) + content[4096:],
    "overwritten at the end": lambda content: content[:-4096] + b"\xff" * 4096,
}


@needs_unix
def test_killed_edits_imports_and_exports_lose_nothing():
    script = [sys.executable, ROOT / "benchmarks" / "durability.py", "--kills", "9", "--jobs"]
    printed = subprocess.check_output([*script, "import", "export", "edits"], text=True)
    assert printed.count("3 kills") == 3


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_project_is_left_alone_until_it_is_restored(scenes, location, tmp_path, damage):
    import_file(location, labels := write_json(tmp_path / "in.json", scenes))
    with pytest.raises(UserError, match="not damaged"):
        restore(location)
    location.database.write_bytes(content := DAMAGE[damage](location.database.read_bytes()))
    for use, path in ((import_file, labels), (export_file, tmp_path / "out.json")):
        with pytest.raises(UserError, match=r"is damaged .* restore"):
            use(location, path)
    assert location.database.read_bytes() == content
    restore(location)
    assert "8 annotations" in export_file(location, tmp_path / "out.json")[0]
    assert next(location.state.glob("damaged-*/project.sqlite")).read_bytes() == content


def test_the_newest_sound_of_three_backups_is_restored(project):
    for side in range(1, 6):
        draw(project, "1.png", [[square(1, 1, side)]])
        back_up(project, Notes())
        back_up(project, Notes())
    project.close()
    _, _, newest = project.location.backups()
    newest.write_bytes(b"garbage")
    project.location.database.unlink()
    restore(project.location)
    with Project(project.location) as restored:
        assert len(annotations_on(restored, "1.png")) == 4


def test_the_server_backs_up_on_closing(location):
    (workspace := Workspace(shared=False)).open(location)
    draw(workspace.project(workspace.latest_key), "1.png", [[square(1, 1, 9)]])
    assert location.backups() == []
    workspace.close()
    assert len(location.backups()) == 1


@needs_unix
@pytest.mark.parametrize("verb", ["import", "export"])
def test_without_room_a_command_says_so_and_changes_nothing(scenes, location, tmp_path, verb):
    import_file(location, write_json(tmp_path / "in.json", scenes))
    export_file(location, file := tmp_path / "out.json")
    if verb == "import":
        scenes["categories"][0]["name"] = "another"
        write_json(file, scenes)
    before = {path: path.read_bytes() for path in (file, location.database)}
    names = set(tmp_path.rglob("*"))
    script = (
        "import resource; from polarnext_app.cli import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); main()"
    )
    arguments = [sys.executable, "-B", "-c", script, verb, location.images, file]
    failure = subprocess.run(arguments, capture_output=True, text=True).stderr
    assert (failure[:6], failure.count("\n")) == ("Cannot", 1)
    assert before == {path: path.read_bytes() for path in before}
    assert set(tmp_path.rglob("*")) == names


def test_only_old_drafts_are_cleared_away(tmp_path):
    names = [f".{'a' * 16}.partial", f".{'b' * 16}.partial", ".mine.partial"]
    for name, modified in zip(names, ((0, 0), None, (0, 0)), strict=True):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, modified)
    remove_stale_drafts(tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == names[1:]

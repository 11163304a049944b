import contextlib
import io
import os
import time

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from polarnext.errors import UserError
from polarnext_app.jobs.workers import Worker, WorkerStoppedError
from polarnext_app.pages.actions import Actions
from polarnext_app.server.application import create_application
from polarnext_app.server.workspace import Workspace
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.people import Person, add_person, remove_person
from support import annotations_on, draw, set_status, square

LOCAL = "http://127.0.0.1:7860"


@pytest.fixture
def workspace(location):
    with contextlib.closing(Workspace(shared=False)) as workspace:
        workspace.open(location)
        yield workspace


@pytest.fixture
def client(workspace):
    return TestClient(create_application(workspace), base_url=LOCAL)


@pytest.fixture
def api(workspace):
    return f"/editor-api/{workspace.latest_key}"


def test_foreign_hosts_and_origins_are_refused_on_every_route(client, api):
    foreign = [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example:7860"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ]
    for path in ("/", "/config", "/editor/main.js", api, f"{api}/images/1/pixels"):
        assert client.get(path, headers={"Origin": LOCAL}).status_code == 200
        assert {client.get(path, headers=headers).status_code for headers in foreign} == {403}
    assert client.post(f"{api}/operations", headers=foreign[2], json={}).status_code == 403


def test_on_a_shared_server_a_login_guards_everything(workspace, api, folder, project):
    workspace.shared = True
    add_person(project, Person(name="annotator", reviewer=False), "long enough")
    client = TestClient(create_application(workspace), base_url="http://team-box:7860")
    pictures = [f"{api}/images/1/{kind}" for kind in ("pixels", "thumbnail")]
    paths = ("/config", "/editor/main.js", api, *pictures)
    assert client.get("/").url.path == "/login"
    assert client.post("/login", data={"name": "annotator", "password": "wrong"}).status_code == 401
    assert {client.get(path).status_code for path in paths} == {401}

    client.post("/login", data={"name": "annotator", "password": "long enough"})
    assert {client.get(path).status_code for path in paths} == {200}
    assert str(folder) not in client.get(api).text
    assert Actions(workspace).open_folder("", str(folder))["failed"]
    approval = {"kind": "x", "changes": [{"entity": "status", "image_id": 1, "after": "approved"}]}
    assert "Only a reviewer" in client.post(f"{api}/operations", json=approval).text
    remove_person(project, "annotator")
    assert {client.get(path).status_code for path in paths} == {401}


def test_files_are_served_by_id_only(client, api, folder):
    assert client.get(f"{api}/images/1/pixels").content == (folder / "1.png").read_bytes()
    assert client.get(f"{api}/images/99/pixels").status_code == 422
    assert client.get(f"/gradio_api/file={folder}/1.png").status_code == 403


def test_refusals_have_codes_that_the_page_can_act_on(client, api, project):
    key = draw(project, "1.png", [[square(1, 1, 9)]])
    stored = client.post(f"{api}/images/1/open", json={}).json()["annotations"][key]

    def send(before, after, to=api):
        change = {
            "entity": "annotation",
            "id": key,
            "image_id": 1,
            "before": before,
            "after": after,
        }
        return client.post(f"{to}/operations", json={"kind": "edit", "changes": [change]})

    conflict = send(stored | {"crowd": True}, None)
    assert (conflict.status_code, conflict.json()["current"]) == (409, {"0": stored})
    assert send(stored, stored | {"outline": [[[1, 2, 3, 4]]]}).status_code == 422
    assert send(stored, None, to="/editor-api/another").status_code == 404
    assert key in annotations_on(project, "1.png")
    assert send(stored, None).status_code == 200


def test_added_images_stay_in_the_folder_and_replace_nothing(client, api, folder):
    original, content = (folder / "1.png").read_bytes(), io.BytesIO()
    Image.new("RGB", (9, 9)).save(content, "png")

    def add(name, content):
        return client.post(f"{api}/images", files={"file": (name, content)})

    assert (
        add("../1.png", content.getvalue()).json() == add("1.png", content.getvalue()).json() == 5
    )
    assert "fake.png is not" in add("fake.png", b"text").json()["message"]
    assert (folder / "1.png").read_bytes() == original
    added = {path.name for path in folder.iterdir()} - {f"{n}.png" for n in (1, 2, 3, 4)}
    assert added == {".polarnext", "1-2.png"}


def test_a_worker_survives_errors_and_restarts_after_a_crash():
    worker = Worker(niceness=0)
    first = worker.call("os:getpid")
    with pytest.raises(UserError, match="no recipe"):
        worker.call("polarnext.recipes:recipe_named", "slow")
    assert worker.call("os:getpid") == first != os.getpid()
    with pytest.raises(WorkerStoppedError):
        worker.call("os:_exit", 1)
    assert worker.call("os:getpid") != first
    worker.stop()


def test_training_can_be_cancelled_while_edits_go_on(workspace, project, location):
    draw(project, "1.png", [[square(20, 20, 60)]])
    set_status(project, "1.png")
    jobs, deadline = workspace.scheduler, time.monotonic() + 120
    jobs.start_training(location, minutes=10)
    while jobs.training_job(location).progress.stage != "Training":
        assert time.monotonic() < deadline
        time.sleep(0.1)
    with pytest.raises(UserError, match="already"):
        jobs.start_training(location, minutes=10)
    key = draw(project, "2.png", [[square(20, 20, 60)]])
    jobs.cancel_training(location)
    assert jobs.training_job(location).state == "cancelled"
    assert current_model(project) is None
    assert key in annotations_on(project, "2.png")

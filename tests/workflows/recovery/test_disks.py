"""Full disks and read-only directories, with real errors from the kernel."""

import errno
import resource
import shutil
import subprocess

import httpx
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.core.errors import DiskError
from tests.support import TINY_NETWORK, generate_jpeg, run_cli, write_photos
from tests.workflows.recovery.support import list_training_ids, make_read_only, read_durable_state

pytestmark = pytest.mark.slow


class SmallDisk:
    """A mounted file system whose free space a test controls."""

    def __init__(self, path):
        self.path, self._padding_path = path, path / "padding"

    def set_free_space(self, free_bytes):
        """Pad the disk until `free_bytes` remain, or remove the padding if it is None."""
        self._padding_path.unlink(missing_ok=True)
        if free_bytes is not None:
            self._padding_path.write_bytes(bytes(max(0, shutil.disk_usage(self.path).free - free_bytes)))


@pytest.fixture
def disk(tmp_path):
    (mount_point := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", mount_point], capture_output=True
    ).returncode:
        pytest.skip("No permission to mount a tmpfs")
    yield SmallDisk(mount_point)
    subprocess.run(["umount", "--lazy", mount_point], check=True)


@pytest.mark.parametrize("command", ["label", "import", "crawl", "curate", "export", "backup"])
def test_command_on_full_disk_raises_then_succeeds_with_free_space(labelled_project, disk, tmp_path, command):
    new_photo_directory = write_photos(tmp_path / "new", ["pizza"], range(20, 24))
    if command == "curate":
        labelled_project.import_photos(new_photo_directory)
    project = Project(shutil.copytree(labelled_project.root, disk.path / "project"))
    recipes = [Recipe("Pizza", path.read_bytes()) for path in new_photo_directory.glob("*/*")]
    with serve_recipes(recipes) as site_url:
        run_and_verify_command = {
            "label": lambda: project.label(dict.fromkeys(list_training_ids(project), "junk")) == 36,
            "import": lambda: (
                project.import_photos(new_photo_directory, labels_from_folders=True)
                and len(project.list()) == 46
            ),
            "crawl": lambda: project.crawl(urls=site_url, delay=0) and len(project.list()) == 46,
            "curate": lambda: project.curate().active == 46,
            "export": lambda: sum(project.export(disk.path / "output").photos.values()) == 42,
            "backup": lambda: (
                read_durable_state(Project(project.backup(disk.path / "output").path))
                == read_durable_state(project)
            ),
        }[command]
        (initial_rows, initial_log), failure_count = read_durable_state(project), 0
        free_byte_counts = (
            [0, 50_000, None] if command == "crawl" else [0, 8_192, 50_000, 300_000, 1_500_000, None]
        )
        for free_bytes in free_byte_counts:
            disk.set_free_space(free_bytes)
            try:
                assert run_and_verify_command()
                break
            except FoodcurateError as error:
                assert "No space left on device" in str(error) and "Make room" in str(error)
                failure_count += 1
            rows, label_log = read_durable_state(project)
            assert (rows | initial_rows, label_log[: len(initial_log)]) == (rows, initial_log)
    disk.set_free_space(None)
    assert 0 < failure_count < len(free_byte_counts)
    assert project.check().is_healthy


def test_retrain_on_full_disk_raises_then_succeeds_with_free_space(labelled_project, disk):
    subprocess.run(["mount", "-o", "remount,size=128m", disk.path], check=True)
    project = Project(shutil.copytree(labelled_project.root, disk.path / "project"))
    initial_state = read_durable_state(project)
    for free_bytes in (1_000_000, 8_000_000):
        disk.set_free_space(free_bytes)
        with pytest.raises(FoodcurateError, match="No space left on device"):
            project.retrain(backbone=TINY_NETWORK, epochs=2)
        assert (read_durable_state(project), project.status().model) == (initial_state, None)
    disk.set_free_space(None)
    assert project.retrain(backbone=TINY_NETWORK, epochs=2).model == 1
    assert project.check().is_healthy


def test_save_endpoint_on_full_disk_returns_503_and_accepts_retry(labelled_project, disk):
    project = Project(shutil.copytree(labelled_project.root, disk.path / "project"))
    server = project.ui(port=0, annotator="asha")
    try:
        payload = {
            "window": "1",
            "project": httpx.post(f"{server.url}api/state", json={"window": "1"}).json()["project"],
            "annotator": "asha",
            "request": "a" * 32,
            "method": "single",
            "answers": [{"id": list_training_ids(project)[0], "label": "junk"}],
        }
        outcomes = []
        for free_bytes in (0, None):
            disk.set_free_space(free_bytes)
            response = httpx.post(f"{server.url}api/save", json=payload)
            outcomes.append((response.status_code, len(project.label_history())))
    finally:
        server.close()
    assert outcomes == [(503, 42), (200, 43)]


def test_init_after_write_failure_can_be_repeated(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, 5_000))

    process = run_cli(
        "init", tmp_path / "new", "--classes", "a,b", expect_success=False, preexec_fn=limit_file_size
    )
    assert process.stderr.startswith("Error: Cannot write to") and process.stderr.count("\n") == 1
    assert Project.init(tmp_path / "new", "a,b").list() == []


@pytest.mark.parametrize("has_lock_files", [True, False])
def test_project_when_read_only_allows_reads_and_backup_but_no_writes(
    labelled_project, tmp_path, has_lock_files
):
    project = labelled_project
    (photo_path := tmp_path / "new.jpg").write_bytes(generate_jpeg("pizza", 77))
    initial_state, photo_ids = read_durable_state(project), list_training_ids(project)
    if not has_lock_files:
        shutil.rmtree(project.root / ".locks")
    with serve_recipes([]) as site_url, make_read_only(project.root):
        assert (project.status().labelled, project.predict(photo_path)[0]["label"]) == (42, "pizza")
        assert project.check(dry_run=True).is_healthy
        assert read_durable_state(Project(project.backup(tmp_path / "backup").path)) == initial_state
        for modify_project in [
            lambda: project.label({photo_ids[0]: "junk"}),
            lambda: project.import_photos(photo_path),
            lambda: project.crawl(urls=site_url),
            lambda: project.add_class("idli"),
            lambda: project.ui(port=0),
            project.retrain,
        ]:
            with pytest.raises(DiskError, match=r"Permission denied.*Allow writing") as error_info:
                modify_project()
            assert error_info.value.errno == errno.EACCES
    assert read_durable_state(project) == initial_state


def test_try_acquire_locks_in_read_only_project_detects_held_lock(empty_project):
    workspace = empty_project.workspace
    with (
        workspace.acquire_lock("crawl"),
        make_read_only(empty_project.root),
        workspace.try_acquire_locks("crawl") as is_acquired,
    ):
        assert not is_acquired

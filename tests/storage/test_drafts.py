"""The drafts of killed and of live writers."""

import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import geomnn as gm
from geomnn.storage import atomic_path, output_folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_process_blocks_nobody_and_the_next_save_removes_its_draft(tmp_path):
    if (child := os.fork()) == 0:
        try:
            with output_folder(tmp_path, [], print) as folder, atomic_path(folder.place("other")) as draft:
                draft.write_text("half")
                os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert [path.read_text() for path in tmp_path.glob(".draft-*/other")] == ["half"]
    with output_folder(tmp_path, [], print) as folder:
        gm.save(gm.SPD(2), folder.place("net"))
    assert names(tmp_path) == ["net"]


def test_a_live_draft_survives_another_save(tmp_path):
    with atomic_path(tmp_path / "net") as draft:
        draft.write_text("slow")
        gm.save(gm.SPD(2), tmp_path / "net")
    assert (names(tmp_path), (tmp_path / "net").read_text()) == (["net"], "slow")


def test_writers_at_the_same_time_all_succeed(tmp_path):
    def write(number):
        with atomic_path(tmp_path / f"{number:03}") as draft:
            draft.write_text(str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(200)))
    assert [int((tmp_path / name).read_text()) for name in names(tmp_path)] == list(range(200))


def test_a_draft_of_the_first_release_goes_and_a_folder_of_the_user_stays(tmp_path):
    for folder, file in [(".draft-k3_x9a0q", "net"), (".draft-chapters", "one.txt"), (".draft-old", "net")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / file).touch()
    gm.save(gm.SPD(2), tmp_path / "net")
    assert names(tmp_path) == [".draft-chapters", ".draft-old", "net"]


def test_without_locks_saves_work_and_remove_no_draft(tmp_path, monkeypatch):
    def unsupported(descriptor, operation):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    notes = []
    with output_folder(tmp_path, [], notes.append), atomic_path(tmp_path / "slow") as draft:
        draft.write_text("slow")
        gm.save(gm.SPD(2), tmp_path / "net")
    assert (names(tmp_path), (tmp_path / "slow").read_text()) == (["net", "slow"], "slow")
    assert "has no locks" in notes[0]

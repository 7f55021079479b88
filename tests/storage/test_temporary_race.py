import os

from shardtag.storage.temporary import temporary_folder


def test_a_folder_that_is_swept_away_as_it_is_made_is_made_again(tmp_path, monkeypatch):
    mkdir = os.mkdir

    def swept_at_once(path, mode):
        monkeypatch.undo()
        mkdir(path, mode)
        with temporary_folder(str(tmp_path)):  # another run's, which finds ours without a lock
            assert not os.path.exists(path)

    monkeypatch.setattr(os, "mkdir", swept_at_once)
    with temporary_folder(str(tmp_path)) as folder:
        assert os.path.isdir(folder)

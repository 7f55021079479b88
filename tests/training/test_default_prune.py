import shardtag
from shardtag.training import training

SENTENCES = [[("他", "r"), ("看书", "v")], [("我们", "r"), ("写", "v")]]


def test_segtag_prunes_more_from_a_large_corpus_unless_it_is_told_otherwise(monkeypatch):
    def prune(task="segtag", **options):
        return shardtag.train(task, SENTENCES, epochs=1, **options).info()["options"]["prune"]

    earlier = shardtag.train("segtag", SENTENCES, epochs=1)
    assert earlier.info()["options"]["prune"] == 0.5
    monkeypatch.setattr(training, "LARGE_CORPUS", 4)
    assert prune() == 1.5
    assert [prune(prune=0.5), prune(init=earlier), prune("seg"), prune(preset="paper")] == [0.5, 0.5, 0.5, 0]

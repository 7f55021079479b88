"""Latin words, numbers, addresses, emoji and traditional characters, for a model that has seen few of them."""

import pytest
from helpers import fail, pairs, tagged_lines

import shardtag

RUNS = [
    "Kotlin",
    "iPhone15",
    "don't",
    "C++",
    "li.na+news@mail.example.org",
    "https://example.org/a_b?c=1&d=2",
    "www.example.org/x?y=1",
    "www.example.org/?q=1",
    "example.org/#/home",
    "example.org/~li/%E4",
    "192.168.0.1:8080/a/b",
    "s3://bucket/key",
    "https://example.org/wiki/A_(b)",
    "https://example.org/@1.5,-2.5;id=a,b",
    "12.Zhang@example.org",
    "01.JPG",
    "ｌｉ＠ｅｘａｍｐｌｅ．ｏｒｇ",
    "ｅｘａｍｐｌｅ．ｏｒｇ／ｂ？ｃ＝１",
    "v3.12.1",
    "2,048.75",
    "09:45",
    "👍🏽",
    "👩‍👩‍👧",
    "🇳🇿",
]


@pytest.fixture(scope="module", params=["seg", "segtag"])
def reader(request, train, corpus):
    return shardtag.load(train(request.param, corpus))


@pytest.mark.parametrize("run", RUNS)
def test_a_run_is_one_word_and_swallows_no_neighbour(reader, run):
    text = f"我们喜欢{run}的书"
    assert run in reader.cut(text)
    assert reader.cut(text) == [token.text for token in reader.predict(text)]
    assert all(run in [token.text for token in candidate.tokens] for candidate in reader.nbest(text, 3))


def test_the_stop_after_an_address_belongs_to_the_sentence(reader):
    assert reader.cut("看example.org/a. 好😀😀") == ["看", "example.org/a", ".", "好", "😀", "😀"]


@pytest.mark.parametrize(
    "words",
    [
        ["https://a.org", ",", "https://b.org"],
        ["(", "https://a.org/b", ")"],
        ["https://a.org/b", "(", "书"],
        ["a.org/b", "，", "Kotlin"],
        ["example.org", ":", "yes"],
        ["1", ".", "Python"],
    ],
)
def test_a_run_ends_where_the_sentence_goes_on(reader, words):
    assert reader.cut("".join(words)) == words


def test_neither_a_dictionary_nor_search_cuts_a_number_or_a_latin_word(model):
    listed = shardtag.load(model, dictionary=["5折", "on", "13", "Rust"])
    assert "8.5" in listed.cut("打8.5折")
    assert listed.cut("Python 1381", search=True) == ["Python", "1381"]
    assert "Rust" in listed.cut("Java-Rust")
    assert shardtag.load(model, hints=["Rust"]).cut("Java-Rust", search=True) == ["Java", "Rust", "Java-Rust"]


def test_the_conventions_of_the_corpus_win():
    own = [["他", "看", f"{year}年", "的", "ＢＰ机", "。"] for year in ("１９９７", "１９８４", "２００１")] * 9
    model = shardtag.train("seg", [*([word for word, _ in line] for line in pairs(tagged_lines(100))), *own])
    assert model.cut("他看2031年的BP机。") == ["他", "看", "2031年", "的", "BP机", "。"]
    assert "CD" in model.cut("他看2031年的CD机。")


def test_a_known_word_or_a_dictionary_may_cross_a_run(model):
    assert shardtag.load(model, dictionary=["T恤"]).cut("新T恤") == ["新", "T恤"]
    assert [token.text for token in shardtag.load(model).predict("abcd", known=[(0, 2)])] == ["ab", "cd"]


def test_traditional_characters_are_read_as_simplified_and_returned_as_typed(reader):
    simplified, traditional = "学生已经研究中华文化", "學生已經研究中華文化"
    tokens = reader.predict(traditional)
    assert [token[1:] for token in tokens] == [token[1:] for token in reader.predict(simplified)]
    assert [token.text for token in tokens] == ["學生", "已經", "研究", "中華文化"]
    assert reader.explain(traditional)[0]["at"] == "學"


def test_characters_that_the_corpus_tells_apart_are_not_folded():
    tags = {"后": "n", "後": "f", "發": "v", "髮": "n"}
    model = shardtag.train("segtag", [[("他", "r"), pair] for pair in tags.items()] * 5 + [[("後", "f")]] * 600)
    assert {word: model.predict(f"他{word}")[1].tag for word in tags} == tags


def test_a_character_that_the_corpus_lacks_is_read_as_the_variant_that_it_has():
    model = shardtag.train("segtag", [[("他", "r"), pair] for pair in [("後", "f"), ("書", "n"), ("学", "v")]] * 5)
    assert [model.predict(f"他{word}")[1].tag for word in "后书學"] == ["f", "n", "v"]


def test_the_papers_preset_and_no_normalise_leave_text_alone(corpus):
    for options in ({"preset": "paper"}, {"normalise": False}):
        model = shardtag.train("segtag", corpus, epochs=3, **options)
        assert "Kotlinscript" not in model.cut("我们喜欢Kotlinscript的书")


def test_only_segmenters_normalise(corpus, tmp_path):
    assert "seg and segtag" in fail("train", "label", corpus, "-o", tmp_path / "model", "--normalise")

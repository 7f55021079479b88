"""Lists for `dictionary` and `hints`, as people save them and type them."""

import unicodedata

import pytest
from helpers import entity_sentences, fail, pairs, tagged_lines, write_lines

import shardtag
from shardtag.components.entities.names import Names
from shardtag.components.hints import stored_list
from shardtag.corpus.resources.word_lists import WordList


def tagged(model, text):
    return [(token.text, token.tag) for token in model.predict(text)]


@pytest.mark.parametrize(
    "lines",
    [
        ["研究生命, nz"],
        ["研究生命;3;nz", "书;;"],
        ["Word,Tag", '"研究生命","nz"', "书"],
        ['研究生命,"1,200",nz'],
        ["研究生命 1e5 nz"],
        ['"研究生命"\t"nz"'],
        ["tag,word", "nz,研究生命"],
        ["研究生命/nz"],
    ],
)
def test_a_spreadsheets_list_reads_as_a_clean_one(model, lines, tmp_path):
    listed = shardtag.load(model, dictionary=write_lines(tmp_path / "list.CSV", lines))
    assert ("研究生命", "nz") in tagged(listed, "我看研究生命")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.tsv", '"Lake Vika"\t"LOC"\n"Ann"\t"PER"\n'),
        ("list.txt", '"name" "type"\n"Lake Vika" "LOC"\n"Ann" "PER"\n'),
        ("list.csv", "type,name\nLOC,Lake Vika\nPER,Ann\n"),
        ("list.txt", "Type;Name\r\nloc;Lake Vika\r\nper;Ann\r\n"),
        ("list.csv", "Our names,,\n,,\nid,who,category\n1,Lake Vika,LOC\n2,Ann,PER\n"),
        ("list.csv", "name,count,type\nLake Vika,1 200,ＬＯＣ\nAnn,n/a,PER\n"),
        ("list.csv", "LOC,Lake Vika\nPER,Ann\n"),
        ("list.txt", "LOC Lake Vika\nPER Ann\n"),
        ("list.txt", "Lake\xa0Vika: LOC\rAnn: PER\r"),
    ],
)
def test_names_are_read_however_they_are_laid_out(name, text):
    assert WordList(name, text).names(["LOC", "PER"]) == [("Lake Vika", "LOC"), ("Ann", "PER")]


def test_a_quoted_comma_shows_the_delimiter_of_a_single_column():
    assert WordList("list.csv", '"Lee, Ann"\nA;B Music\nRome').names(["ORG"])[1] == ("A;B Music", "")


def test_a_comma_may_be_part_of_a_name():
    names = ["Lee, Ann", "Acme Co.,Ltd"]
    assert WordList("list", "\n".join(names)).names(["ORG"]) == [(name, "") for name in names]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (['["研究生命"]'], "is JSON"),
        ([" "], "no entries"),
        (["word\ttag"], "no entries"),
        (["甲乙,丙丁"], "two ways"),
        (["甲乙、丙丁、戊己"], "several entries"),
        (["甲乙 丙丁"], "one word, several"),
    ],
)
def test_a_list_that_is_ambiguous_or_cannot_match_is_refused(model, lines, cause, tmp_path):
    path = write_lines(tmp_path / "list", lines)
    with pytest.raises(shardtag.ShardtagError, match=cause):
        shardtag.load(model, dictionary=path)
    loaded = shardtag.load(model)
    with pytest.raises(shardtag.ShardtagError, match=cause):
        loaded.add_words(path, hints=True)
    assert loaded.cut("看书") == ["看", "书"]


def test_the_command_names_hints_that_cannot_match(model, tmp_path):
    path = write_lines(tmp_path / "list", ["New York"])
    assert f"{path}: no entry can match" in fail("predict", model, "--hints", path, stdin="看书")


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("iPhone 15 3 nz\nPython 3 nz\n东海 3 ns", [("iPhone 15", "nz"), ("Python", "nz"), ("东海", "ns")]),
        ("iPhone 15 3\nPython 3\nNew York 0", [("iPhone 15", ""), ("Python", ""), ("New York", None)]),
        ("New York ns\nNew York 3 LOC\n东海 3 Place", [("New York", "ns"), ("New York", "LOC"), ("东海", "Place")]),
        ("iPhone 15 Pro\n华为 Mate 60 3\n东海 ns 3", [("iPhone 15 Pro", ""), ("华为 Mate 60", ""), ("东海", "ns")]),
        ("iPhone 15\tnz\nMate 60\t", [("iPhone 15", "nz"), ("Mate 60", "")]),
    ],
)
def test_a_phrase_is_told_from_a_word_with_its_fields(text, entries, caplog):
    assert WordList("list", text).words([]) == entries
    assert not caplog.text


def test_a_number_that_may_be_a_frequency_gets_a_warning(caplog):
    assert WordList("list", "iPhone 15\n东海").words([]) == [("iPhone 15", ""), ("iPhone", ""), ("东海", "")]
    assert "'iPhone 15' are read as one entry" in caplog.text
    assert WordList("list", "Python 3\nJava 5").words([]) == [("Python", ""), ("Java", "")]
    assert "'Python 3' are read as a word and its frequency" in caplog.text


def test_an_entry_with_spaces_is_one_word_as_it_was_typed(model):
    listed = shardtag.load(model, dictionary={"iPhone 15": "nz", "iPhone15": "n"})
    for typed in ("iPhone 15", "iPhone  １５", "iPhone\xa015"):
        assert (typed, "nz") in tagged(listed, f"我看{typed}。")
    assert tagged(listed, "iPhone15") == [("iPhone15", "n")]
    for other in ("iPhone 150", "iPhone\t15", "iphone 15", "iPhone 1 5", "xiPhone 15"):
        assert listed.cut(other) == other.split()
    assert listed.cut("iPhone 15", search=True) == ["iPhone", "15", "iPhone 15"]
    assert [token.text for token in listed.predict(["iPhone", "15"])] == ["iPhone", "15"]
    assert all(each.tokens[0].text == "iPhone 15" for each in listed.nbest("iPhone 15看书", 3))


def test_an_older_pickle_still_leaves_out_entries_with_spaces(model):
    listed = shardtag.load(model)
    listed.add_words(["New York", "研究生命"])
    unpickle, (data, dictionary, *rest) = listed.__reduce__()
    assert unpickle(data, dictionary, *rest).cut("New York") == ["New York"]
    assert unpickle(data, [fields[:4] for fields in dictionary], *rest).cut("New York") == ["New", "York"]


def test_words_and_file_names_are_told_apart(model, tmp_path):
    with pytest.raises(shardtag.ShardtagError, match="words come in a list"):
        shardtag.load(model).add_words("研究生命")
    path = str(write_lines(tmp_path / "list", ["研究生命"]))
    assert shardtag.load(model, dictionary=[path]).cut("研究生命") == ["研究生命"]
    assert shardtag.load(model, dictionary=["我/他", "Node.js"]).cut("我/他") == ["我/他"]
    with pytest.raises(shardtag.ShardtagError, match="a path among words"):
        shardtag.load(model, dictionary=["研究生命", path])


@pytest.mark.parametrize("keyword", ["dictionary", "hints"])
@pytest.mark.parametrize("path", ["no-such-list.txt", "/no/such/list", "./no-such-list"])
def test_a_missing_path_is_no_word(model, keyword, path):
    with pytest.raises(shardtag.ShardtagError, match="cannot read"):
        shardtag.load(model, **{keyword: [path]})


def test_the_later_hint_for_a_word_holds(corpus, tmp_path):
    hints = write_lines(tmp_path / "list", ["甲乙 3 v", "丙丁 3 n", "丙丁 3 v", "戊己 3 n", "戊己 0"])
    shardtag.train("segtag", corpus, tmp_path / "first", epochs=1, hints=hints)
    again = shardtag.train("segtag", corpus, epochs=1, hints=hints, init=tmp_path / "first")
    assert again._stored.resources["hints"] == stored_list([("甲乙", "v"), ("丙丁", "v")])


def test_the_list_that_a_model_has_learnt_changes_nothing_when_given_again(corpus, tmp_path):
    hints = {"研究生命": "n", "看书": "v"}
    model = shardtag.train("segtag", corpus, tmp_path / "model", epochs=2, hints=hints)
    text = "他看书研究生命"
    assert shardtag.load(tmp_path / "model", hints=hints).nbest(text, 3) == model.nbest(text, 3)


def test_a_hint_may_join_a_run_to_its_neighbour(tmp_path):
    shardtag.train("seg", [[word for word, _ in line] for line in pairs(tagged_lines(100))], tmp_path / "model")

    def is_possible(model, text):
        return any(len(candidate.tokens) == 1 for candidate in model.nbest(text, 5))

    hinted = shardtag.load(tmp_path / "model", hints=["T恤"])
    assert is_possible(hinted, "T恤")
    assert not is_possible(hinted, "T 恤")
    assert not is_possible(shardtag.load(tmp_path / "model"), "T恤")


@pytest.fixture(scope="module")
def recogniser(tmp_path_factory):
    """Some words with capitals are no names, so it needs evidence for a new one."""
    things = ["Tea", "Jazz", "Old Maps", "Golf", "Red Wine", "Chess", "Snow", "Hot Soup"]
    sentences = entity_sentences(60, noise=0)
    for verb in ("met", "left"):
        sentences += [[("Ann", "B-PER"), *((word, "O") for word in [verb, *each.split(), "."])] for each in things]
    path = tmp_path_factory.mktemp("recogniser") / "model"
    shardtag.train("ner", sentences, path, epochs=5)
    return path


def entities(model, text):
    return [(entity.text, entity.label) for entity in model.annotate(text).entities]


def test_a_names_type_may_be_in_any_case(recogniser, tmp_path):
    names = write_lines(tmp_path / "names.csv", ["name,type", "Lake Vika,loc"])
    assert entities(shardtag.load(recogniser, dictionary=names, hints=names), "Lake Vika") == [("Lake Vika", "LOC")]


def test_a_hint_without_a_type_is_a_name_of_the_type_that_its_context_suggests(recogniser):
    plain, hinted = shardtag.load(recogniser), shardtag.load(recogniser, hints=["Old Maps"])
    for verb, type in [("met", "PER"), ("left", "LOC")]:
        assert entities(plain, f"Ann {verb} Old Maps.") == [("Ann", "PER")]
        assert entities(hinted, f"Ann {verb} Old Maps.") == [("Ann", "PER"), ("Old Maps", type)]
    assert entities(hinted, "Ann met old maps.") == entities(plain, "Ann met old maps.")


@pytest.mark.parametrize(("listed", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_list_matches_text_in_either_normal_form(model, recogniser, listed, typed):
    def spelt(text):
        return unicodedata.normalize(listed, text), unicodedata.normalize(typed, text)

    entry, name = spelt("Víka")
    assert (name, "ORG") in entities(shardtag.load(recogniser, dictionary={entry: "ORG"}), f"Ann met {name}.")
    assert (name, "PER") in entities(shardtag.load(recogniser, hints=[entry]), f"Ann met {name}.")
    entry, word = spelt("café书")
    assert shardtag.load(model, dictionary=[entry]).cut(f"看{word}") == ["看", word]


def test_a_very_long_name_is_matched_in_linear_time(monkeypatch):
    steps = []
    step = Names._step
    monkeypatch.setattr(Names, "_step", lambda *arguments: steps.append(1) or step(*arguments))
    name = "ha " * 1999 + "Vika"
    text = "ha " * 2000 + name
    assert list(Names([(name, "ORG")]).matches(text)) == [(len(text) - len(name), len(text), "ORG")]
    assert len(steps) < 2 * (2000 + 4000)  # one for each word and each space


def test_numbers_before_a_tag_are_entries_and_before_words_are_row_numbers():
    assert WordList("list", "747\tPLANE\n737\tPLANE\n").names(["PER"]) == [("747", "PLANE"), ("737", "PLANE")]
    assert WordList("list", "12306\tnz\n").words([]) == [("12306", "nz")]
    assert WordList("list", "1\tOslo\n2\tRome\n").names(["PER"]) == [("Oslo", ""), ("Rome", "")]


def test_a_vocabulary_may_be_running_text():
    assert WordList("words", "北京 、 上海\n甲 , 乙\n").vocabulary([]) == ["北京", "、", "上海", "甲", ",", "乙"]


def test_a_word_that_names_a_file_is_ambiguous(segmenter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "LICENSE", ["甲乙"])
    with pytest.raises(shardtag.ShardtagError, match="a word or a file"):
        segmenter.add_words(["LICENSE"])


def test_only_dict_encoding_names_a_lists_encoding_and_a_template_is_utf8(tmp_path):
    (corpus := tmp_path / "corpus").write_text("\n".join(tagged_lines(20)), "gbk")
    (legacy := tmp_path / "legacy").write_text("经研\n", "gbk")
    (template := tmp_path / "template").write_text("# 字\nU0:%x[0,0]\n", "gbk")

    def train(**keywords):
        return shardtag.train("seg", corpus, encoding="gbk", epochs=1, **keywords)._stored.fingerprint()

    assert train(hints=write_lines(tmp_path / "list", ["经研"])) == train(hints=legacy, dict_encoding="gbk")
    with pytest.raises(shardtag.ShardtagError, match=r"legacy:1: .*`dict_encoding`"):
        train(hints=legacy)
    with pytest.raises(shardtag.ShardtagError, match=r"template:1: .*save it as UTF-8"):
        train(template=template)

"""The columns of context, against a slow twin, and the features that read them."""

import itertools
import random

import numpy as np
import pytest

from shardtag.errors import ShardtagError
from shardtag.features.numbering import NumberedFeatures, Numbering
from shardtag.features.templates.context import with_context
from shardtag.features.templates.extraction import Extractor, TemplateFeatures
from shardtag.features.templates.template import CONTEXT_COLUMNS, parse_template
from shardtag.tasks.registry import check_template
from shardtag.text.case import cases_of
from shardtag.text.cells import Cells

CASES = ("lower", "title", "capitals", "initial")


def case_of(sentence, at):
    word = sentence[at]
    if not word[0].isupper():
        return "lower" if word[0].islower() else None
    if word.isupper() and len(word) > 1:
        return "capitals"
    return "initial" if at == 0 or sentence[at - 1] in '.!?"' else "title"


def run_around(sentence, at):
    def is_capitalised(word):
        return word[0].isupper()

    before = len(list(itertools.takewhile(is_capitalised, reversed(sentence[:at]))))
    return range(at - before, at + len(list(itertools.takewhile(is_capitalised, sentence[at:]))))


def twin(sentences, documents, is_alone, caseless):
    """Yield the cells of each token that are not empty."""
    is_uniform = cases_of(Cells.of_columns(sentences))[1]
    places = [(number, at) for number, sentence in enumerate(sentences) for at in range(len(sentence))]
    keys = [(documents[number], sentences[number][at].lower()) for number, at in places]
    for token, (number, at) in enumerate(places):
        own, shows_no_case = case_of(sentences[number], at), caseless or is_uniform[number]
        if own is None or (own == "lower" and not shows_no_case):
            yield {}
            continue
        near = [other for other, key in enumerate(keys) if key == keys[token] and 0 < abs(other - token) <= 400]
        seen = [
            (["<edge>", *sentences[other], "<edge>"], place + 1, case_of(sentences[other], place))
            for other, place in (places[each] for each in sorted(near, key=lambda each: abs(each - token))[:16])
            if not is_uniform[other] and not (shows_no_case if other == number else is_alone[number])
        ]
        cells = {"cases": "+".join(name for name in CASES if name in [case for *_, case in seen]) or "none"}
        if seen := [each for each in seen if each[2] != "lower"]:
            words, at, _ = seen[0]
            cells |= {"previous": words[at - 1], "next": words[at + 1]}
            words, at, _ = max(seen, key=lambda each: len(run_around(*each[:2])))
            first, last = run_around(words, at)[0], run_around(words, at)[-1]
            cells |= {"first": words[first], "last": words[last], "before": words[first - 1], "after": words[last + 1]}
            cells["place"] = [["inside", "last"], ["first", "alone"]][at == first][at == last]
        titles = [words[at] for words, at, case in seen if case != "capitals"]
        yield cells | ({"title": titles[0]} if titles and (shows_no_case or own == "capitals") else {})


@pytest.mark.parametrize("seed", range(8))
def test_context_matches_its_twin(seed):
    rng = random.Random(seed)
    stems = ["a", "él", "ann", *(f"w{number}x" for number in range(20 * seed))]
    words = [change(stem) for stem in stems for change in (str.lower, str.title, str.upper)] + [".", "7"] * len(stems)
    sentences = [rng.choices(words, k=rng.randrange(9)) for _ in range(140)]
    documents = np.cumsum([rng.random() < 0.2 * (seed % 2) for _ in sentences])
    is_alone = np.array([rng.random() < 0.2 for _ in sentences])
    cells = with_context(Cells.of_columns(sentences), documents, is_alone, seed % 3 == 2)
    rows = zip(*(itertools.chain(*cells.column(column)) for column in range(1, cells.columns)), strict=True)
    found = [{name: cell for name, cell in zip(CONTEXT_COLUMNS, row, strict=True) if cell} for row in rows]
    assert cells.column(0) == sentences
    assert found == list(twin(sentences, documents, is_alone, seed % 3 == 2))


def test_a_line_gives_no_feature_where_its_context_is_empty():
    cells = with_context(Cells.of_columns([["ask", "Ann", "Lee"], ["Lee", "left"]]), np.zeros(2, np.int64))
    template = parse_template("Uword:%x[0,first]\nUnext:%x[1,cases]\nUword:%x[0,0]", 1)
    features = TemplateFeatures(Extractor(template), cells)
    (_, (ann, _), _), (lee, left) = features.keys(0), features.keys(1)
    assert (lee[1:], len(left)) == ([ann], 1)
    numbering = Numbering()
    numbers = numbering.number(features, 3)
    again = Numbering().number(NumberedFeatures(cells.sizes(), numbers, numbering.keys()), 3)
    assert again.tolist() == numbers.tolist()
    assert numbering.keys()[numbers[9:11]].tolist() == lee


@pytest.mark.parametrize(
    ("task", "line", "cause"),
    [
        ("label", "U:%x[0,frist]", "frist"),
        ("label", "U:%hint[0,first]", "column 0"),
        ("seg", "U:%x[0,last]", "only label"),
    ],
)
def test_context_is_refused_where_there_is_none(task, line, cause):
    with pytest.raises(ShardtagError, match=cause):
        check_template(task, line, "mine")


def test_a_macro_of_the_lexicon_reads_the_words_whichever_column_it_names():
    rules = parse_template("U1:%begins[0,0]\nU2:%begins[0,1]", 2, lexicon=True).rules
    assert rules[0].macros == rules[1].macros

"""The scores of the CoNLL 2018 shared task, for two analyses of one text that may differ in sentences and tokens.

Everything is placed by the characters that it covers, whitespace aside. Two words are aligned if they cover the same.
Around a multiword token, they are aligned by the longest common subsequence of their forms.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from shardtag.corpus.batch import DEPREL, FEATS, HEAD, LEMMA, TAG, TOKEN, WORD, XPOS, Batch, constant_layer
from shardtag.corpus.labels.trees import base_relation
from shardtag.corpus.scoring.scores import Counts, Scores, f1, sentence_characters, sentence_ends
from shardtag.text.folding.typography import visible_length

UNIVERSAL_FEATURES = frozenset(
    {"Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood", "NumType"}
    | {"Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm", "Voice"}
)
ROOT, NO_HEAD = -1, -2


class _Word(NamedTuple):
    start: int  # of its token
    end: int
    shares_token: bool
    form: str
    lemma: str
    upos: str
    xpos: str
    ufeats: frozenset[str]
    head: int  # its index among all the words
    relation: str


def _visible(text: str) -> str:
    return "".join(text.split())


def _universal(feats: str) -> frozenset[str]:
    return frozenset(item for item in feats.split("|") if item.partition("=")[0] in UNIVERSAL_FEATURES)


def whole_text(batch: Batch) -> list[str]:
    """Return all the characters as one text, since another tool may find other sentences."""
    return ["".join(sentence_characters(batch, TOKEN))]


def _words(batch: Batch) -> list[_Word]:
    """A layer that a model does not predict counts as blank."""
    blank = constant_layer(batch.words, "_")
    layers = (batch.layers.get(layer, blank) for layer in (WORD, TOKEN, LEMMA, TAG, XPOS, FEATS, HEAD, DEPREL))
    universal_of, relation_of = cache(_universal), cache(base_relation)  # few values, many words
    words: list[_Word] = []
    start = end = 0
    for sentence in zip(*(layer.column(0) for layer in layers), strict=True):
        first = len(words)
        next_tokens = [*sentence[1][1:], "none"]
        for form, token, lemma, upos, xpos, feats, head, deprel, following in zip(*sentence, next_tokens, strict=True):
            if token:
                start, end = end, end + visible_length(token)
            universal = universal_of(feats)
            index = NO_HEAD if head == "_" else first + int(head) - 1 if int(head) else ROOT
            place = start, end, not (token and following)
            words.append(_Word(*place, form, lemma, upos, xpos, universal, index, relation_of(deprel)))
    return words


def _aligned(gold: Sequence[_Word], ours: Sequence[_Word]) -> Iterator[tuple[int, int]]:
    i = j = 0
    while i < len(gold) and j < len(ours):
        if gold[i].shares_token or ours[j].shares_token:
            left, right = _stretch(gold, ours, i, j)
            common = _common(_forms(gold, left), _forms(ours, right))
            yield from ((left[a], right[b]) for a, b in common)
            i, j = left.stop, right.stop
        elif gold[i][:2] == ours[j][:2]:
            yield i, j
            i, j = i + 1, j + 1
        elif gold[i].start <= ours[j].start:
            i += 1
        else:
            j += 1


def _forms(words: Sequence[_Word], places: range) -> list[str]:
    return [_visible(words[place].form).lower() for place in places]


def _stretch(gold: Sequence[_Word], ours: Sequence[_Word], i: int, j: int) -> tuple[range, range]:
    """Return the words of either side from a multiword token on, up to a place that no such token crosses."""
    if gold[i].shares_token:
        end = gold[i].end
        j += not ours[j].shares_token and ours[j].start < gold[i].start
    else:
        end = ours[j].end
        i += gold[i].start < ours[j].start
    first_i, first_j = i, j

    def is_inside(words: Sequence[_Word], at: int) -> bool:
        return at < len(words) and (words[at].start < end if words[at].shares_token else words[at].end <= end)

    while is_inside(gold, i) or is_inside(ours, j):
        if i < len(gold) and (j == len(ours) or gold[i].start <= ours[j].start):
            word, i = gold[i], i + 1
        else:
            word, j = ours[j], j + 1
        if word.shares_token:
            end = max(end, word.end)
    return range(first_i, i), range(first_j, j)


def _common(left: list[str], right: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the places of a longest common subsequence."""
    longest = [[0] * (len(right) + 1) for _ in range(len(left) + 1)]  # from each pair of places on
    for a in reversed(range(len(left))):
        for b in reversed(range(len(right))):
            skipping = max(longest[a + 1][b], longest[a][b + 1])
            longest[a][b] = max(skipping, longest[a + 1][b + 1] + 1) if left[a] == right[b] else skipping
    a = b = 0
    while a < len(left) and b < len(right):
        if left[a] == right[b]:
            yield a, b
            a, b = a + 1, b + 1
        elif longest[a][b] == longest[a + 1][b]:
            a += 1
        else:
            b += 1


def count_analyses(gold_batch: Batch, predicted: Batch) -> Counts:
    gold, ours = _words(gold_batch), _words(predicted)
    counts: Counts = Counter()
    ends = [sentence_ends(batch, TOKEN) for batch in (gold_batch, predicted)]
    sentences = [set(zip([0, *each], each, strict=False)) for each in ends]
    tokens = [{word[:2] for word in words} for words in (gold, ours)]
    for name, (right, found) in (("sentences", sentences), ("tokens", tokens)):
        counts.update({name: len(right & found), f"gold {name}": len(right), f"predicted {name}": len(found)})
    counts.update({"gold words": len(gold), "predicted words": len(ours)})
    gold_of = {j: i for i, j in _aligned(gold, ours)}
    heads = gold_of | {ROOT: ROOT}
    pairs = [(gold[i], ours[j]) for j, i in gold_of.items()]
    attached = [(right, word) for right, word in pairs if heads.get(word.head) == right.head]
    counts.update(
        words=len(pairs),
        upos=sum(right.upos == word.upos for right, word in pairs),
        xpos=sum(right.xpos == word.xpos for right, word in pairs),
        ufeats=sum(right.ufeats == word.ufeats for right, word in pairs),
        lemmas=sum(right.lemma in ("_", word.lemma) for right, word in pairs),
        uas=len(attached),
        las=sum(right.relation == word.relation for right, word in attached),
    )
    return counts


def analysis_scores(counts: Counts) -> Scores:
    """Return the F1 of each measure."""
    units = {"tokens": "tokens", "sentences": "sentences"}
    units |= dict.fromkeys(("words", "upos", "xpos", "ufeats", "lemmas", "uas", "las"), "words")
    return {name: f1(counts[name], counts[f"gold {unit}"], counts[f"predicted {unit}"]) for name, unit in units.items()}

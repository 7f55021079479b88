"""Gold sentences as bytes, to be hashed, dealt out to shards and stored.

Checkpoints know their corpus by the hashes of these bytes, so the bytes must never change. They hold the cells of
each layer but not its name. The KNOWN layer is folded into the others: a noncharacter ends each tag that is not known,
and a space ends each word that is still to be tokenized.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from shardtag.corpus.batch import DEPREL, DROPPED, FEATS, HEAD, KNOWN, LEMMA, SPACE, TAG, TOKEN, WORD, XPOS, Batch
from shardtag.corpus.labels.partial import Knowledge, knowledge_of, with_knowledge
from shardtag.corpus.labels.variants import relabelled
from shardtag.text.cells import Cells
from shardtag.text.numbering import numbered
from shardtag.text.packing import pack_sentences, unpack_sentences

_LAST_LAYERS = (TOKEN, SPACE, DROPPED, LEMMA, TAG, XPOS, FEATS, HEAD, DEPREL)
_MARKS = {Knowledge.NOTHING: "\ufdd8", Knowledge.BOUNDS: "\ufdd9", Knowledge.DISPUTED: "\ufdda"}
_MARKED = {mark: level for level, mark in _MARKS.items()}


def in_packed_order(layers: Iterable[str]) -> list[str]:
    """Return the layers without repeats, in the order in which examples have them."""
    distinct = dict.fromkeys(layers)
    return [name for name in distinct if name not in _LAST_LAYERS] + [name for name in _LAST_LAYERS if name in distinct]


def pack(gold: Batch) -> list[bytes]:
    """Return the bytes of each sentence, with the layers in the batch's order."""
    if KNOWN in gold.layers:
        gold = _with_marks(gold)
    return pack_sentences(gold.select([name for name in gold.layers if name != KNOWN]))


def unpack(sentences: Iterable[bytes], layers: Sequence[str]) -> Batch:
    """Return the Batch of some sentences that were packed with these layers."""
    cells = unpack_sentences(b"".join(sentences))
    if not cells.sentences:
        return Batch(None, dict.fromkeys(layers, cells))
    gold = Batch.of_cells(cells, layers)
    return _without_marks(gold) if layers[-1] == TAG else gold


def _with_marks(gold: Batch) -> Batch:
    knowledge = knowledge_of(gold)
    words, tags = (gold.layers[layer].regrouped([len(knowledge)]).column(0)[0] for layer in (WORD, TAG))
    unknown = np.flatnonzero(knowledge != Knowledge.ALL)
    for token, level in zip(unknown.tolist(), knowledge[unknown].tolist(), strict=True):
        letter = f"{tags[token][0]}-" if tags[token] else ""
        tags[token] = letter + _MARKS.get(level, _MARKS[Knowledge.NOTHING])
        if level == Knowledge.UNTOKENIZED:
            words[token] += " "
    sizes = gold.sizes()
    return gold.with_layers(word=Cells.of_strings(words).regrouped(sizes), tag=Cells.of_strings(tags).regrouped(sizes))


def _without_marks(gold: Batch) -> Batch:
    tags, tag_numbers = numbered(gold.layers[TAG], 0)
    if not any(tag[-1:] in _MARKED for tag in tags):
        return gold
    knowledge = np.array([_MARKED.get(tag[-1:], Knowledge.ALL) for tag in tags])[tag_numbers]
    words = gold.words
    starts = words.starts()
    ends = starts + words.lengths()
    endings, ending_numbers = numbered(words.slices(np.maximum(ends - 1, starts), ends, words.sizes()), 0)
    is_untokenized = (np.array(endings) == " ")[ending_numbers] & (knowledge == Knowledge.NOTHING)
    knowledge[is_untokenized] = Knowledge.UNTOKENIZED
    unmarked = gold.with_layers(
        word=words.slices(starts, ends - is_untokenized, words.sizes()),
        tag=relabelled(gold.layers[TAG], lambda tag: tag[:-1].removesuffix("-") if tag[-1:] in _MARKED else tag),
    )
    return with_knowledge(unmarked, knowledge)

"""A page to look at: entities marked in their text, trees with their arcs, or words over their tags.

It loads nothing and runs no script. Every part of the user's text is escaped.
"""

import itertools
import unicodedata
import zlib
from collections.abc import Sequence
from html import escape

from shardtag.corpus.annotations import Entity, Word, entities_of, sentences_of, texts_of
from shardtag.corpus.batch import FEATURES, Batch
from shardtag.corpus.writers.base import Writer
from shardtag.errors import ShardtagError

STYLE = """<style>
.shardtag { font: 16px/2.2 system-ui, sans-serif; margin: 1em 0; overflow-x: auto; }
.shardtag p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
.shardtag mark { color: #111; border-radius: .3em; padding: .2em .3em; }
.shardtag mark::after { content: attr(data-label); font-size: .7em; font-weight: bold; margin-inline-start: .5em; }
.shardtag ruby { ruby-position: under; margin-inline-end: .7em; }
.shardtag rt { font-size: .7em; opacity: .7; }
.shardtag svg { display: block; max-width: none; fill: currentColor; text-anchor: middle; }
.shardtag svg .small { font-size: 11px; opacity: .75; }
.shardtag svg .arc { fill: none; stroke: currentColor; opacity: .55; }
</style>
"""
LEVEL = 22  # pixels from one arc to the next above it
NEAR = 70  # from a word to its arc's label, at most, so that both are in view
MARGIN = 14  # between two words


class HtmlWriter(Writer):
    name = "html"
    keeps_records = True
    holds_added_entities = True
    preamble = f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>shardtag</title>\n{STYLE}'

    def write(self, batch: Batch) -> str:
        if self.schema.reads(FEATURES):
            raise ShardtagError("ready-made features have no words to draw")
        texts = texts_of(batch)
        entities = entities_of(batch, self.schema) if self.schema.has_entities else itertools.repeat(None)
        sentences = itertools.repeat([]) if self.schema.spans else sentences_of(batch)
        return "".join(map(text_markup, texts, entities, sentences))


def text_markup(text: str, entities: Sequence[Entity] | None, sentences: Sequence[Sequence[Word]]) -> str:
    """Draw a text with its entities, if a model has looked for any, and then its sentences."""
    return ("" if entities is None else entity_markup(text, entities)) + "".join(map(sentence_markup, sentences))


def entity_markup(text: str, entities: Sequence[Entity]) -> str:
    """Return the HTML of a text with its entities. A label's colour follows from its name."""
    parts = []
    done = 0
    for entity in entities:
        colour = f"hsl({zlib.crc32(entity.label.encode()) % 360} 85% 84%)"
        mark = f'<mark data-label="{escape(entity.label)}" style="background: {colour}">{escape(entity.text)}</mark>'
        parts += [escape(text[done : entity.start]), mark]
        done = entity.end
    return f'<div class="shardtag"><p dir="auto">{"".join(parts)}{escape(text[done:])}</p></div>\n'


def sentence_markup(words: Sequence[Word]) -> str:
    """Draw a sentence's tree, or if it has none, its words over their tags."""
    if words[0].head is not None:
        return f'<div class="shardtag">{_tree(words)}</div>\n'
    tagged = "<wbr>".join(f"<ruby>{escape(word.text)}<rt>{escape(word.tag or '')}</rt></ruby>" for word in words)
    return f'<div class="shardtag"><p dir="auto">{tagged}</p></div>\n'


def _width(text: str | None, size: int) -> int:
    """Estimate the width in pixels, in a font of this size. It errs on the wide side."""
    ems = sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.75 if c.isupper() else 0.62 for c in text or "")
    return round(size * ems)


def _tree(words: Sequence[Word]) -> str:
    centres = []
    right = 0
    for word in words:
        width = max(_width(word.text, 16), _width(word.tag, 11), _width(word.deprel, 11)) + MARGIN
        centres.append(right + width // 2)
        right += width
    levels = _levels(words)
    floor = LEVEL * max(levels) + 16
    shapes = []
    for word, centre, level in zip(words, centres, levels, strict=True):
        top = floor - LEVEL * level
        # An arc leaves its head a little to the side, so that it clears the arrow that comes in.
        head = centres[word.head - 1] if word.head else centre
        start = head + 5 * ((centre > head) - (centre < head))
        label_at = centre + max(-NEAR, min((start - centre) // 2, NEAR))
        details = escape(" ".join(filter(None, (word.lemma, word.xpos, word.feats))))
        shapes += [
            f'<path class="arc" d="M{start} {floor}V{top}H{centre}V{floor}"/><path d="M{centre} {floor}l-3 -7h6z"/>',
            f'<text class="small" x="{label_at}" y="{top - 4}">{escape(word.deprel or "")}</text>',
            f'<text x="{centre}" y="{floor + 18}">{escape(word.text)}<title>{details}</title></text>',
            f'<text class="small" x="{centre}" y="{floor + 34}">{escape(word.tag or "")}</text>',
        ]
    return f'<svg width="{right}" height="{floor + 42}">{"".join(shapes)}</svg>'


def _levels(words: Sequence[Word]) -> list[int]:
    """Return each arc's height, which is above all shorter arcs that it passes over. The root's is the highest."""
    heights = [0] * len(words)  # after each word
    levels = [0] * len(words)
    arcs = [
        (min(index, word.head - 1), max(index, word.head - 1), index) for index, word in enumerate(words) if word.head
    ]
    for left, right, index in sorted(arcs, key=lambda arc: arc[1] - arc[0]):
        levels[index] = max(heights[left:right], default=0) + 1
        heights[left:right] = [levels[index]] * (right - left)
    top = max(levels) + 1
    return [level or top for level in levels]

"""Characters that stand for plain letters, and that mostly come from PDF files: ligatures, and radicals."""

import unicodedata
from functools import cache

# Kangxi radicals; Latin and Armenian ligatures; Arabic presentation forms.
_COMPATIBLE = (range(0x2F00, 0x2FD6), range(0xFB00, 0xFB18), range(0xFB50, 0xFDC8), range(0xFE70, 0xFEFD))
# Unicode gives these radicals no decomposition.
_RADICALS = (
    "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳",
    "民西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟",
)


@cache
def plain_letters() -> dict[str, str]:
    glyphs = (chr(code) for block in _COMPATIBLE for code in block)
    letters = {glyph: unicodedata.normalize("NFKC", glyph) for glyph in glyphs}
    return {glyph: plain for glyph, plain in letters.items() if plain != glyph and plain.isalpha()} | dict(
        zip(*_RADICALS, strict=True)
    )

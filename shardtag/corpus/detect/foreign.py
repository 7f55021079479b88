"""Recognising annotation in a format that no reader has, to say what to export instead."""

import re

from shardtag.corpus.detect.sample import HEAD_CHARACTERS, Sample
from shardtag.corpus.shapes import mostly

_INCEPTION = "export the documents as WebAnno TSV 3"
_SPANS = 'convert it to JSON Lines such as {"text": "Ann left", "entities": [[0, 3, "PER"]]}, or to CoNLL columns'
_MECAB = "give each word a line, with a tab and its features, and end each sentence with EOS, as MeCab does"
_JUMAN = r"(# S-ID.*\n)?(\S+ ){3}\w*(詞|辞|特殊|語) \d+( \S+ \d+){3}\b"
_XML = r"\s*<(\?xml\s|!DOCTYPE\s|html[\s>]|\w+(:\w+)?\s+xmlns)"
_KINDS = {
    re.compile(rf"(?={_XML}).*<xmi:XMI", re.DOTALL): f"UIMA XMI: {_INCEPTION}",
    re.compile(_XML): f"XML: {_SPANS}",
    re.compile(r'\s*\{\s*"(%TYPES|%HEADER|%FEATURE_STRUCTURES|_context|_views)"'): f"UIMA CAS JSON: {_INCEPTION}",
    re.compile(r" ?# (de\.tudarmstadt|webanno\.custom)\.|#id=\d+\n#text=.*\n\d+-1\t"): f"WebAnno TSV 2: {_INCEPTION}",
    re.compile(r"T\d+\t\S+ \d+ \d+[\t;]"): "brat's annotation without its text: put NAME.txt beside NAME.ann",
    re.compile(r'\s*\{\n\s*"[^"\n]*" ?:'): f"one JSON object, and not a list of records: {_SPANS}",
    re.compile(r"(\w+)\|t\|.*\n\1\|a\|"): f"PubTator: {_SPANS}",
    re.compile(_JUMAN): f"JUMAN's output: {_MECAB}",
    re.compile(r"B\t.*詞.*\n\t.*詞"): f"UniDic's chamame format: {_MECAB}",
}
_INLINE_ENTITY = re.compile(r"<([A-Z]\w+)( [^<>]*)?>[^<>]+</\1>|<START:\w+> [^<>]+ <END>")


def check_not_foreign(sample: Sample) -> None:
    """Refuse gold data that starts as such a format does."""
    start = "\n".join(line[:HEAD_CHARACTERS] for line in sample.head[:5])
    for pattern, kind in _KINDS.items():
        if pattern.match(start):
            raise sample.fault(f"this looks like {kind}")


def check_no_markup(sample: Sample) -> None:
    """Refuse gold data that no reader has recognised, if its entities are marked within the text."""
    if mostly(_INLINE_ENTITY.search(line[:HEAD_CHARACTERS]) for line in sample.head):
        raise sample.fault(f"this looks like text with its entities in XML tags: {_SPANS}")

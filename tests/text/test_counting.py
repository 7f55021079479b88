import json

import pytest

from shardtag.text.counting import count_ascii, count_escaped


@pytest.mark.parametrize("other", ["a", "é", "Ċ", "\U0001000a"])
@pytest.mark.parametrize("wanted", ["\n", "newd"])
def test_it_counts_as_a_string_does(other: str, wanted: str) -> None:
    for size in (0, 1, 223, 224, 1000):
        text = other + wanted * size + f"new{other}{wanted}" * size
        assert count_ascii(text, wanted) == text.count(wanted)


@pytest.mark.parametrize("other", ["", "Ċ", "\U0001000a"])
def test_it_counts_what_json_escapes(other: str) -> None:
    for character in map(chr, range(256)):
        text = f"{other}{character}"
        assert count_escaped(text * 40) == 40 * (json.dumps(text, ensure_ascii=False) != f'"{text}"')

"""Finds the rules of a template for characters whose keys recur together, so that the sum of their rows can be kept."""

from collections.abc import Sequence
from typing import NamedTuple

from shardtag.features.templates.template import HINT_VIEWS, LEXICON_VIEWS, Rule

_FEW_VALUED = {"class", "repeats", *LEXICON_VIEWS, *HINT_VIEWS}


class RuleGroup(NamedTuple):
    """Some rules, by their numbers. Each of the `decided` reads nothing but what one of the `deciding` does."""

    deciding: list[int]
    decided: list[int]


def recurring_groups(rules: Sequence[Rule]) -> tuple[RuleGroup, RuleGroup]:
    """Return the rules that read the token's own text and nothing of its neighbours, and those that read no text."""
    macros = [set(rule.macros) for rule in rules]
    textless = [number for number, own in enumerate(macros) if all(macro.view in _FEW_VALUED for macro in own)]
    local = [number for number, own in enumerate(macros) if all(macro.offset == 0 for macro in own)]
    of_text = [number for number in local if number not in textless]
    # A rule that those decide makes their sums no rarer, and would make those of the second group so.
    first = [number for number in local if any(macros[number] <= macros[other] for other in of_text)]
    second = [number for number in textless if number not in first]

    def group(members: list[int]) -> RuleGroup:
        decided = [number for number in members if any(macros[number] < macros[other] for other in members)]
        return RuleGroup([number for number in members if number not in decided], decided)

    return group(first), group(second)

"""Prodigy's records, each of which is an answer: to a whole annotation, or in a binary recipe, to one suggestion."""

from collections.abc import Mapping, Sequence
from typing import Any

from shardtag.corpus.exports.annotation import Annotation, marks_in
from shardtag.corpus.records.fields import Record

ANSWERS = ("accept", "reject", "ignore")


def is_answer(record: Record) -> bool:
    return record.get("answer") in ANSWERS


def _annotator(record: Record) -> str:
    return str(record.get("_annotator_id") or record.get("_session_id") or record.get("annotator") or "")


def answer_annotations(record: Record, items: Sequence[Any], in_binary_file: bool) -> list[Annotation]:
    own_answers = [item.get("answer") if isinstance(item, Mapping) else None for item in items]
    is_review = record.get("_view_id") == "review"
    view = record.get("view_id" if is_review else "_view_id")  # a review names the interface of what it reviews
    seems_binary = view is None and not is_review and (in_binary_file or any(own_answers))
    is_binary = view == "ner" or record.get("_is_binary", seems_binary)  # in that view, nobody can add a span
    answers = [answer or record["answer"] for answer in own_answers]
    accepted, rejected = (
        marks_in([item for item, answer in zip(items, answers, strict=True) if answer == wanted])
        for wanted in ("accept", "reject")
    )
    if is_binary:
        is_answered = record["answer"] != "ignore" and (accepted or rejected)
        return [Annotation(accepted, _annotator(record), True, is_review, True, rejected)] if is_answered else []
    return [Annotation(accepted, _annotator(record), True, is_review)] if record["answer"] == "accept" else []


def are_binary(records: Sequence[tuple[Record, object, Sequence[Any]]]) -> bool:
    """Say whether answers, each with its text and its spans, are to single suggestions, though they name no view."""
    answers = [(record, text, items) for record, text, items in records if is_answer(record) and items]
    if any(len(items) > 1 for _, _, items in answers):
        return False
    asked = {(_annotator(record), str(text), str(items)) for record, text, items in answers}
    is_asked_again = len({question[:2] for question in asked}) < len(asked)
    scored = (record for record, _, (item,) in answers if isinstance(item, Mapping) and "score" in item)
    return is_asked_again or any(record["answer"] == "reject" for record in scored)

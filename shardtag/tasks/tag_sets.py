"""Refusing gold data whose labels are not those of the model, or of the output, that is scored on it."""

from collections import Counter
from collections.abc import Iterable, Mapping

from shardtag.corpus.batch import WORD, Batch
from shardtag.corpus.labels.partial import count_known
from shardtag.corpus.labels.trees import base_relation
from shardtag.corpus.labels.variants import parts_of, tag_key, type_key
from shardtag.corpus.readers import entity_tags
from shardtag.corpus.schema import ENTITY, SENTENCE
from shardtag.corpus.scoring.scores import Counts
from shardtag.corpus.stats import CorpusStats
from shardtag.errors import ShardtagError, option
from shardtag.tasks.task import Task

MOSTLY, WHOLLY = 0.5, 0.9  # shares of the gold labels
FEWEST_VALIDATED = 5  # labels
_NO_LABEL = ("", "_", "O", "o")


def count_tags(task: Task, examples: Batch) -> Counts:
    """Count the labels of each kind. The scorers ignore these counts."""
    layers = task.label_layers.items()
    return Counts(
        {(f"tag set {kind}", label): n for kind, layer in layers for label, n in count_known(examples, layer).items()}
    )


def model_tags(task: Task) -> Counts:
    """Return the labels that a task has learnt, each counted once under the keys of `count_tags`."""
    labels = task.labels
    if "label" not in task.label_layers:
        relations = (arc.partition(" ")[2] for arc in labels.arcs or ())
        return Counts([*(("tag set tag", tag) for tag in labels.labels), *(("tag set relation", r) for r in relations)])
    # A segmenter's labels are a place in the word and a tag.
    return Counts(("tag set label", label[2:] if task.schema.predicts(WORD) else label) for label in labels.labels)


def check_dev_tags(task: Task, dev: Batch, learnt: CorpusStats) -> None:
    """Dev data may spell a label in any way that the training data does."""
    known = model_tags(task)
    if not task.schema.predicts(WORD):
        known.update(("tag set label", label) for label in learnt.names("label"))
    check_tag_set(task, count_tags(task, dev), known, "the dev data", "the training data", MOSTLY)


def check_tag_set(
    task: Task, gold: Counts, known: Counts, name: str, owner: str = "the model", most_unknown: float = WHOLLY
) -> None:
    """Refuse the gold data of this name, if its labels differ in case from those that are known, or are others."""
    spans = task.schema.spans
    for kind in task.label_layers:
        ours, theirs = (_names(counts, kind, spans) for counts in (known, gold))
        if not ours:
            continue
        key = type_key if spans else tag_key
        by_key = {key(each): each for each in sorted(ours)}
        # The variants of a name count as that name where it comes too.
        met = {key(each) for each in theirs if each in ours}
        if variant := next((each for each in sorted(theirs) if key(each) in by_key.keys() - met), None):
            cause = f"{name} has {variant!r} where {owner} has {by_key[key(variant)]!r}"
            raise ShardtagError(f"{cause}: the {kind}s differ in case, and must be spelt alike")
        unknown = Counter({each: count for each, count in theirs.items() if key(each) not in by_key})
        if theirs.total() >= FEWEST_VALIDATED and unknown.total() > most_unknown * theirs.total():
            examples = _listed(each for each, _ in unknown.most_common())
            cause = f"most {kind}s of {name} are not those of {owner}: it has {examples}, and {owner} {_listed(ours)}"
            raise ShardtagError(f"{cause}; {_advice(task, unknown, ours)}")
    if spans:
        ours_spelt, theirs_spelt = _spellings(known), _spellings(gold)
        if ours_spelt and theirs_spelt and ours_spelt.keys().isdisjoint(theirs_spelt):
            cause = f"{name} has {min(theirs_spelt.values())!r:.40} where {owner} has {min(ours_spelt.values())!r:.40}"
            raise ShardtagError(f"{cause}: the labels of spans must be spelt alike")


def _spellings(counts: Counts) -> dict[tuple[str, str], str]:
    """Return a label for each spelling, told by the dashes around its type: B-PER, B_PER, PER-B or PER."""
    labels = sorted((key[1] for key in counts if key[0] == "tag set label"), reverse=True)
    parts = zip(labels, map(parts_of, labels), strict=True)
    return {(before[1:], after[:1]): label for label, (before, name, after) in parts if name not in _NO_LABEL}


def _names(counts: Mapping[str | tuple[str, str], int], kind: str, spans: bool) -> Counter[str]:
    """Count one kind of label: by the type of a span, and without the subtype of a relation."""
    names: Counter[str] = Counter()
    for key, count in counts.items():
        if key[0] == f"tag set {kind}":
            name = parts_of(key[1])[1] if spans else base_relation(key[1]) if kind == "relation" else key[1].strip()
            if name not in _NO_LABEL:
                names[name] += count
    return names


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in [*names][:3])


def _advice(task: Task, unknown: Iterable[str], ours: Iterable[str]) -> str:
    if {*map(str.casefold, unknown)} & {*map(str.casefold, ours)}:
        return "they differ in case, and must be spelt alike"
    if task.schema.predicts(WORD) and not task.schema.predicts(SENTENCE):
        return "gold words without tags give the scores of segmentation alone"
    advice = f"it has another tag set, or its labels are in another column, which {option('label_column')} names"
    return f"{advice}; if they are parts of speech, {entity_tags.ADVICE}" if task.schema.predicts(ENTITY) else advice

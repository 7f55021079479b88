"""The Labeller: a tagger that reads whatever columns its corpus has, and writes labels in that corpus's scheme."""

from collections import Counter
from dataclasses import replace

from shardtag.caching import cached_property
from shardtag.components.evidence import Evidence
from shardtag.components.label_set import LabelSet
from shardtag.components.options import joined_templates
from shardtag.components.tagger import Tagger, input_layers
from shardtag.components.tokenizer.conventions import collect_tokenization, count_tokenization
from shardtag.components.tokenizer.rule_tokenizer import RuleTokenizer
from shardtag.corpus.batch import FEATURES, KNOWN, TAG, WORD, Batch, column_layers
from shardtag.corpus.feature_columns import FeatureColumn, continued_column, feature_columns
from shardtag.corpus.labels import schemes
from shardtag.corpus.labels.fitting import with_spans_of, with_tags_of
from shardtag.corpus.labels.partial import count_known
from shardtag.corpus.labels.segments import LabelCounts
from shardtag.corpus.labels.spellings import SPELLINGS
from shardtag.corpus.labels.variants import LabelVariants
from shardtag.corpus.readers.partial import PartialReader
from shardtag.corpus.stats import CorpusStats
from shardtag.errors import ShardtagError, option
from shardtag.features.templates.template import mentions_context, parse_template

FEWEST_VALIDATED = 5  # tokens
_OWN_TEMPLATES = (("label.txt", "context.txt"), ("label.txt",), ("paper.txt",))


class Labeller(Tagger):
    label_layers = {"label": TAG}
    learns_partly = learns_from_silver = True
    takes_context = True

    @property
    def template(self) -> str:
        """Context is for spans of words. For other labels, the lines that read it are left out."""
        text = super().template
        if self.inventory.scheme != "tags" and self.inventory.format != "features":
            return text
        return "\n".join("" if mentions_context(line) else line for line in text.split("\n"))

    def count(self, gold: Batch) -> LabelCounts:
        if KNOWN in gold.layers:
            # These are counted apart from the labels, since a few marks must not change the scheme.
            return Counter({("mark", label): count for label, count in count_known(gold).items()})
        counts = schemes.count_labels(gold.layers[TAG])
        word, second_column = column_layers(2)
        # A model of further columns takes no text.
        takes_text = word in gold.layers and second_column not in gold.layers
        return counts + count_tokenization(gold.words) if takes_text else counts

    def collect(self, found: LabelSet, stats: CorpusStats, earlier: LabelSet | None) -> LabelSet:
        inputs = _common_inputs(stats)
        if inputs == (FEATURES,):
            format = "features"
            if not earlier and self.options.template not in map(joined_templates, _OWN_TEMPLATES):
                raise ShardtagError(f"{option('template')} needs words, and these tokens are ready-made features")
        else:
            format = "columns" if len(inputs) > 1 or stats.has_format("columns") or stats.has_format("csv") else "text"
        stats = _unified(stats, earlier) if self.options.spans else stats
        scheme, spelling = schemes.recognise_scheme(stats.labels) if self.options.spans else ("tags", None)
        found = replace(
            found,
            labels=stats.names("label"),
            scheme=scheme,
            columns=len(inputs),
            format=format,
            column=stats.tag_column(self.options.column),
            spelling=spelling,
            layout=stats.layout,
            tokenization=collect_tokenization(stats, self.options, earlier) if inputs == (WORD,) else None,
            feature_columns=self._feature_columns(stats, len(inputs), earlier) or None,
        )
        if earlier and stats.is_partial:  # a few labels show no scheme
            found = replace(found, scheme=earlier.scheme, spelling=earlier.spelling, layout=earlier.layout)
        if not earlier and not self.options.column:
            _check_variety(stats, found.labels)
        labels = _together(earlier, found) if earlier else found
        if earlier and labels.scheme != "tags" and not stats.is_partial:
            labels = replace(labels, unannotated=schemes.unannotated(earlier.labels, found.labels, labels.spelling))
        return _with_marks(labels, stats)

    def _feature_columns(self, stats: CorpusStats, columns: int, earlier: LabelSet | None) -> list[FeatureColumn]:
        labels = {*stats.names("label"), *(earlier.labels if earlier else ())}
        if earlier:
            return [continued_column(each, stats.values, labels) for each in earlier.feature_columns or ()]
        if not stats.values:
            return []
        template = parse_template(self.options.template, columns)
        read = {macro.column for rule in template.rules + template.pair_rules for macro in rule.macros}
        return feature_columns(stats.values, {column for column in read if column > 0}, labels)

    def fitted(self, silver: Batch) -> Batch:
        if self.scheme.spans:
            return with_spans_of(silver, self.scheme, self._variants, self.inventory.spelling)
        if self.options.spans:
            silver = silver.with_layers(tag=self._variants.unified(silver.layers[TAG]))
        return with_tags_of(silver, self.scheme.names)

    def adapted(self, gold: Batch) -> Batch:
        if KNOWN in gold.layers and self.reads == (WORD,):
            gold = self._tokenizer.tokenized_stretches(gold)
        return gold.with_layers(tag=self._variants.unified(gold.layers[TAG])) if self.options.spans else gold

    @cached_property
    def _variants(self) -> LabelVariants:
        return LabelVariants(self.inventory.labels, self.scheme.spans)

    @cached_property
    def _tokenizer(self) -> RuleTokenizer:
        """As in prediction, a model that stores no tokenization shows it in its weights."""
        initial = self.context.initial
        evidence = Evidence(self.model.template, initial, self.name) if self.name in initial else None
        return RuleTokenizer(self.inventory.tokenization, evidence)


def _described(inputs: tuple[str, ...]) -> str:
    return "ready-made features" if inputs == (FEATURES,) else f"{len(inputs) + 1} columns"


def _common_inputs(stats: CorpusStats) -> tuple[str, ...]:
    first, *others = (file for file in stats.files if file.examples)
    for other in others:
        if other.inputs != first.inputs:
            found = " and ".join(f"{file.name} has {_described(file.inputs)}" for file in (first, other))
            advice = '; give the marks their "tokens"' if other.format == PartialReader.name else ""
            raise ShardtagError(f"the files must have the same columns, but {found}{advice}")
    return first.inputs


def _unified(stats: CorpusStats, earlier: LabelSet | None) -> CorpusStats:
    """Return the stats with one variant of each label. Whether the labels mark spans shows only once they are so."""
    counts = {label: stats.labels["label", label] for label in stats.names("label")}
    counts |= {label: 0 for label in stats.names("mark") if label not in counts}

    def unify(spans: bool) -> CorpusStats:
        chosen = LabelVariants(earlier.labels if earlier else (), spans, counts).chosen
        labels: LabelCounts = Counter()
        for (kind, name), count in stats.labels.items():
            labels[kind, chosen(name) if kind in ("label", "mark") else name] += count
        return replace(stats, labels=labels)

    if earlier:
        return unify(earlier.scheme != "tags")
    as_spans = unify(spans=True)
    return as_spans if schemes.recognise_scheme(as_spans.labels)[0] != "tags" else unify(spans=False)


def _check_variety(stats: CorpusStats, labels: list[str]) -> None:
    """Refuse data with only one label, since its model would score 100 and know nothing."""
    guessed = [file for file in stats.files if file.examples and not file.is_named]
    if len(labels) == 1 and stats.tokens >= FEWEST_VALIDATED and guessed:
        cause = f"every token has the label {labels[0]!r}, as in {guessed[0].example}"
        raise ShardtagError(f"{guessed[0].name}: {cause}: name the labels' column with {option('label_column')}")


def _with_marks(labels: LabelSet, stats: CorpusStats) -> LabelSet:
    """Partial annotation may bring new types, but no other way to spell a span."""
    standard = SPELLINGS[labels.spelling].read
    spans = [label for label in labels.labels if schemes.is_span_label(standard(label))]
    letters = {"B", "I", *(standard(label)[0] for label in spans)}
    if labels.scheme == "BIOES" and "U" not in letters:
        letters.add("S")
    marks = stats.names("mark")
    for mark in marks if labels.scheme != "tags" else ():
        fits = mark == "O" or (schemes.is_span_label(standard(mark)) and standard(mark)[0] in letters)
        if not fits and mark not in labels.labels:
            names = ", ".join(file.name for file in stats.files if file.format == PartialReader.name)
            cause = f"the tag {mark[:40]!r} does not fit the {labels.scheme} labels, such as {spans[0]!r}"
            raise ShardtagError(f"{names}: {cause}")
    return replace(labels, labels=sorted({*labels.labels, *marks}))


def _together(earlier: LabelSet, found: LabelSet) -> LabelSet:
    """Return the labels of a model that goes on learning from a corpus."""
    if input_layers(earlier) != input_layers(found):
        old, new = _described(input_layers(earlier)), _described(input_layers(found))
        raise ShardtagError(f"{option('init')}: the model learnt from {old}, and the data has {new}")
    # Data with no long spans passes for plain tags.
    new_labels = {*found.labels} - {*earlier.labels, "O"}
    standard = map(SPELLINGS[earlier.spelling].read, new_labels)
    only_short_spans = found.scheme == "tags" and all(map(schemes.is_span_label, standard))
    if found.scheme != "tags" != earlier.scheme and found.spelling != earlier.spelling:
        raise ShardtagError(f"{option('init')}: the model and the data spell their labels differently")
    if not only_short_spans and earlier.scheme != found.scheme and {earlier.scheme, found.scheme} != {"BIO", "IOB1"}:
        raise ShardtagError(f"{option('init')}: the model's labels are {earlier.scheme}, and the data's {found.scheme}")
    labels = sorted({*earlier.labels, *found.labels})
    return replace(found, labels=labels, scheme=earlier.scheme, spelling=earlier.spelling, format=earlier.format)

"""What teaches a `seg` model of the 1998 newspaper today's words, without new labels.

python benchmarks/new_words.py FOLDER [--test]

The FOLDER keeps the lists and the models, and what it has is not made again. Only --test reads sighan2005-pku.
"""

import argparse
import lzma
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from cheap_data import classes_of
from measure import DATA, our_tagger, print_table, shardtag, words_and_tags

from shardtag import Model, evaluate, load

NEWSPAPER = DATA / "pku199801"
NEWS = DATA / "raw-zh" / "cctv-news.txt.xz"
GENERAL = ("--hints", DATA / "jieba-dict" / "dict.txt")
COMMONEST_VECTORS = 100_000
LEAST_COUNT = 3  # of a word in raw text
SILVER_EVERY = 4  # lines of the news
# Words of raw-zh that the newspaper lacks. A model chose them, and any that the newspaper has are left out.
RECENT = """
    支付宝 新冠 微信 电商 网购 网民 区块链 二维码 高铁 动车 快递 外卖 直播间 短视频 无人机 冬奥 核酸 自贸区
    碳汇 光伏 脱贫 网约车 雾霾 物联网 医保 社保 低保 文旅 研学 算力 峰会 反恐 维权 视频 平台 打卡 民宿 非遗
"""
LINES_EACH = 20  # for a recent word

Sentence = tuple[str, list[tuple[int, int]]]  # a text, and the offsets of some of its words


@cache
def known_words() -> set[str]:
    return {word for sentence in words_and_tags(NEWSPAPER / "train.txt").column(0) for word in sentence}


def is_new(word: str) -> bool:
    return bool(re.fullmatch("[一-鿿]{2,4}", word)) and word not in known_words()


@cache
def weibo(names: bool) -> list[Sentence]:
    """The messages of weibo-ner's training file, with their new names, or the new words of its own segmentation."""
    sentences = []
    for message in (DATA / "weibo-ner" / "weiboNER_2nd_conll.train").read_text("utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in message.split("\n")]
        text = "".join(token[0] for token, _ in rows)
        if names:
            letters = "".join(label[0] if label.endswith(".NAM") else "O" for _, label in rows)
        else:
            letters = "".join("B" if token[1:] == "0" else "I" for token, _ in rows)
        spans = [found.span() for found in re.finditer("BI*", letters)]
        sentences.append((text, [(start, end) for start, end in spans if is_new(text[start:end])]))
    if names:
        return sentences
    # That segmentation is a program's, and most of the words that it has only once or twice are its mistakes.
    counts = Counter(word for text, spans in sentences for word in {text[start:end] for start, end in spans})
    return [(text, [span for span in spans if counts[text[slice(*span)]] > 2]) for text, spans in sentences]


@cache
def recent() -> list[Sentence]:
    """Clauses from all over the television news, each with a recent word."""
    clauses = re.split("[，。；\n]", lzma.decompress(NEWS.read_bytes()).decode())
    sentences = []
    for word in filter(is_new, RECENT.split()):
        found = list(dict.fromkeys(clause for clause in clauses if word in clause))
        for clause in found[:: max(len(found) // LINES_EACH, 1)][:LINES_EACH]:
            sentences.append((clause, [(start := clause.index(word), start + len(word))]))
    return sentences


def found_words(model: Model, sentences: list[Sentence], in_parts: bool = False) -> str:
    """The share of the words that are a token, or `in_parts`, some tokens: the newspaper cuts a person's name."""
    found = []
    for (_, spans), tokens in zip(sentences, model.predict_batch([text for text, _ in sentences]), strict=True):
        ends = {token.start: token.end for token in tokens}
        for start, end in spans:
            found.append(start in ends and (end in ends.values() if in_parts else ends[start] == end))
    return f"{sum(found) / len(found):.1%} of {len(found):,}"


def trained(out: Path, *flags: object, task: str = "seg") -> Path:
    if not out.exists():
        shardtag("train", task, NEWSPAPER / "train.txt", "-o", out, "--cores", 1, *flags)
    return out


def labelled(model: Path, raw: Path, out: Path) -> list[str]:
    if not out.exists():
        our_tagger(model)(raw, out)
    return out.read_text("utf-8").split("\n")[:-1]


def written(out: Path, lines: Iterable[str]) -> Path:
    out.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return out


def hints(out: Path, words: Iterable[str]) -> tuple[str, Path]:
    return "--hints", written(out, filter(re.compile("[一-鿿]{2,}").fullmatch, words))


def models(folder: Path) -> dict[str, Path]:
    """jieba's list comes first, so that the later lists' untagged entries include words of the corpus."""
    vectors = folder / "vectors-zh"
    classes = "--classes", vectors if vectors.exists() else classes_of("vectors", "zh", folder)
    first = trained(folder / "first.model", *GENERAL, *classes)
    tagger = trained(folder / "segtag.model", task="segtag")

    rows = (DATA / "vectors-zh" / "words.tsv").read_text("utf-8").split("\n")[:COMMONEST_VECTORS]
    of_vectors = hints(folder / "vector-words.txt", (row.partition("\t")[0] for row in rows))
    cut = labelled(first, DATA / "raw-zh" / "*.xz", folder / "raw.cut")
    counts = Counter(word for line in cut for word in line.split())
    found = hints(folder / "found-words.txt", (word for word, count in counts.items() if count >= LEAST_COUNT))

    news = written(folder / "news.txt", lzma.decompress(NEWS.read_bytes()).decode().split("\n")[:-1][::SILVER_EVERY])
    labelled(first, news, by_first := folder / "news.cut")
    items = (line.split() for line in labelled(tagger, news, folder / "news.tagged"))
    by_tagger = written(folder / "news.words", (" ".join(item.rpartition("/")[0] for item in line) for line in items))
    return {
        "Nothing": trained(folder / "plain.model"),
        "Silver data from `segtag`": trained(folder / "plain-silver.model", "--silver", by_tagger),
        "Classes from vectors": trained(folder / "classes.model", *classes),
        "jieba's list as hints": trained(folder / "hints.model", *GENERAL),
        "Both: the first model": first,
        "Both, and its silver data": trained(folder / "silver.model", *GENERAL, *classes, "--silver", by_first),
        "Both, and the words that it finds": trained(folder / "found.model", *GENERAL, *found, *classes),
        "Both, and the vectors' words": trained(folder / "vectors.model", *GENERAL, *of_vectors, *classes),
        "Both, and those two lists": trained(folder / "recipe.model", *GENERAL, *of_vectors, *found, *classes),
    }


def measures(path: Path, test: bool) -> dict[str, str]:
    model = load(path)
    row = {
        "Dev F1": f"{evaluate(model, NEWSPAPER / 'dev.txt')['seg_f1']:.2f}",
        "Weibo names": found_words(model, weibo(names=True), in_parts=True),
        "Weibo words": found_words(model, weibo(names=False)),
        "Recent words": found_words(model, recent()),
        "Model": f"{path.stat().st_size / 1e6:.1f} MB",
    }
    if test:
        row["F1, sighan2005-pku"] = f"{evaluate(model, DATA / 'sighan2005-pku' / 'test-gold.txt')['seg_f1']:.2f}"
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--test", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    paths = models(arguments.folder)
    table = {name: measures(path, arguments.test) for name, path in paths.items()}
    print_table(["Added", *table["Nothing"]], [[name, *row.values()] for name, row in table.items()])
    for name in ("Nothing", "Both, and those two lists"):
        run = our_tagger(paths[name])(NEWS, arguments.folder / "timed")
        print(f"{name}: {run.cpu_seconds:.1f} CPU seconds to cut {NEWS.name}")

"""Prediction as an MRJob. Mappers cut files into blocks and reducers tag them, so one huge file spreads too.

python -m shardtag.jobs.predict -r RUNNER --model MODEL FILE... [--output-dir DIR]
"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import astuple
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shardtag.corpus.sources import Block, Source
from shardtag.jobs.manifest import ManifestJob
from shardtag.jobs.runners.streaming import read_blocks
from shardtag.jobs.wire import Record
from shardtag.storage.local import read_file
from shardtag.tasks.container import unpack
from shardtag.tasks.model import StoredModel
from shardtag.tasks.settings import Settings

if TYPE_CHECKING:
    from shardtag.jobs.runners.job_runner import JobRunner


class PredictJob(ManifestJob):
    gold = False

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--model")
        self.add_file_arg("--settings", help="set by the driver")
        self.arg_parser.add_argument("--output", choices=("text", "jsonl", "conllu"))
        self.arg_parser.add_argument("--gold-tags", action="store_true")
        self.arg_parser.add_argument("--no-punct", action="store_true")

    @cached_property
    def model(self) -> StoredModel:
        path = self.options.settings
        return StoredModel.load(self.options.model, path and Settings(**unpack("settings", read_file(path), path)))

    def map_source(self, index: str, source: Source) -> Iterator[Record]:
        for block, format in read_blocks(self.model.task, [source], self.gold):
            self.increment_counter("shardtag", "lines", len(block.lines))
            yield f"{index}-{block.first_line:015d}", [astuple(block), format]

    def reduce(self, key: str, values: Iterator[Any]) -> Iterator[Record]:
        return ((key, self.model.apply(Block(*block), format, self.gold)) for block, format in values)

    def results(self, runner: "JobRunner", model: StoredModel, sources: list[Source]) -> Iterator[bytes]:
        return runner.predict(model, sources)

    def run_alone(self, runner: "JobRunner", sources: list[Source]) -> None:
        path, output = self.required("model"), self.options.output_dir
        model = StoredModel.unpack(runner.files.read(path), path, Settings.of(self.options))
        results = self.results(runner, model, sources)
        with runner.files.writing_into(output, "part-00000") if output else nullcontext(self.stdout) as file:
            file.writelines(results)


if __name__ == "__main__":
    PredictJob.main()

"""Preparing a corpus as two MRJobs: one validates and counts each file, and the next deals out the shards.

python -m shardtag.jobs.prepare -r RUNNER --task TASK [--shards S] FILE... --output-dir SHARDS
"""

import shutil
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shardtag.corpus.sources import Source, find_sources
from shardtag.errors import ShardtagError
from shardtag.jobs.manifest import ManifestJob
from shardtag.jobs.sharding import Deal
from shardtag.jobs.shards import gather, scatter, shard_name
from shardtag.jobs.step import Broadcast
from shardtag.jobs.wire import Record, spreading_key
from shardtag.learning.averaging import starting_weights
from shardtag.storage.local import read_file
from shardtag.tasks.container import unpack
from shardtag.tasks.options import Options
from shardtag.tasks.registry import choose_options, make_reader, make_task
from shardtag.tasks.survey import Survey
from shardtag.tasks.task import Task

if TYPE_CHECKING:
    from shardtag.jobs.runners.job_runner import JobRunner


class PrepareJob(ManifestJob):
    """The plan holds the options. For the second job it adds what the first one found."""

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--plan", help="set by the driver")
        self.arg_parser.add_argument("--task")
        self.arg_parser.add_argument("--preset")
        self.arg_parser.add_argument("--shards", type=int)
        self.arg_parser.add_argument("--seed", type=int)

    @cached_property
    def plan(self) -> dict[str, Any]:
        plan: dict[str, Any] = unpack("plan", read_file(self.options.plan), "the plan")
        return plan

    @cached_property
    def task(self) -> Task:
        return make_reader(Options(**self.plan["options"]), self.plan.get("inventory"), self.plan["max_bad"])

    def map_source(self, index: str, source: Source) -> Iterator[Record]:
        survey = Survey()
        batches = survey.take_in(self.task, [source])
        if "deal" in self.plan:
            dealt = scatter(batches, self.plan["first_ordinals"][int(index)], Deal(*self.plan["deal"]))
            yield from ((spreading_key(shard), placed) for shard, placed in dealt)
        else:
            self.increment_counter("shardtag", "examples", sum(map(len, batches)))
            yield index, survey.as_record()

    def reduce(self, key: str, values: Iterator[Any]) -> Iterator[Record]:
        results = gather(self.task, values) if "deal" in self.plan else values
        return ((key, result) for result in results)

    def run_alone(self, runner: "JobRunner", sources: list[Source]) -> None:
        output = self.required("output-dir")
        if self.options.shards is not None and self.options.shards < 1:
            raise ShardtagError("--shards must be above 0")
        options = choose_options(self.required("task"), self.options.preset, seed=self.options.seed)
        reader = make_task(options)
        corpus = runner.survey(reader, sources)
        survey = corpus.survey.checked(reader, sources)
        task = make_task(options, reader.take_stock(survey.labels, survey.formats))
        deal = Deal.of(survey, options, self.options.shards)
        for number, source in enumerate(find_sources(runner.files, corpus.shard(task, deal), None, None)):
            with source.open() as shard, runner.files.writing_into(output, shard_name(number)) as file:
                shutil.copyfileobj(shard, file)
        first = Broadcast(
            options, task.inventory, task.plan()[0].name, 1, deal.shards, 16, {}, starting_weights(average=False)
        )
        with runner.files.writing_into(output, "_broadcast") as file:
            file.writelines(first.pack())


if __name__ == "__main__":
    PrepareJob.main()

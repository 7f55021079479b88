"""The parser of `ud`, which keeps within bounds of time and memory."""

from dataclasses import replace

from shardtag.tasks.options import Options
from shardtag.tasks.parse.parser import Parser
from shardtag.tasks.stages import Stage, Train
from shardtag.tasks.ud.morphology import LAYERS, Analyser

MOST_EPOCHS = 20
ROOM = 2_500_000  # weights


class BoundedParser(Parser):
    def __init__(self, options: Options, arcs: list[str], analyser: Analyser) -> None:
        super().__init__(options, arcs, LAYERS, analyser)
        # Cost-augmented search gains the taggers a point, but would cost the parser four.
        self._trigger = "mistake" if options.trigger == "cost" else options.trigger

    def stages(self) -> list[Stage]:
        (stage,) = super().stages()
        assert isinstance(stage, Train)
        return [replace(stage, trigger=self._trigger, epochs=MOST_EPOCHS, room=ROOM)]

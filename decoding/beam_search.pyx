"""A BeamSearch sets a gold prefix against the beam's best of its length, at the step that the update rule chooses."""

from libc.stdint cimport int32_t, int64_t, uint16_t

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.beam cimport Beam
from shardtag.decoding.search cimport COST_AUGMENTED, RUNNER_UP, Outcome, Rival, Search
from shardtag.decoding.system cimport Item, System, empty_prefix, extended
from shardtag.decoding.violation cimport Standing, Update, choose_step, stops_early
from shardtag.features.tally cimport Tally

import numpy as np

cdef struct Step:
    const Item* best
    const Item* gold  # NULL if it is not in the beam


cdef class BeamSearch(Search):
    cdef Beam beam
    cdef System system
    cdef Update rule
    cdef const uint16_t[::1] all_gold  # the moves of all the examples, one after another
    cdef const uint16_t* gold  # those of the current example
    cdef int32_t* row
    cdef Tally one_move
    cdef Buffer gold_memory, rival_memory, step_memory, standing_memory, move_memory, row_memory

    def __cinit__(self, System system not None, int width, Update rule, const uint16_t[::1] gold):
        if gold.shape[0] != system.total_steps or (gold.shape[0] and np.max(gold) >= system.moves):
            raise ValueError("every step needs one gold move")
        self.system, self.rule, self.all_gold = system, rule, gold
        self.beam = Beam(system, width)
        self.examples = system.examples
        self.one_move = Tally()
        self.gold_memory, self.rival_memory, self.step_memory = Buffer(), Buffer(), Buffer()
        self.standing_memory, self.move_memory, self.row_memory = Buffer(), Buffer(), Buffer()
        self.row = <int32_t*>self.row_memory.reserve(system.width * sizeof(int32_t))

    def sizes(self):
        return self.system.sizes()

    cdef int find_rival(self, Py_ssize_t example, Rival rival, Tally difference, Outcome* outcome) except -1 nogil:
        self.load(example)
        cdef Step* steps = <Step*>self.step_memory.reserve(self.system.steps * sizeof(Step))
        cdef Standing* standings = <Standing*>self.standing_memory.reserve(self.system.steps * sizeof(Standing))
        self.beam.gold, self.beam.augmented = self.gold, rival == COST_AUGMENTED
        cdef Py_ssize_t count = self.search(steps, standings)
        outcome[0] = Outcome(wrong=standings[count - 1].differs, cost=0)
        if outcome.wrong:
            self.measure_leads(steps, standings, count)
            outcome.cost = self.subtract(steps[choose_step(self.rule, standings, count)].best, difference)
        elif rival == RUNNER_UP and self.beam.size > 1:
            outcome.cost = self.subtract(self.beam.items[1], difference)
        return 0

    cdef int count_gold(self, Py_ssize_t example, Tally counts) except -1 nogil:
        cdef Py_ssize_t step, i
        self.load(example)
        for step in range(self.system.steps):
            self.system.tally(self.item(self.gold_memory, step), self.gold[step], self.one_move, 1)
            for i in range(self.one_move.size):
                counts.add(self.one_move.entries[i].key, 0, self.one_move.entries[i].count, 0)
            self.one_move.clear()
        return 0

    cdef int load(self, Py_ssize_t example) except -1 nogil:
        self.system.load(example)
        if not self.system.steps:
            raise ValueError("an example is empty")
        self.gold = &self.all_gold[self.system.first_step]
        return self.replay(self.gold, self.system.steps, self.gold_memory)

    cdef inline Item* item(self, Buffer memory, Py_ssize_t step) noexcept nogil:
        return <Item*>(<char*>memory.data + step * self.system.item_size)

    cdef int replay(self, const uint16_t* moves, Py_ssize_t count, Buffer memory) except -1 nogil:
        """Make the item of each prefix of some moves."""
        cdef Item* item = <Item*>memory.reserve((count + 1) * self.system.item_size)
        cdef Py_ssize_t step
        item[0] = empty_prefix()
        self.system.apply(item)
        for step in range(count):
            if not self.system.allows(item, moves[step]):
                raise ValueError("the gold moves are not well formed")
            self.item(memory, step + 1)[0] = extended(item, moves[step])
            item = self.item(memory, step + 1)
            self.system.apply(item)
        return 0

    cdef Py_ssize_t search(self, Step* steps, Standing* standings) except -1 nogil:
        """Run the beam for as long as the rule needs, and return the number of steps."""
        cdef Py_ssize_t i
        cdef int rank
        self.beam.start()
        for i in range(self.system.steps):
            self.beam.advance()
            steps[i] = Step(self.beam.items[0], NULL)
            for rank in range(self.beam.size):
                if not self.beam.items[rank].mistakes:
                    steps[i].gold = self.beam.items[rank]
            standings[i] = Standing(0, steps[i].best.mistakes > 0, steps[i].gold != NULL)
            if stops_early(self.rule, standings[i]):
                return i + 1
        return self.system.steps

    cdef int measure_leads(self, const Step* steps, Standing* standings, Py_ssize_t count) except -1 nogil:
        cdef const Item* gold
        cdef int64_t gold_score = 0
        cdef Py_ssize_t i
        for i in range(count):
            if steps[i].gold:
                gold_score = steps[i].gold.score
            else:
                gold = self.item(self.gold_memory, i)
                self.system.score(&gold, 1, self.row)
                gold_score += self.row[self.gold[i]]
            standings[i].lead = steps[i].best.score - gold_score
        return 0

    cdef int subtract(self, const Item* rival, Tally difference) except -1 nogil:
        """Add the gold prefix's features less the rival's, and return the rival's cost."""
        cdef uint16_t* moves = <uint16_t*>self.move_memory.reserve(rival.step * sizeof(uint16_t))
        cdef const Item* gold_item
        cdef const Item* rival_item
        cdef bint same_features, diverged = False
        cdef int step, cost = 0
        self.beam.trace(rival, moves)
        self.replay(moves, rival.step, self.rival_memory)
        for step in range(rival.step):
            gold_item, rival_item = self.item(self.gold_memory, step), self.item(self.rival_memory, step)
            if moves[step] != self.gold[step]:
                diverged = True
            elif not diverged:
                continue
            self.system.cost(rival_item, self.gold, self.row)
            cost += self.row[moves[step]]
            same_features = gold_item.signature != 0 and gold_item.signature == rival_item.signature
            if moves[step] != self.gold[step] or not same_features:
                self.system.tally(gold_item, self.gold[step], difference, 1)
                self.system.tally(rival_item, moves[step], difference, -1)
        # A prefix can be wrong before any of its moves has cost anything.
        return max(cost, 1)

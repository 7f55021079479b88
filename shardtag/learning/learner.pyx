"""Makes one online pass over a shard, with the Passive-Aggressive or the perceptron update, for any Search."""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from shardtag.text.buffer cimport Buffer
from shardtag.decoding.search cimport COST_AUGMENTED, RUNNER_UP, Outcome, Rival
from shardtag.features.weights.base cimport MAX_WEIGHT, ONE, Row, saturated
from shardtag.features.keys cimport combine, survives_dropout
from shardtag.features.weights.store cimport Store
from shardtag.features.tally cimport Entry, Tally
from shardtag.learning.minibatch cimport Finding, Minibatches, Worker

import numpy as np

cdef uint64_t TURNED_AWAY = 3 << 30  # in 2^32 new weights, once `max_weights` is reached


cdef inline int64_t rounded(double value) noexcept nogil:
    """Round as llrint does, without the call: adding 1.5 * 2^52 leaves no bits for a fraction."""
    return <int64_t>(value + 6755399441055744.0 - 6755399441055744.0)


cdef inline double seconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef class Learner:
    """One pass over a shard. It updates `weights` in place, and records what it changed."""

    cdef Store weights
    cdef Store vocabulary  # if there is one, only its keys get weights
    cdef Store variances  # see variances.py; without them, all are 1
    cdef const uint8_t[::1] is_learnt  # for each label, whether the variances hold for it
    cdef Rival rival
    cdef bint perceptron
    cdef double aggressiveness  # C
    cdef int64_t max_weights
    cdef uint64_t seed
    cdef Minibatches minibatches
    cdef Tally changes  # `count` sums a weight's changes, and `value` each change times the examples before it
    cdef Entry* unrecorded  # changes that are yet to be added to those
    cdef Py_ssize_t unrecorded_count
    cdef Buffer key_memory, row_memory, place_memory, unrecorded_memory
    cdef readonly int64_t examples, errors, cost, updates, non_violations
    cdef readonly double loss
    cdef readonly double search_seconds  # the part of the pass that threads can share
    cdef readonly double assisting_seconds  # the CPU time of the other threads

    def __cinit__(
        self,
        Store weights not None,
        Rival rival,
        bint perceptron,
        double aggressiveness,
        Store vocabulary=None,
        max_weights=None,
        uint64_t seed=0,
        Py_ssize_t batch=1,
    ):
        """Start a pass. Once it has changed `max_weights` weights, a feature without one gets one only at random."""
        self.max_weights, self.seed = INT64_MAX if max_weights is None else max_weights, seed
        self.weights, self.vocabulary = weights, vocabulary
        self.rival, self.perceptron, self.aggressiveness = rival, perceptron, aggressiveness
        self.minibatches, self.changes = Minibatches(rival, batch), Tally()
        self.key_memory, self.row_memory, self.place_memory = Buffer(), Buffer(), Buffer()
        self.unrecorded_memory = Buffer()

    def use_variances(self, Store variances not None, is_learnt):
        """Share out each step by the features' variances. A feature or a label that is new has the variance 1."""
        if len(is_learnt) != self.weights.labels:
            raise ValueError("the variances are for other labels")
        self.variances, self.is_learnt = variances, is_learnt.view(np.uint8)

    def learn(self, searches, order, pool=None):
        """Go through some examples. Their `searches` are alike, and read this learner's weights.

        The first search runs in this thread, and each of the others in one of the pool's.
        """
        if self.weights is None:
            raise ValueError("the pass has ended")
        cdef Worker worker = self.minibatches.start(searches, order)
        with self.minibatches.assisted(len(searches), pool):
            with nogil:
                while self.learn_minibatch(worker):
                    pass
        self.assisting_seconds = self.minibatches.assisting_seconds

    cdef bint learn_minibatch(self, Worker worker) except -1 nogil:
        """Search the next minibatch, and take its steps in order. Return whether there was one."""
        cdef Py_ssize_t i, size = self.minibatches.offer()
        cdef int64_t updates_before = self.updates
        cdef Finding* finding
        self.record_changes()  # the last minibatch's, now that any other threads have work
        cdef double started = seconds()
        if not size or not self.minibatches.collect(worker):
            return False
        self.search_seconds += seconds() - started
        for i in range(size):
            finding = self.minibatches.findings + i
            self.errors += finding.outcome.wrong
            self.cost += finding.outcome.cost
            if finding.outcome.cost and self.update(finding, self.updates > updates_before):
                self.minibatches.mark_stale(finding)
            self.examples += 1
        return True

    def skip(self, int64_t examples):
        """Count examples that change none of these weights, but that count for the average."""
        self.examples += examples

    cdef int update(self, Finding* finding, bint is_stale) except -1 nogil:
        """Update the weights, and return whether a step was taken, which uses up the finding's difference.

        With dPhi = Phi(gold) - Phi(rival) and loss = cost - w . dPhi, a rival with a positive loss gives

            w += tau * dPhi,    tau = min(C, loss / |dPhi|^2) for PA (Eq. 6 and 7), and 1 for the perceptron.

        With variances S, the step is tau * S dPhi, and |dPhi|^2 becomes dPhi . S dPhi. The perceptron also steps after
        any search that went wrong, even if gold outscores the rival. A finding `is_stale` if the weights have changed
        since its search, and then gives no step unless it is still a violation.
        """
        cdef Outcome outcome = finding.outcome
        cdef Entry* entries = finding.difference
        cdef Py_ssize_t i, count = finding.size
        if self.vocabulary is not None:
            count = self.within_vocabulary(entries, count)
        cdef int32_t** places = self.locate(entries, count)
        if self.changes.size >= self.max_weights:
            count = self.admit_few(entries, places, count)
        cdef double margin = 0, squared_norm = 0
        for i in range(count):
            margin += entries[i].value * (places[i][0] if places[i] else 0)
            squared_norm += entries[i].value * entries[i].value
        margin /= ONE  # weights are fixed-point integers, in which ONE stands for 1
        cdef bint is_violation = margin <= (outcome.cost if self.rival == COST_AUGMENTED else 0)
        if is_stale and not is_violation and self.rival != RUNNER_UP:
            return False
        cdef double loss = max(outcome.cost - margin, 0)
        if not loss and not (self.perceptron and outcome.wrong):
            return False
        self.loss += loss
        if squared_norm == 0:
            return False
        if self.variances is not None:
            squared_norm = self.scale_by_variances(entries, count)
        cdef double tau = 1.0 if self.perceptron else min(self.aggressiveness, loss / squared_norm)
        self.step(entries, places, count, ONE * tau)
        self.updates += 1
        self.non_violations += not is_violation
        return True

    cdef double scale_by_variances(self, Entry* entries, Py_ssize_t count) noexcept nogil:
        """Turn dPhi into S dPhi, and return dPhi . S dPhi.

        The largest variance counts as 1, so that C still bounds the step.
        """
        cdef Py_ssize_t i
        cdef uint64_t key
        cdef int32_t share
        cdef double variance, largest = 0, squared_norm = 0
        for i in range(count):
            key = self.weights.key_of(entries[i].key)
            share = self.variances.get(key, 0) if self.is_learnt[entries[i].label] else 0
            variance = <double>share / MAX_WEIGHT if share else 1
            largest = max(largest, variance)
            squared_norm += variance * entries[i].value * entries[i].value
            entries[i].value *= variance
        for i in range(count):
            entries[i].value /= largest
        return squared_norm / largest

    cdef Py_ssize_t within_vocabulary(self, Entry* entries, Py_ssize_t count) noexcept nogil:
        """Move the entries whose keys are in the vocabulary to the front, and count them."""
        cdef Py_ssize_t i, kept = 0
        for i in range(count):
            entries[kept] = entries[i]
            kept += self.vocabulary.get(self.weights.key_of(entries[i].key), 0) != 0
        return kept

    cdef Py_ssize_t admit_few(self, Entry* entries, int32_t** places, Py_ssize_t count) noexcept nogil:
        """Drop most entries whose weight is 0, and count the rest.

        Most features come only once. One that comes often is soon admitted (McMahan et al. 2013).
        """
        cdef uint64_t draw = combine(self.seed, self.examples)
        cdef bint has_weight
        cdef Py_ssize_t i, kept = 0
        for i in range(count):
            entries[kept], places[kept] = entries[i], places[i]
            has_weight = places[i] != NULL and places[i][0] != 0
            kept += has_weight or survives_dropout(self.weights.key_of(entries[i].key), draw, TURNED_AWAY)
        return kept

    cdef int32_t** locate(self, const Entry* entries, Py_ssize_t count) except NULL nogil:
        """Return the address of each entry's weight, or NULL if it has none yet."""
        cdef uint64_t* keys = <uint64_t*>self.key_memory.reserve(count * sizeof(uint64_t))
        cdef Row* rows = <Row*>self.row_memory.reserve(count * sizeof(Row))
        cdef int32_t** places = <int32_t**>self.place_memory.reserve(count * sizeof(int32_t*))
        cdef Py_ssize_t i
        for i in range(count):
            keys[i] = entries[i].key
        self.weights.find(keys, count, rows)
        for i in range(count):
            places[i] = self.weights.value_of(rows[i], entries[i].label)
        return places

    cdef int step(self, Entry* entries, int32_t** places, Py_ssize_t count, double size) except -1 nogil:
        """Add `size` times each entry's value to its weight."""
        cdef Py_ssize_t i, changed = self.unrecorded_count
        cdef Entry* unrecorded = <Entry*>self.unrecorded_memory.grow(
            (changed + count) * sizeof(Entry), changed * sizeof(Entry)
        )
        cdef int64_t wanted
        cdef int32_t change, before
        # First the weights that are in the overlay, since adding another may move them.
        for i in range(count):
            wanted = rounded(min(max(size * entries[i].value, -2.0 * MAX_WEIGHT), 2.0 * MAX_WEIGHT))
            entries[i].count = wanted
            if self.weights.owns(places[i]):
                before = places[i][0]
                places[i][0] = saturated(before + wanted)
                entries[i].count = places[i][0] - before
            else:
                places[i] = NULL
        for i in range(count):
            change = entries[i].count
            if change and not places[i]:
                change = self.weights.add(entries[i].key, entries[i].label, change)
            unrecorded[changed] = Entry(entries[i].key, entries[i].label, change, <double>change * self.examples)
            changed += change != 0
        self.unrecorded, self.unrecorded_count = unrecorded, changed
        return 0

    cdef int record_changes(self) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.unrecorded_count):
            self.unrecorded[i].key = self.weights.key_of(self.unrecorded[i].key)
        self.changes.add_all(self.unrecorded, self.unrecorded_count)
        self.unrecorded_count = 0
        return 0

    def take_changes(self, bint average, map=map):
        """End the pass. The Table holds each weight's "change", and with `average` its "mean_change":
        the mean, over the examples, of how far it had moved after each.
        """
        self.weights = self.vocabulary = self.variances = self.minibatches = None  # sorting needs the memory
        table = self.changes.take(map)
        change = table["count"]
        if not average:
            return table.with_arrays(change=change).where(change != 0)
        lag = table["value"]
        lag /= max(self.examples, 1)
        return table.with_arrays(change=change, mean_change=change - np.rint(lag, out=lag).astype(np.int32))

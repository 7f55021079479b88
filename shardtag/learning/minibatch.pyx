"""Searches the examples of a minibatch side by side, on weights that stay fixed meanwhile (Zhao and Huang 2013).

The learner's thread offers a minibatch, and searches along with any assistants. It then takes its steps alone and in
order, so the result does not depend on who searched what. A minibatch may take less time than waking a thread does,
so those that wait do not sleep at first.
"""

cimport cython
from libc.string cimport memcpy

from shardtag.decoding.interrupts cimport poll

import time
from contextlib import contextmanager

import numpy as np

cdef extern from *:
    """
    #include <sched.h>
    #include <time.h>
    #define load(shared) __atomic_load_n(shared, __ATOMIC_ACQUIRE)
    #define increase(shared, by) __atomic_fetch_add(shared, by, __ATOMIC_ACQ_REL)

    static inline int claim(Py_ssize_t *shared, Py_ssize_t next) {
        return __atomic_compare_exchange_n(shared, &next, next + 1, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    }

    /* Yielding lets a thread that has work go first, if there are more threads than cores. */
    static inline void back_off(long waits) {
        if (waits < 2000) sched_yield();
        else nanosleep(&(struct timespec){0, 50000}, NULL);
    }
    """
    Py_ssize_t load(const Py_ssize_t* shared) nogil
    void increase(Py_ssize_t* shared, Py_ssize_t by) nogil
    bint claim(Py_ssize_t* shared, Py_ssize_t next) nogil
    void back_off(long waits) nogil


@cython.final
cdef class Worker:
    """What one thread keeps through a pass."""

    def __cinit__(self):
        self.difference = Tally()


@cython.final
cdef class Minibatches:
    """The searches of one pass, in minibatches of `batch` examples."""

    def __cinit__(self, Rival rival, Py_ssize_t batch):
        cdef Py_ssize_t i
        if batch < 1:
            raise ValueError("a minibatch needs an example")
        self.rival, self.batch = rival, batch
        self.workers, self.memories = [], [Buffer() for _ in range(batch)]
        self.memory, self.stale_memory = Buffer(), Buffer()
        self.findings = <Finding*>self.memory.reserve(batch * (sizeof(Finding) + sizeof(void*)))
        self.finding_memory = <void**>(self.findings + batch)
        for i in range(batch):
            self.finding_memory[i] = <void*>self.memories[i]

    def start(self, searches, order):
        """Take up some examples, of which each thread has its own search. Return the first thread's worker."""
        cdef Worker worker
        sizes = searches[0].sizes().astype(np.int64)
        if any([search.examples != len(sizes) for search in searches]) or (len(order) and np.max(order) >= len(sizes)):
            raise ValueError("an example's number is out of range")
        for worker in self.workers:
            self.refresh(worker)
            worker.refreshed = 0
        self.stale_count = 0
        self.workers += [Worker() for _ in searches[len(self.workers) :]]
        for worker, search in zip(self.workers, searches):
            worker.search = search
        # The short ones come last, to fill the time until the long ones are done.
        self.order, self.schedule = order, np.lexsort((-sizes[order], np.arange(len(order)) // self.batch))
        self.offered = self.claimed = self.searched = self.is_over = 0
        return self.workers[0]

    @contextmanager
    def assisted(self, Py_ssize_t threads, pool):
        """Let a pool's threads search for all the workers but the first, until the context ends."""
        assistants = [pool.submit(self.assist, worker) for worker in self.workers[1:threads]]
        try:
            yield
        finally:
            increase(&self.is_over, 1)
        for assistant in assistants:
            self.assisting_seconds += assistant.result()

    def assist(self, Worker worker not None):
        """Search whatever is offered, and return the CPU time that this took."""
        cdef long waits = 0
        started = time.thread_time()
        try:
            with nogil:
                while not load(&self.is_over):
                    if self.search_next(worker):
                        waits = 0
                    else:
                        waits += 1
                        back_off(waits)
        finally:
            increase(&self.is_over, 1)  # after a failure, the learner must not wait for this thread
        return time.thread_time() - started

    cdef Py_ssize_t offer(self) noexcept nogil:
        """Let the threads start on the next minibatch, and return its size. No weight may change until `collect`."""
        cdef Py_ssize_t size = min(self.batch, self.order.shape[0] - self.offered)
        increase(&self.offered, size)
        return size

    cdef int collect(self, Worker worker) except -1 nogil:
        """Search until the minibatch is done, and return 1. If an assistant has failed, return 0."""
        cdef long waits = 0
        while self.search_next(worker):
            pass
        while load(&self.searched) < self.offered:
            if load(&self.is_over):
                return 0
            poll()
            waits += 1
            back_off(waits)
        return 1

    cdef int mark_stale(self, const Finding* finding) except -1 nogil:
        """Have every search reread what a step on this finding has changed, before its next example."""
        cdef size_t used = self.stale_count * sizeof(Trigram), more = finding.trigram_count * sizeof(Trigram)
        self.stale = <Trigram*>self.stale_memory.grow(used + more, used)
        memcpy(self.stale + self.stale_count, finding.trigrams, more)
        self.stale_count += finding.trigram_count
        return 0

    cdef void refresh(self, Worker worker) noexcept nogil:
        worker.search.refresh(self.stale + worker.refreshed, self.stale_count - worker.refreshed)
        worker.refreshed = self.stale_count

    cdef bint search_next(self, Worker worker) except -1 nogil:
        """Search an example that no thread has claimed, and return whether there was one."""
        cdef Py_ssize_t turn = load(&self.claimed)
        while turn < load(&self.offered):
            if claim(&self.claimed, turn):
                self.search(worker, self.schedule[turn])
                increase(&self.searched, 1)
                return True
            turn = load(&self.claimed)
        return False

    cdef int search(self, Worker worker, Py_ssize_t place) except -1 nogil:
        cdef Finding* finding = self.findings + place % self.batch
        cdef Py_ssize_t i, kept = 0
        self.refresh(worker)
        worker.search.find_rival(self.order[place], self.rival, worker.difference, &finding.outcome)
        if not finding.outcome.cost:
            return 0
        cdef const Trigram* trigrams = worker.search.differing_trigrams(&finding.trigram_count)
        cdef const Entry* entries = worker.difference.entries
        cdef size_t size = worker.difference.size * sizeof(Entry) + finding.trigram_count * sizeof(Trigram)
        cdef Entry* difference = <Entry*>(<Buffer>self.finding_memory[place % self.batch]).reserve(size)
        for i in range(worker.difference.size):
            difference[kept] = entries[i]
            kept += entries[i].value != 0
        finding.difference, finding.size, finding.trigrams = difference, kept, <Trigram*>(difference + kept)
        if trigrams:
            memcpy(finding.trigrams, trigrams, finding.trigram_count * sizeof(Trigram))
        return worker.difference.clear()

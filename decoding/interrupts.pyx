"""Lets a long search be stopped. Every loop that may run for long calls `poll`.

In the main thread, that runs the handlers of signals such as Ctrl-C. In a worker, it looks at the worker's events.
"""

from cpython.exc cimport PyErr_CheckSignals

import threading
import time

cdef extern from *:
    """
    #include <time.h>
    #ifndef CLOCK_MONOTONIC_COARSE
    #define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
    #endif

    /* True about eight times a second in each thread. A coarse clock takes a few nanoseconds to read. */
    static inline int is_due(void) {
        static __thread long long last;
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        long long tick = now.tv_sec * 8LL + (now.tv_nsec >> 27), before = last;
        last = tick;
        return tick != before;
    }
    """
    bint is_due() nogil

_thread = threading.local()


class Stopped(BaseException):
    """The result of a worker is no longer wanted."""


def stop_on(*events):
    """From now on, a search in this thread raises Stopped once any of the events is set."""
    _thread.events = events


def stop_events():
    """Return the events that stop this thread."""
    return getattr(_thread, "events", ())


def is_stopped():
    return any([event.is_set() for event in stop_events()])


cdef int poll() except -1 nogil:
    if is_due():
        with gil:
            time.sleep(0)  # a caller that holds the GIL would keep the main thread from its handlers
            PyErr_CheckSignals()
            if is_stopped():
                raise Stopped()
    return 0

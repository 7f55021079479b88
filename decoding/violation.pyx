"""Where to update after a search that went wrong (Huang, Fayong and Guo 2012).

A step is a violation if the best prefix is not the gold one and scores no less. Every rule but STANDARD picks one.
"""


cdef bint has_seen_enough(Update rule, Moment moment) noexcept nogil:
    return rule == EARLY and not moment.gold_in_beam


cdef inline bint is_violation(Moment moment) noexcept nogil:
    return moment.differs and moment.lead >= 0


cdef Py_ssize_t pick(Update rule, const Moment* moments, Py_ssize_t count) noexcept nogil:
    """The index of the step to update at. The last of the moments differs."""
    cdef Py_ssize_t i, picked = count - 1
    if rule == STANDARD or (rule == HYBRID and is_violation(moments[picked])):
        return picked
    for i in reversed(range(count)):
        if rule == LATEST:
            if is_violation(moments[i]):
                return i
        elif rule == MAX_VIOLATION:
            if moments[i].differs and moments[i].lead > moments[picked].lead:
                picked = i
        elif not moments[i].gold_in_beam:
            picked = i
    return picked

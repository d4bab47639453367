cimport cython
from libc cimport math

from edged.nilm.bank.drawing cimport Drawing
from edged.nilm.bank.filter cimport Posterior
from edged.nilm.bank.hypotheses cimport Hypothesis
from edged.nilm.bank.runs cimport Run

cdef double inf, NEGLIGIBLE, LARGE_W, AGREED, PATIENCE

@cython.final
cdef class Smoother:
    cdef Drawing _drawing
    cdef bint _is_one_path
    cdef double _lag_s, _pass_s
    cdef list[Posterior] _undecided
    cdef list[double] _earliest_s, _confidences
    cdef list[Run] _candidates
    cpdef void add(self, Posterior posterior, double due_s)
    cpdef void decide_before(self, double due_s)
    cdef void _decide(self, double due_s)
    @cython.locals(is_open=bint)
    cdef bint _is_agreed(self, list[Run] runs) except -1
    cdef void _pass_backward(self)
    @cython.locals(runs=list[Run])
    cdef list[Run] _median_runs(self, list[Hypothesis] hypotheses)
    @cython.locals(candidates=list[Run], run=Run, other=Run, median=Run, least_w=double, misassigned_w=double)
    cdef Run _median_run(self, list[Hypothesis] hypotheses, long device)

cdef void _pass_support(list[Hypothesis] children, list[Hypothesis] parents, bint is_one_path) noexcept
cdef double _support_of_mode(list[Hypothesis] hypotheses, long device, Run run) noexcept

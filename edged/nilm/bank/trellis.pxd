cimport cython

from edged.nilm.bank.hypotheses cimport Hypothesis
from edged.nilm.bank.runs cimport Run

cdef double NEGLIGIBLE

@cython.final
cdef class Trellis:
    cdef bint _is_one_path
    cdef list[list[Run]] runs
    cdef double[::1] support, _shares
    cdef int[::1] _parents, _children
    cdef long _latest, _branches
    cdef void add(self, list[Hypothesis] hypotheses)
    @cython.locals(branch=long, support=double)
    cdef void pass_backward(self) noexcept
    cdef void drop(self, long nodes)
    cdef inline void _add_branch(self, long parent, long child, double share)
    cdef void _grow(self)

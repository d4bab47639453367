cimport cython
from libc cimport math

from edged.nilm.bank.runs cimport Move, Run
from edged.nilm.bank.unknown cimport OpenLoad

cdef double NEGLIGIBLE
cdef long SLOTS

cdef class Origin

@cython.final
cdef class Hypothesis:
    cdef readonly list[Run] runs
    cdef readonly OpenLoad open_loads, closed
    cdef readonly Origin origins
    cdef readonly Move move
    cdef readonly double weight, support, prior_weight, closed_share
    cdef unsigned long long key, large_key
    cdef readonly double watts, least_w, variance, flutter_variance, drift_variance, spread_variance
    cdef Run _changed
    cdef double _best_weight, rank
    cdef Hypothesis parent, _same_slot
    cdef void count(self, Run run, double sign) noexcept
    cpdef void recount(self) noexcept
    cdef bint has_varying(self) noexcept
    cdef void change(self, Run run)

@cython.final
cdef class Origin:
    cdef readonly Hypothesis parent
    cdef readonly double weight
    cdef readonly Origin following

@cython.final
cdef class Beam:
    cdef list[Hypothesis] merged, _slots
    cdef double best_weight
    cdef double[1024] _leaders
    cdef Hypothesis add(self, Hypothesis parent, Run run, OpenLoad open_loads, double weight)
    @cython.locals(child=Hypothesis)
    cdef list[Hypothesis] prune(self, long most, double least_weight, double fairness)
    cdef long _count_above(self, double least) noexcept

cpdef double normalise(list[Hypothesis] hypotheses) noexcept

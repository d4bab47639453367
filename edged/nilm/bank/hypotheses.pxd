cimport cython
from libc cimport math

from edged.nilm.bank.runs cimport Move, Run
from edged.nilm.bank.unknown cimport OpenLoad

cdef double NEGLIGIBLE
cdef long SLOTS, NOWHERE

cdef class Origin

@cython.final
cdef class Hypothesis:
    cdef long parent
    cdef Origin origins
    cdef double parent_weight, prior_weight
    cdef list[Run] runs
    cdef OpenLoad open_loads
    cdef Move move
    cdef double weight, closed_w, closed_share
    cdef unsigned long long key, large_key
    cdef double watts, least_w, variance, flutter_variance, drift_variance, spread_variance
    cdef long number, same_slot
    cdef void clear(self) noexcept
    cdef void branch_from(self, Hypothesis parent, Move move, OpenLoad open_loads) noexcept
    cdef void count(self, Run run, double sign) noexcept
    cpdef void recount(self) noexcept
    cdef bint has_varying(self) noexcept
    cdef void change(self, Run run)

@cython.final
cdef class Origin:
    cdef long parent
    cdef double weight
    cdef Origin following
    cdef void fill(self, long parent, double weight, Origin following) noexcept

@cython.final
cdef class Beam:
    cdef list[Hypothesis] merged
    cdef long count
    cdef double best_weight
    cdef int[1024] _slots
    cdef double[1024] _leaders, _boosts
    cdef double[::1] _ranks
    cdef Hypothesis add(self, Hypothesis parent, Move move, OpenLoad open_loads, double weight)
    @cython.locals(survivors=list[Hypothesis], child=Hypothesis, best=long, index=long)
    cdef list[Hypothesis] prune(self, long most, double least_weight, double fairness)
    @cython.locals(child=Hypothesis, index=long)
    cdef Hypothesis _find(self, unsigned long long key)
    cdef void _rank_fairly(self, double best_weight, double least, double fairness) noexcept
    @cython.locals(count=long)
    cdef long _count_above(self, double least) noexcept

cdef unsigned long long _key(OpenLoad open_loads) noexcept
cdef long _slot(unsigned long long key) noexcept
@cython.locals(origin=Origin)
cdef void _add_origin(Hypothesis child, long parent, double weight)
cpdef double normalise(list[Hypothesis] hypotheses) noexcept

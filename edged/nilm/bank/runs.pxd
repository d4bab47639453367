cimport cython
from libc cimport math

from edged.nilm.bank.models cimport ModeModel
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.tuning cimport Tuning

cdef double OLD_S, YOUNGEST_S, LOG_AGE_BIN
cdef long AGE_BINS

cdef double age_position(double age_s) noexcept

cdef class Move

@cython.final
cdef class Run:
    cdef readonly ModeModel mode
    cdef readonly double since_s, steady_w, rise_w, survival, before_w, watts, least_w, variance
    cdef Observation _aged, weighed, weighed_second
    cdef double _cumulative_hazard, support
    cdef readonly long age_bin
    cdef readonly unsigned long long key
    cdef Move moves, second_moves
    @cython.locals(below=long, age_class=long)
    cpdef void age(self, Observation observation, Tuning tuning) noexcept
    cpdef double watts_between(self, double from_s, double until_s) noexcept

@cython.final
cdef class Move:
    cdef readonly Run run
    cdef readonly Move following
    cdef readonly bint is_switch
    cdef readonly double odds, miss_w, variance, density, alone, within_edge, within_unknown

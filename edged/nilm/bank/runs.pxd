cimport cython
from libc cimport math

from edged.nilm.bank.models cimport ModeModel
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.tuning cimport Tuning

cdef double OLD_S, OLD_POSITION, YOUNGEST_S, LOG_AGE_BIN
cdef long AGE_BINS

cdef double age_position(double age_s) noexcept

@cython.final
cdef class Run:
    cdef readonly ModeModel mode
    cdef readonly double since_s, steady_w, rise_w, survival, before_w, watts, least_w, variance
    cdef Observation aged
    cdef double _cumulative_hazard, support
    cdef readonly long age_bin
    cdef readonly unsigned long long key
    cdef bint is_weighed, is_weighed_second
    cdef int first_move, end_move, first_second_move, end_second_move
    cdef void fill(self, ModeModel mode, double since_s, double steady_w, double rise_w) noexcept
    @cython.locals(below=long, age_class=long, power_class=long)
    cpdef void age(self, Observation observation, Tuning tuning) noexcept
    cpdef double watts_between(self, double from_s, double until_s) noexcept

@cython.final
cdef class Move:
    cdef ModeModel mode
    cdef Run run
    cdef readonly double odds
    cdef double since_s, steady_w, rise_w, miss_w, variance, density, alone, within_edge, within_unknown
    cdef void fill(self, ModeModel mode, double since_s, double steady_w, double odds) noexcept
    cdef Run begin(self, Observation observation, Tuning tuning)

@cython.final
cdef class Moves:
    cdef readonly list[Move] all
    cdef readonly long count
    cdef Move add(self, ModeModel mode, double since_s, double steady_w, double odds)

@cython.locals(run=Run)
cpdef Run new_run(ModeModel mode, double since_s, double steady_w, double rise_w)

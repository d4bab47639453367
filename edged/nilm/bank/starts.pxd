cimport cython
from libc cimport math

from edged.nilm.bank.observations cimport Observation

cdef double inf, nan, STANDS_OUT, STEADY_SCATTER, COARSE
cdef long WINDOW

@cython.final
cdef class Start:
    cdef double[::1] _area
    cdef double _step_s, _learnt_s, _scatter, _weight, _period_s
    cdef readonly double lasts_s, odd, peak, dip, input_w, error_w, onset_s, log_likelihood
    cdef double[97] _response, _variance, _precisions
    cdef Observation _fitted
    cpdef double transient(self, double from_s, double until_s) noexcept
    cpdef bint is_too_coarse(self, double period_s) noexcept
    @cython.locals(begun_w=double, frames=long, onset=long)
    cpdef void fit(self, Observation rise)
    cdef void _equation_5(self, Observation rise, long frames, long onset, double noise_w)
    @cython.locals(step=long)
    cdef double _area_until(self, double age_s) noexcept
    cdef void _sample(self, double period_s)

@cython.final
cdef class GenericStarts:
    cdef list[Start] _starts
    cdef readonly Start plain
    cdef Observation _fitted
    cdef double _log_likelihood
    cpdef double log_ratio(self, Start start, Observation rise)

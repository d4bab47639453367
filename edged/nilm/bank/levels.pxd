cimport cython
from libc cimport math

from edged.nilm.bank.densities cimport at_least, logistic, student
from edged.nilm.bank.hypotheses cimport Hypothesis
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.tuning cimport Tuning

cdef double nan, IMPOSSIBLE, BELOW_FLOOR, CALM_W, FLUTTER_SHARE, KNOWN_WIDTH, REST_WIDTH, ODD_FLUTTER
cdef long FLOOR_HOURS

cdef double _noisier_density(double over_known, double times_the_rest) noexcept

@cython.final
cdef class Levels:
    cdef Tuning _tuning
    cdef double _standby_w, _least_w, _idle, _idle_w, _hour, _flutter_w
    cdef readonly list[double] lows_w
    cdef readonly double always_on_w
    cdef double rest_w(self, Observation observation, double drawn_w) noexcept
    cpdef double possible(self, Hypothesis hypothesis, Observation observation) noexcept
    cpdef double level_likelihood(self, Hypothesis hypothesis, Observation observation, double elapsed_s) noexcept
    cpdef double flutter_likelihood(self, Hypothesis hypothesis, Observation observation) noexcept
    cpdef double drift_likelihood(self, Hypothesis hypothesis, Observation observation, double elapsed_s) noexcept
    cdef void note_flutter(self, Observation observation) noexcept
    cdef void note_level(self, Observation observation)
    cdef void _find_floor(self)

cimport cython
from libc cimport math

from edged.nilm.bank.densities cimport student
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.tuning cimport Tuning

cdef double inf, SIZE_BIN, SMALLEST_W, SIMILAR_LOAD, TYPICAL_DAYS, FALSE_ALARMS_PER_S, DISTINCT_W
cdef long SIZES
cdef long long SCRAMBLE

@cython.final
cdef class OpenLoad:
    cdef readonly double size_w, total_w, since_s, survival, watts, briefly_held_w, closing, own_closing
    cdef readonly OpenLoad earlier
    cdef readonly long count
    cdef unsigned long long key, _own_key
    cdef Observation _aged
    cdef double _cumulative_hazard
    @cython.locals(tick=cython.longlong)
    cdef void fill(self, double size_w, double since_s, OpenLoad earlier) noexcept
    cpdef void age(self, Observation observation, Tuning tuning) noexcept
    cdef OpenLoad likeliest_closed(self)
    @cython.locals(is_slighter=bint)
    cdef OpenLoad slightest(self, double time_s)
    @cython.locals(is_nearer=bint)
    cdef OpenLoad nearest(self, double size_w)
    cdef OpenLoad lessened(self, double fall_w)
    cdef OpenLoad without(self, OpenLoad load)

@cython.locals(load=OpenLoad)
cpdef OpenLoad new_load(double size_w, double since_s, OpenLoad earlier)
cpdef double closing_variance(Observation edge, Tuning tuning) noexcept

@cython.final
cdef class UnknownLoads:
    cdef Tuning _tuning
    cdef double[300] _usual, _excited
    cdef double[600] _echo
    cdef double _excited_s, _fading, edge_rate
    cpdef void advance(self, double time_s) noexcept
    cpdef double rate(self, double step_w, double error_w) noexcept
    cpdef void note(self, Observation edge, double chance) noexcept

@cython.locals(size=long)
cdef long _size_bin(double size_w) noexcept

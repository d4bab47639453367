cimport cython
from libc cimport math

from edged.nilm.bank.cells cimport Cells
from edged.nilm.bank.noise cimport Noise
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.tuning cimport Tuning

cdef double inf, nan, CELL_S, SLOWEST_S, LASTING, LONGEST_WAIT_S, _SMALLEST_W, SMALLEST_SHARE, FLUTTER_BLOCK_S
cdef double NEVER_NOISE_W, NO_INRUSH_S, SLOW_FALL_S, TURN, ONE_FRAME_W, PART_OF_STEP, TYPICAL_SHARE, DRUM_W
cdef long LEVEL_CELLS, LONGEST_CELLS, FLUTTER_MOVES

ctypedef const double[:] Column

cpdef double least_step_w(double level_w, double doubt_w) noexcept
cdef double minmod(double one, double other) noexcept

@cython.final
cdef class Detector:
    cdef Tuning _tuning
    cdef Cells _cells
    cdef Noise _noise, _noise_var, _flutter
    cdef long _next, _noted, _level_from
    cdef double _level_since_s, _slope_w, _observed_w, _observed_s, _check_s, _flutter_from_s, _block_s, _block_j
    cdef double[2] _blocks_w
    cdef list _found
    @cython.locals(time_s=Column, span_s=Column, doubt_w=Column, house_w=Column)
    @cython.locals(voltage_v=Column, current_a=Column, reactive_var=Column)
    cpdef list feed(self, frames, Column power_w)
    cdef bint _examine(self, long number) except -1
    @cython.locals(moved_w=double, has_drifted=bint, has_moved=bint, is_due=bint)
    cdef void _follow_level(self, long number)
    cdef double _move_w(self, long number) noexcept
    cdef double _beyond_slope_w(self, long first, long last) noexcept
    cdef double _calm_w(self, long number) noexcept
    cdef double _threshold_w(self, long number) noexcept
    cdef void _note_until(self, long end) noexcept
    cdef void _close_block(self, double end_s, double slope_w) noexcept
    cdef double _scatter_w(self, long first, long end) noexcept
    cdef void _check(self, long number)
    cdef bint _follow_edge(self, long number, double threshold_w) except -1
    cdef long _turning(self, long number, long later, double threshold_w) noexcept
    cdef bint _turns(self, long number, long later, double threshold_w) noexcept
    cdef bint _agrees(self, long number, long later, double threshold_w) noexcept
    @cython.locals(goes_on=bint)
    cdef long _settling(self, long number, double threshold_w) noexcept
    @cython.locals(is_single=bint, before_from=long)
    cdef void _measure_edge(self, long number, long level_from, long last, double threshold_w)
    cdef bint _is_ramp(self, long first, long last) noexcept
    cdef bint _is_cloud(self, Observation edge, long first) noexcept
    cdef double _halfway_s(self, Observation edge, long first, long last) noexcept
    cdef void _measure_supply(self, Observation edge, long before, long after) noexcept
    cdef void _keep_frames(self, Observation edge, long before_from, long first, long last)
    cdef double _mean_w(self, long first, long last) noexcept
    cdef Observation _observation(self, long number, long level_from, long last)
    cdef void _emit(self, Observation observation)

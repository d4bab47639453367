cimport cython
from libc cimport math

cdef double CELL_S
cdef long NO_REACTIVE, SIGNED, NON_ACTIVE, KEPT_CELLS, KEPT_FRAMES

@cython.final
cdef class Cell:
    cdef long first, frames
    cdef double span_s, watts, doubt_w, voltage_v, var
    cdef int reactive

@cython.final
cdef class Cells:
    cdef list[Cell] _cells
    cdef double[512] _times_s, _watts
    cdef double _origin_s
    cdef Cell _open
    cdef long long _slot
    cdef long frames, count
    cdef Cell cell(self, long number)
    cdef double watts(self, long number) noexcept
    cdef double frame_s(self, long frame) noexcept
    cdef double frame_w(self, long frame) noexcept
    cdef double start_s(self, long number) noexcept
    cdef double end_s(self, long number) noexcept
    cdef void add_supply(self, double voltage_v, double current_a, double house_w, double reactive_var) noexcept
    @cython.locals(slot=cython.longlong)
    cdef bint add(self, double time_s, double span_s, double watts, double doubt_w) noexcept
    cdef void _close(self, Cell cell) noexcept

cimport cython

from edged.nilm.bank.densities cimport clip
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.runs cimport Run

cdef double inf, CELL_S

ctypedef const double[:] Column

@cython.final
cdef class Piece:
    cdef readonly double begin_s, always_on_w
    cdef readonly list[Run] runs
    cdef readonly Observation observation

cdef double plug_w(Run run, double mains_w) noexcept

@cython.final
cdef class Drawing:
    cdef long _devices
    cdef readonly Piece piece
    cdef Piece _earlier, _latest
    cdef list[Piece] _pieces
    cdef double[::1] _confidences
    cdef public list events
    @cython.locals(before=list[Run])
    cdef void add(
        self, Observation observation, double earliest_s, double always_on_w, list[Run] runs, double[::1] confidences
    )
    @cython.locals(begun=long, first=long, end=long, frame=long, later=long)
    cpdef void draw(self, Column time_s, Column span_s, Column room_w, double[:, ::1] watts)
    @cython.locals(drawn_w=double, left_w=double, always_on_w=double)
    cdef inline void _add_up(self, double[:, ::1] watts, long frame, double room_w) noexcept
    cdef double _steady_from_s(self, long device) noexcept
    cdef double _device_w(self, long device, double time_s, double span_s, double house_w) noexcept
    cdef double _drift_share(self, Run run) noexcept

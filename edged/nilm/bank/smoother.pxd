cimport cython

from edged.nilm.bank.drawing cimport Drawing
from edged.nilm.bank.filter cimport Filter
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.runs cimport Run
from edged.nilm.bank.trellis cimport Trellis

cdef double inf, LARGE_W, AGREED, PATIENCE

@cython.final
cdef class Undecided:
    cdef Observation observation
    cdef double earliest_s, always_on_w
    cdef long first, end
    cdef void fill(self, Observation observation, double earliest_s, double always_on_w, long first, long end) noexcept

@cython.final
cdef class Smoother:
    cdef Drawing _drawing
    cdef Trellis _trellis
    cdef bint _is_one_path
    cdef double _lag_s, _pass_s
    cdef list[Undecided] _undecided
    cdef double[::1] _confidences
    cdef list[Run] _candidates
    cpdef double undecided_from_s(self) noexcept
    @cython.locals(undecided=Undecided)
    cdef void add(self, Observation observation, Filter filter, double due_s)
    cpdef void decide_before(self, double due_s)
    @cython.locals(decided=long, nodes=long)
    cdef void _decide(self, double due_s)
    @cython.locals(is_open=bint, latest=list[Run])
    cdef bint _is_agreed(self, list[Run] runs) except -1
    @cython.locals(runs=list[Run])
    cdef list[Run] _median_runs(self, long first, long end)
    @cython.locals(others=list[Run], support=double)
    cdef void _weigh_modes(self, long first, long end, list[Run] runs) noexcept
    @cython.locals(candidates=list[Run], run=Run, other=Run, median=Run, least_w=double, misassigned_w=double)
    cdef Run _median_run(self, long first, long end, long device)

cpdef void follow(list[Observation] observations, Filter filter, list[Smoother] smoothers, list[list[double]] dues_s)

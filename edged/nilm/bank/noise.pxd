cimport cython
from libc cimport math

cdef double _MOVE_TO_SIGMA
cdef long WINDOW

@cython.final
cdef class Noise:
    cdef double[24] _moves, _sorted
    cdef bint _is_sorted
    cdef long _next, count
    cpdef void add(self, double move) noexcept
    cdef void clear(self) noexcept
    cpdef void fill(self, double move) noexcept
    cpdef double typical(self) noexcept
    cpdef double calm(self) noexcept
    @cython.locals(rank=long)
    cdef double _quantile(self, double share) noexcept

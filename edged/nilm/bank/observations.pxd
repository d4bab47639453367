cimport cython
from libc cimport math

cdef double nan

@cython.final
cdef class Observation:
    cdef public double start_s, time_s, level_s, end_s, period_s
    cdef public bint is_slow, is_edge, is_gradual
    cdef public double level_w, noise_w, threshold_w, doubt_w, drift_w, flutter_w, flutter_s
    cdef public double before_w, step_w, error_w, voltage_v, step_var, error_var, beneath_var, frame_noise_w
    cdef public int reactive
    cdef public list[double] frames_s, frames_w

cimport cython
from libc cimport math

from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.starts cimport Start

cdef double nan
cdef long NO_REACTIVE

@cython.final
cdef class DeviceModel:
    cdef readonly str id
    cdef readonly long index
    cdef public double standby_w, largest_w, gain
    cdef public list[ModeModel] modes

@cython.final
cdef class ModeModel:
    cdef readonly DeviceModel device
    cdef readonly str name
    cdef readonly Start start
    cdef public unsigned long long key, large_key
    cdef public list[SwitchModel] switches
    cdef public double plug_w, mains_w, min_w, max_w, spread_w, wander_w, flutter_w, rated_v, share
    cdef public bint is_varying, is_by_hand
    cdef public double drift_w, jumps_per_s, jump_w, sudden, usual_age_s
    cdef public double[290] cumulative_hazard

@cython.final
cdef class SwitchModel:
    cdef readonly ModeModel source, target
    cdef public double[290] hazard
    cdef public double step_w, spread_w, missed, step_var, spread_var
    cdef public int reactive
    cdef Observation weighed
    cdef readonly double input_w, onset_s, variance, alone

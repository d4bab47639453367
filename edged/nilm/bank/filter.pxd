cimport cython
from libc cimport math

from edged.nilm.bank.densities cimport clip, student
from edged.nilm.bank.hypotheses cimport Beam, Hypothesis, normalise
from edged.nilm.bank.levels cimport Levels
from edged.nilm.bank.models cimport DeviceModel
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.runs cimport Move, Run, new_run
from edged.nilm.bank.switches cimport Switches
from edged.nilm.bank.tuning cimport Tuning
from edged.nilm.bank.unknown cimport OpenLoad, UnknownLoads, closing_variance, new_load

cdef double inf, LASTING, USUAL_REST_W
cdef long MOST_OPEN

@cython.final
cdef class Filter:
    cdef list[DeviceModel] _devices
    cdef Switches _switches
    cdef UnknownLoads _unknown
    cdef Levels _levels
    cdef Tuning _tuning
    cdef Beam _beam, _spare_beam
    cdef list[Hypothesis] hypotheses, explained
    cdef bint _has_varying, _has_track, _is_resumed, is_restart
    cdef double _observed_s, _weighed_s
    cdef readonly double log_likelihood
    cpdef void lose_track(self)
    @cython.locals(is_due=bint)
    cdef void update(self, Observation observation)
    cdef double always_on_w(self) noexcept
    cdef void _predict(self, Observation observation)
    cdef void _explain(self, Observation edge)
    cdef double _prune(self, double least_share)
    @cython.locals(closed=OpenLoad)
    cdef double _add_unknown(self, Hypothesis parent, Observation edge, double rate)
    cdef void _note_start(self, Observation edge)
    cdef void _add_second_switches(self, Observation observation, bint is_due)
    @cython.locals(is_free=bint)
    cdef void _add_second_switches_of(self, Hypothesis parent, Observation observation, double unseen_s, double least)
    cdef double _likelihood(self, Hypothesis hypothesis, Observation observation, double elapsed_s) noexcept
    cdef void _close_unseen(self, Observation observation)
    cdef void _follow_varying(self, Observation observation)
    @cython.locals(is_last=bint)
    cdef void _guess(self, Observation observation)
    cdef Move _usual_move(self, DeviceModel device, long index, Observation observation)

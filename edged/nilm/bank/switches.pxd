cimport cython
from libc cimport math

from edged.nilm.bank.densities cimport clip, student
from edged.nilm.bank.models cimport ModeModel, SwitchModel
from edged.nilm.bank.observations cimport Observation
from edged.nilm.bank.runs cimport Move, Moves, Run
from edged.nilm.bank.starts cimport GenericStarts
from edged.nilm.bank.tuning cimport Tuning
from edged.nilm.bank.unknown cimport UnknownLoads

cdef double inf, LARGE_W, NEAR, MOST_SAG, TOGETHER_S, CLOUD, ACTIVE_S
cdef long NON_ACTIVE

@cython.locals(hidden_var=double)
cpdef double reactive_ratio(SwitchModel switch, Observation edge)

@cython.final
cdef class Switches:
    cdef readonly Moves moves
    cdef GenericStarts _generic
    cdef UnknownLoads _unknown
    cdef Tuning _tuning
    cdef list[SwitchModel] _rises
    cdef Observation _compared
    cdef double _supply, _activity, _time_s, _excess, drift_w
    cdef void advance(self, Observation observation) noexcept
    cdef void note_edge(self) noexcept
    cdef void note_supply(self, Observation rise, double miss_w, double chance) noexcept
    cdef void note_ageing(self, Observation rise, Move move) noexcept
    cdef double usual_w(self, ModeModel mode, double voltage_v) noexcept
    cdef double hazard(self, Run run, SwitchModel switch) noexcept
    cpdef void weigh_moves(self, Run run, Observation edge, double least_odds)
    cpdef void weigh_second_moves(self, Run run, Observation observation, double elapsed_s, double least_odds)
    cdef void _add_move(self, Run run, SwitchModel switch, Observation edge, double least_odds)
    cdef void _add_varying_move(self, Run run, SwitchModel switch, Observation edge, double least_odds)
    cdef void _add_jump(self, Run run, Observation edge)
    cdef void _weigh(self, SwitchModel switch, Observation edge)
    cdef double _excess_sureness(self, Observation rise)
    cdef void _add_second_move(
        self, Run run, SwitchModel switch, Observation observation, double elapsed_s, double least_odds
    )

cdef bint _is_near(SwitchModel switch, Observation rise) noexcept
cdef double _abruptness(ModeModel mode, Observation edge) noexcept
cdef double _fourth_power(double value) noexcept
cdef double _too_small(double step_w, Observation observation) noexcept

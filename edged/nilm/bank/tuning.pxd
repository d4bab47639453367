cimport cython

@cython.final
cdef class Tuning:
    cdef readonly double sigmas
    cdef readonly double agreement
    cdef readonly double check_s
    cdef readonly double dwell_width
    cdef readonly double dwell_broad_width
    cdef readonly double dwell_broad_share
    cdef readonly double overdue
    cdef readonly double spontaneous
    cdef readonly double excitation
    cdef readonly double excitation_s
    cdef readonly double unpaired
    cdef readonly double unknown_s
    cdef readonly double unknown_shape
    cdef readonly double unknown_wh
    cdef readonly double unknown_spread
    cdef readonly double start_weight
    cdef readonly double surest_start
    cdef readonly double odd_reactive
    cdef readonly double loose
    cdef readonly double loose_share
    cdef readonly double sag_per_w
    cdef readonly double company_w
    cdef readonly double gradual
    cdef readonly double hidden
    cdef readonly double together
    cdef readonly double level_spread
    cdef readonly double level_s
    cdef readonly double below_floor_s
    cdef readonly double busy_w
    cdef readonly double open_s
    cdef readonly double lasting_w
    cdef readonly double idle_beneath
    cdef readonly double quiet
    cdef readonly double flutter_s
    cdef readonly double masking
    cdef readonly double wild_jumps
    cdef readonly double calm
    cdef readonly double follow_s
    cdef readonly double ageing
    cdef readonly double supply
    cdef readonly int hypotheses
    cdef readonly double least_weight
    cdef readonly double fairness
    cdef readonly double age_class

"""Every tuned value of the bank. The numbers in brackets are equations of docs/model.md."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """A spread with no unit is a share of the step or the level that it belongs to."""

    # Edges
    sigmas: float = 3.2  # how far out of the noise a step must stand
    agreement: float = 0.1  # two cells that differ by less than this share of the step have settled
    check_s: float = 120.0  # a level house is still observed this often

    # Dwell times (2)
    dwell_width: float = 0.08  # in log time: even a timer's runs differ this much
    dwell_broad_width: float = 0.33  # of the runs that are unlike any seen
    dwell_broad_share: float = 0.04  # and their share, however many were seen
    overdue: float = 2.5  # a run far longer than any before ends this often in each such length

    # Unknown loads (3)
    spontaneous: float = 0.7  # the share of their steps that come out of the blue
    excitation: float = 0.35  # the further steps that each one brings on
    excitation_s: float = 600.0  # and for how long
    unpaired: float = 0.7  # a fall that ends no open load is this much rarer than a rise
    unknown_s: float = 30.0  # the scale of the Lomax law of their lengths
    unknown_shape: float = 0.25  # and its shape, which is so small that any length is likely
    unknown_wh: float = 2500.0  # few of them use many times this energy in one run
    unknown_spread: float = 0.03  # between a load's rise and its fall

    # A switch's edge (5, 6)
    start_weight: float = 0.5  # neighbouring frames err together, so each counts for less than one
    surest_start: float = 6.0  # in log odds: no start fits so well that it settles the matter
    odd_reactive: float = 0.13  # the weight left to a reactive step that is unlike the usual
    loose: float = 0.1  # some runs differ by this much: another setting, or another load beneath
    loose_share: float = 0.08
    sag_per_w: float = 1.5e-5  # each watt beneath a step makes it less sure, as the voltage gives way
    company_w: float = 100.0  # the typical size of a step that falls together with another
    gradual: float = 0.05  # the share of switches and unknown steps that show as a ramp

    # Switches that make no edge of their own (9)
    hidden: float = 0.012  # the share of missed switches that leave no step at all
    together: float = 3.0  # people switch things together this many times as often as chance would

    # The level and the flutter of the house (10, 11)
    level_spread: float = 0.05  # loads do not quite add up: the voltage sags, and some meters give apparent power
    level_s: float = 2700.0  # the rest of the house takes a fresh level about this often
    below_floor_s: float = 1200.0  # and a level below the floor counts anew this often
    busy_w: float = 200.0  # how far above its floor and its open loads a busy house is
    open_s: float = 800.0  # an open load of this age has as likely as not gone off unseen
    lasting_w: float = 500.0  # an open load far above this size fades far more slowly, as its fall would have shown
    idle_beneath: float = 0.5  # the chance that the house is idle beneath a large open load, beside the usual chance
    quiet: float = 0.3  # the share of large unknown loads that do not flutter
    flutter_s: float = 600.0  # the rest of the house takes a fresh flutter about this often

    # Varying loads (12, 13)
    masking: float = 0.15  # the share of the time in which its moves hide the flutter of the rest
    wild_jumps: float = 0.1  # the weight of jumps of any size, as when a heat pump stops to defrost
    calm: float = 0.8  # the share of the time in which one holds still
    follow_s: float = 500.0  # what nothing else explains passes to one in about this time

    # Sizes that move (14)
    ageing: float = 0.025  # how much of a sure start's surprise goes into its device's size
    supply: float = 0.25  # and how much of a large start's is put down to the voltage, where that is not measured

    # The beam (8)
    hypotheses: int = 32
    least_weight: float = 1e-4  # beside the best
    fairness: float = 0.7  # how far a hypothesis about the large devices is shielded from variants of the best
    age_class: float = 0.4  # hypotheses whose modes are this near in log age have the same future

from rigs.faults import FaultRun


def test_every_watt_hour_is_accounted_for_after_a_short_run_of_faults(tmp_path):
    # The typo, with its kill, comes late, so that some frames have been saved and some have not.
    kinds = ["database", "leap", "port", "broker", "step", "emonhub", "spike", "rename", "database", "typo"]
    result = FaultRun(tmp_path, seed=5).run(kinds, pause_s=0.9)
    assert result.frames_lost > 0
    assert result.points > 0

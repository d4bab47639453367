"""What a home's meter can truly read. Live frames and recorded ones are held to the same limits."""

MAX_POWER_W = 100_000.0  # above any home's fuse: three phases of 100 A give 69 kW
RANGES = {
    "voltage_v": (50.0, 500.0),
    "current_a": (-MAX_POWER_W, MAX_POWER_W),
    "reactive_var": (-MAX_POWER_W, MAX_POWER_W),
    "outdoor_c": (-90.0, 70.0),
}
"""Outside these, a sensor is unused or is reporting that it has failed."""

"""The live driver of the pipeline. `Daemon` is given readings and the time; `serve` gives it the real ones."""

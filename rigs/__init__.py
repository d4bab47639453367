"""What tests and benchmarks share: real servers and stand-ins, daemons to drive, and homes to feed them."""

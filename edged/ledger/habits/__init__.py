"""What appliances usually do, and when they depart from it. No I/O."""

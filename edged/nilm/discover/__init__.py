"""Finding appliances in the mains alone."""

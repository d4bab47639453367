"""The Python interface, whose names `edged` gives out. Only here is pandas used."""

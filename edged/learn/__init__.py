"""Fitting devices to recordings."""

"""Gemello's files: tables of homes, gathered exports, breakdowns and plots."""

"""Gemello (Batra, Singh and Whitehouse, KDD 2016): a breakdown from bills, by matching with submetered homes."""

"""Node readings to one house signal."""

"""What every part needs: errors, array types, units, atomic files and validated YAML."""

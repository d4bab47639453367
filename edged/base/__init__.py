"""What every part needs: errors, array types, atomic files and validated YAML."""

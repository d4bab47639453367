"""An owner's changes to a library."""

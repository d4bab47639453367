"""What nodes say, as Python values. No I/O and no clock."""

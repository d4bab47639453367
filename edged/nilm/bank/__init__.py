"""The online filter bank: frames in, watts per appliance out."""

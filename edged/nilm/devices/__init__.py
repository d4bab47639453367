"""What an appliance is, and the library file that holds them."""

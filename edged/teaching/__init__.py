"""What an owner tells edged about appliances: by switching them, or in words."""

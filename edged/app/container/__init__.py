"""How the image starts, by itself or as a Home Assistant add-on, and how its health is checked."""

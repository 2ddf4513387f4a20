"""Many games at once, their views, and the agents that play them."""

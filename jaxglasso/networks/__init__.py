"""Networks, the map equation and Infomap. Worker processes import this, and it has no JAX."""

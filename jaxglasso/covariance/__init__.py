"""From samples and row indices to correlations, on the host or on a device."""

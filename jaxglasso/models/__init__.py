"""The graphical lasso as a model: its certificate, screening rule and log-likelihood."""

"""Analyses of an estimated network: the bootstrap, case dropping and group comparison."""

"""Runs the hosts, with and without the plugin, and reads what ran where."""

"""Generates parts of the manual from the product itself, and checks the manual's links."""

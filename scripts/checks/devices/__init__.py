"""Compiles the portable kernels for the strictest chips, and checks that they could run there."""

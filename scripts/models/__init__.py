"""Writes the F16 model files that the demo, the tests and the benchmark run, without PyTorch."""

"""The benchmark: the plugin against native builds of the hosts, in interleaved rounds."""

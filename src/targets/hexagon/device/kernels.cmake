# The HVX kernels, which each build of the DSP library compiles beside the portable ones.
set(hvx_kernels tasks.cpp rows/vectors.cpp)

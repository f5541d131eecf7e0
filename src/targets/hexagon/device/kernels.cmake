# The HVX kernels, which each build of the DSP library compiles beside the portable ones.
set(hvx_kernels tasks.cpp attention/attention.cpp
  matmul/finish.cpp matmul/input.cpp matmul/matmul.cpp matmul/quantised.cpp matmul/tile.cpp
  rows/conversion.cpp rows/decode.cpp rows/elementwise.cpp rows/encode.cpp rows/norm.cpp rows/packed_rows.cpp
  rows/rope.cpp rows/vectors.cpp)

npu_test(hexagon-kernels kernels/attention_test.cpp kernels/matmul_test.cpp kernels/packets_test.cpp kernels/planner_test.cpp
  kernels/rig.cpp kernels/rows_test.cpp)

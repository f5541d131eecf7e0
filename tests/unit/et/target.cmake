npu_test(et-target target/attention_test.cpp target/launch_test.cpp target/layer.cpp target/matmul_test.cpp
  target/rig.cpp target/rows_test.cpp target/vendor_test.cpp)

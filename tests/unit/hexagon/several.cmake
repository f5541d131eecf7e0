# What takes several sessions: the all-reduce, the check of the HVX-float build, and models too big for one.
npu_test(hexagon-several several/capacity_test.cpp several/floats_test.cpp several/reduce_test.cpp)
target_link_libraries(test-hexagon-several PRIVATE npu-test-hexagon-rig)

# Upstream's kernels on the simulated chip, if the bench is built.
if(TARGET npu-et-upstream)
  add_executable(test-et-upstream upstream_test.cpp)
  target_link_libraries(test-et-upstream PRIVATE npu-et-upstream GTest::gtest_main)
  add_test(NAME et-upstream COMMAND test-et-upstream --gtest_brief=1)
endif()

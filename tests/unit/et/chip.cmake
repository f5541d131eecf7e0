# The simulated compute array, on programs that the tests assemble themselves.
add_executable(test-et-chip ${PROJECT_SOURCE_DIR}/tests/support/main.cpp
  chip_bench.cpp chip_checker_test.cpp chip_instruction_test.cpp chip_launch_test.cpp chip_tensor_test.cpp
  chip_timing_test.cpp chip_translator_test.cpp)
target_include_directories(test-et-chip PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-et-chip PRIVATE npu-sim-et-chip GTest::gmock rapidcheck Threads::Threads)
add_test(NAME et-chip COMMAND test-et-chip --gtest_brief=1)

add_executable(test-ethosu-arithmetic arithmetic_test.cpp)
target_include_directories(test-ethosu-arithmetic PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-ethosu-arithmetic PRIVATE npu-sim-ethosu npu-test-libraries GTest::gmock_main)
add_test(NAME ethosu-arithmetic COMMAND test-ethosu-arithmetic --gtest_brief=1)

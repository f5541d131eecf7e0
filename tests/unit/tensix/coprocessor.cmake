# The simulated coprocessor alone, on instructions that the tests encode themselves.
add_executable(test-tensix-coprocessor ${PROJECT_SOURCE_DIR}/tests/support/main.cpp simulator/coprocessor_test.cpp)
target_include_directories(test-tensix-coprocessor PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-tensix-coprocessor PRIVATE npu-sim-tensix-coprocessor GTest::gmock rapidcheck)
add_test(NAME tensix-coprocessor COMMAND test-tensix-coprocessor --gtest_brief=1)

add_executable(test-tensix-layout layout/tiling_test.cpp)
target_include_directories(test-tensix-layout PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-tensix-layout PRIVATE npu-tensix npu-runtime npu-test-libraries GTest::gtest_main)
add_test(NAME tensix-layout COMMAND test-tensix-layout --gtest_brief=1)

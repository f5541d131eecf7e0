add_executable(test-ethosu-tflite tflite_test.cpp)
target_include_directories(test-ethosu-tflite PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-ethosu-tflite PRIVATE npu-tflite npu-runtime npu-test-libraries GTest::gmock_main)
add_test(NAME ethosu-tflite COMMAND test-ethosu-tflite --gtest_brief=1)

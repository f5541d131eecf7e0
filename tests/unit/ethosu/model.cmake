add_executable(test-ethosu-model model/checks_test.cpp model/operations_test.cpp model/sequencer_test.cpp)
target_include_directories(test-ethosu-model PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-ethosu-model PRIVATE npu-ethosu-stack npu-runtime npu-test-libraries GTest::gmock_main)
add_test(NAME ethosu-model COMMAND test-ethosu-model --gtest_brief=1)

add_executable(test-ethosu-weights weights_test.cpp)
target_include_directories(test-ethosu-weights PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-ethosu-weights PRIVATE npu-ethosu-stack npu-runtime npu-test-libraries GTest::gmock_main)
add_test(NAME ethosu-weights COMMAND test-ethosu-weights --gtest_brief=1)

# tests/hosts/test_ethosu_weights.py loads this.
add_library(ethosu-weights-module MODULE weights_module.cpp)
target_link_libraries(ethosu-weights-module PRIVATE npu-ethosu-stack npu-runtime)

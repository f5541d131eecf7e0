# For tests/linux/run, and in no other build.
add_executable(ethosu-bridge EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/linux/bridge.cpp)
target_link_libraries(ethosu-bridge PRIVATE npu-sim-ethosu npu-headers Threads::Threads)

add_executable(ethosu-timeout EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/linux/timeout_test.cpp)
target_include_directories(ethosu-timeout PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ethosu-timeout PRIVATE npu-ethosu-stack npu-runtime GTest::gmock_main)

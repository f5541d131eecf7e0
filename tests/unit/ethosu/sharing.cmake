add_executable(ethosu-accel-user accel_user.cpp)
target_include_directories(ethosu-accel-user PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ethosu-accel-user PRIVATE npu-headers)

add_executable(test-ethosu-sharing client_test.cpp preload_test.cpp processes_test.cpp server_test.cpp
  ${PROJECT_SOURCE_DIR}/tests/support/main.cpp)
target_include_directories(test-ethosu-sharing PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-ethosu-sharing PRIVATE npu-ethosu-server npu-runtime npu-test-libraries)
target_link_options(test-ethosu-sharing PRIVATE LINKER:--wrap=ioctl)
target_compile_definitions(test-ethosu-sharing PRIVATE
  PRELOAD_LIBRARY="$<TARGET_FILE:npu-accel>" ACCEL_USER="$<TARGET_FILE:ethosu-accel-user>")
add_dependencies(test-ethosu-sharing npu-accel ethosu-accel-user)
add_test(NAME ethosu-sharing COMMAND test-ethosu-sharing --gtest_brief=1)

add_executable(test-ethosu-stream
  stream/mutation_test.cpp stream/operations_test.cpp stream/transfers_test.cpp stream/validator_test.cpp
  stream/writer_test.cpp)
target_include_directories(test-ethosu-stream PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-ethosu-stream PRIVATE npu-ethosu-stack npu-runtime npu-test-libraries GTest::gtest_main)
set_source_files_properties(stream/mutation_test.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
add_test(NAME ethosu-stream COMMAND test-ethosu-stream --gtest_brief=1 --gtest_filter=-*Slowly*)
add_test(NAME ethosu-stream-slow COMMAND test-ethosu-stream --gtest_brief=1 --gtest_filter=*Slowly* CONFIGURATIONS Slow)

# The simulated card around its coprocessors, on programs that the tests assemble themselves.
if(NOT TARGET npu-tensix-micro-programs)
  add_subdirectory(${PROJECT_SOURCE_DIR}/bench/tensix/micro micro)
endif()
add_executable(test-tensix-simulator ${PROJECT_SOURCE_DIR}/tests/support/main.cpp
  simulator/card_test.cpp simulator/noc_test.cpp)
target_include_directories(test-tensix-simulator PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-tensix-simulator PRIVATE npu-tensix-micro-programs GTest::gmock rapidcheck)
add_test(NAME tensix-simulator COMMAND test-tensix-simulator --gtest_brief=1)

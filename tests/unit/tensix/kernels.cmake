file(GLOB sources CONFIGURE_DEPENDS kernels/*.cpp)
add_executable(test-tensix-kernels ${sources})
target_link_libraries(test-tensix-kernels PRIVATE npu-test-base)
add_test(NAME tensix-kernels COMMAND test-tensix-kernels --gtest_brief=1 --gtest_filter=-*Slowly*)

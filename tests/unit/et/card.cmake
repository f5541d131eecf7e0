# The transports: the host's side of the card, and the simulated board.
add_executable(test-et-card ${PROJECT_SOURCE_DIR}/tests/support/main.cpp
  card/board_test.cpp card/launch_test.cpp card/memory_test.cpp card/open_test.cpp card/protocol_test.cpp
  card/registry_test.cpp card/rig.cpp card/sysemu_test.cpp)
npu_embed_riscv(test-et-card card/kernels.S npu::test::card_kernels_image)
target_include_directories(test-et-card PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test-et-card PRIVATE FAKE_SYSEMU="${CMAKE_CURRENT_SOURCE_DIR}/card/fake_sysemu")
target_link_libraries(test-et-card PRIVATE npu-et-card npu-runtime GTest::gmock rapidcheck)
add_test(NAME et-card COMMAND test-et-card --gtest_brief=1)

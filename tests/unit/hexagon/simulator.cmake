# The stand-in for FastRPC, through its C ABI alone, with a small DSP library of the tests' own.
set(probes ${CMAKE_CURRENT_BINARY_DIR}/probes)
npu_compile_hexagon(probe NAME hexagon_probe SOURCES simulator/probe.cpp
  FLAGS -mv66 -fPIC -fuse-init-array -I${PROJECT_SOURCE_DIR}/tests)
npu_compile_hexagon(needy NAME hexagon_needy SOURCES simulator/needy.cpp FLAGS -mv66 -fPIC)
file(MAKE_DIRECTORY ${probes})
add_custom_command(OUTPUT ${probes}/libprobe.so ${probes}/libtwin.so ${probes}/libneedy.so
  COMMAND ${NPU_HEXAGON_LLD} ${NPU_HEXAGON_SHARED} ${probe} -o ${probes}/libprobe.so
  COMMAND ${NPU_HEXAGON_LLD} ${NPU_HEXAGON_SHARED} ${probe} -o ${probes}/libtwin.so
  COMMAND ${NPU_HEXAGON_LLD} ${NPU_HEXAGON_SHARED} ${needy} -o ${probes}/libneedy.so
  DEPENDS ${probe} ${needy} COMMENT "Linking the simulator's test libraries" VERBATIM)

add_executable(test-hexagon-simulator ${PROJECT_SOURCE_DIR}/tests/support/main.cpp ${probes}/libprobe.so
  simulator/board_test.cpp simulator/call_test.cpp simulator/memory_test.cpp simulator/parser_test.cpp
  simulator/process_test.cpp simulator/queue_test.cpp simulator/rig.cpp)
target_include_directories(test-hexagon-simulator PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test-hexagon-simulator PRIVATE PROBES="${probes}" STAND_IN="$<TARGET_FILE:npu-hexagon-sim>")
target_link_libraries(test-hexagon-simulator PRIVATE npu-hexagon-sim-parsers GTest::gmock rapidcheck ${CMAKE_DL_LIBS})
add_dependencies(test-hexagon-simulator npu-hexagon-sim)
add_test(NAME hexagon-simulator COMMAND test-hexagon-simulator --gtest_brief=1)

# Discovery, the transport and the DSP's service.
set(service ${PROJECT_SOURCE_DIR}/src/targets/hexagon/device/service)
set(flags -mv66 -mhvx -mhvx-length=128b -mllvm=-spill-func-threshold=99 -I${PROJECT_SOURCE_DIR}/src
  -I${PROJECT_SOURCE_DIR}/tests -DNPU_ISA=hexagon -DNPU_LANES=1)
npu_compile_hexagon(helpers NAME helpers NO_TIDY SOURCES ${service}/arithmetic.cpp ${service}/bytes.cpp FLAGS ${flags})
npu_compile_hexagon(main NAME helpers_guest SOURCES link/helpers_guest.cpp FLAGS ${flags})
set(guest ${CMAKE_CURRENT_BINARY_DIR}/helpers.elf)
add_custom_command(OUTPUT ${guest} COMMAND ${NPU_HEXAGON_LLD} -static -e start ${main} ${helpers} -o ${guest}
  DEPENDS ${main} ${helpers} VERBATIM)

add_library(npu-test-hexagon-rig OBJECT link/rig.cpp)
target_link_libraries(npu-test-hexagon-rig PRIVATE npu-test-support)

npu_test(hexagon-link ${guest} link/discovery_test.cpp link/helpers_test.cpp link/module_test.cpp
  link/recovery_test.cpp link/session_test.cpp)
target_link_libraries(test-hexagon-link PRIVATE npu-test-hexagon-rig)
target_compile_definitions(test-hexagon-link PRIVATE HELPERS_GUEST="${guest}")

npu_find_package(GTest "libgtest-dev libgmock-dev")
npu_find_package(rapidcheck librapidcheck-dev)

# The tests' own code is not worth optimising.
set(CMAKE_CXX_FLAGS_RELEASE -O0)

add_library(npu-test-libraries INTERFACE)
target_link_libraries(npu-test-libraries INTERFACE GTest::gmock rapidcheck)

add_library(npu-test-support OBJECT support/devices.cpp support/main.cpp
  support/mock_target.cpp support/problems.cpp support/ranks.cpp support/samples.cpp support/workbench.cpp)
target_include_directories(npu-test-support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(npu-test-support PUBLIC npu-core npu-test-libraries)
target_compile_options(npu-test-support PRIVATE -O1)

add_library(npu-test-base INTERFACE)
target_link_libraries(npu-test-base INTERFACE npu-test-support $<TARGET_OBJECTS:npu-test-support>)

if(TARGET npu-host-avx512)
  # Instrumenting the unrolled kernels is slow, so of the two builds for AVX-512 only one that can run here gets it.
  file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512_bf16 LIMIT_COUNT 1)
  if(NOT (GGML_NPU_SANITIZE AND has_avx512))
    npu_host_kernels(emulated avx512 16 -mavx2 -mfma -mf16c -DNPU_EMULATED -Og)
  endif()
  file(STRINGS /proc/cpuinfo has_vnni REGEX avx512_vnni LIMIT_COUNT 1)
  if(GGML_NPU_SANITIZE AND NOT has_vnni)
    target_compile_options(npu-host-avx512 PRIVATE -fno-sanitize=all)
  endif()
endif()
foreach(isa avx2 avx512 dotprod i8mm)
  if(TARGET npu-host-${isa})
    add_test(NAME ${isa}-code-stays-in-its-namespace
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unit/host/check_symbols.sh ${isa} $<TARGET_OBJECTS:npu-host-${isa}>
      COMMAND_EXPAND_LISTS)
  endif()
endforeach()

# npu_test(NAME SOURCE...)
function(npu_test name)
  add_executable(test-${name} ${ARGN})
  target_link_libraries(test-${name} PRIVATE npu-test-base)
  add_test(NAME ${name} COMMAND test-${name} --gtest_brief=1)
endfunction()

npu_test(kernels unit/kernels/math_test.cpp unit/kernels/sharing_test.cpp)
target_compile_definitions(test-kernels PRIVATE NPU_ISA=portable NPU_LANES=4
  NPU_PLATFORM_HEADER="targets/host/device/isa/portable.h")

npu_test(runtime
  unit/runtime/buffer_test.cpp unit/runtime/compiler_test.cpp unit/runtime/settings_test.cpp
  unit/runtime/validator_test.cpp unit/runtime/work_test.cpp)

npu_test(cli unit/cli/doctor_test.cpp unit/cli/run_test.cpp)
target_link_libraries(test-cli PRIVATE npu-cli-run)

npu_test(profile unit/profile/profile_test.cpp unit/profile/reader_test.cpp)
target_link_libraries(test-profile PRIVATE npu-profile)

npu_test(selftest unit/selftest/runner_test.cpp)
target_compile_definitions(test-selftest PRIVATE $<$<BOOL:${NPU_SIMULATES_ET}>:NPU_HAS_ET>)
if(TARGET npu-tensix)
  target_sources(test-selftest PRIVATE unit/selftest/tensix_test.cpp)
endif()

npu_test(host unit/host/attention_test.cpp unit/host/instruction_sets.cpp unit/host/machine_test.cpp
  unit/host/matmul_test.cpp unit/host/tuning_test.cpp)
target_compile_definitions(test-host PRIVATE NPU_ISA=portable NPU_LANES=4)
if(TARGET npu-host-emulated)
  target_link_libraries(test-host PRIVATE npu-host-emulated)
  target_compile_definitions(test-host PRIVATE NPU_HAS_EMULATED)
endif()

if(NPU_SIMULATES_ET)
  add_subdirectory(unit/et)
endif()
if(NPU_HAS_RISCV)
  add_subdirectory(unit/tensix)
endif()
if(NPU_HAS_HEXAGON)
  add_subdirectory(unit/hexagon)
endif()
if(NPU_HAS_ETHOSU)
  add_subdirectory(unit/ethosu)
endif()

npu_test(conformance
  conformance/fault_test.cpp conformance/fixture.cpp conformance/lifetime_test.cpp conformance/memory_test.cpp
  conformance/order_test.cpp conformance/reduce_test.cpp)
target_link_libraries(test-conformance PRIVATE npu-preview-chips)
get_property(chips GLOBAL PROPERTY NPU_CONFORMING_CHIPS)
target_compile_definitions(test-conformance PRIVATE "NPU_CONFORMING_CHIPS=${chips}"
  $<$<BOOL:${NPU_HAS_RISCV}>:NPU_HAS_TENSIX> $<$<BOOL:${NPU_HAS_ETHOSU}>:NPU_HAS_ETHOSU>)
if(NPU_HAS_HEXAGON)
  target_sources(test-conformance PRIVATE conformance/hexagon_test.cpp)
  target_link_libraries(test-conformance PRIVATE npu-test-hexagon-rig)
endif()

# npu_ggml_test(HOST SOURCE...): the frontend against a real ggml, if the cache variables name its source and its build.
function(npu_ggml_test host)
  string(TOUPPER ${host} upper)
  set(GGML_NPU_${upper}_SOURCE "" CACHE PATH "A source tree of ${host}.cpp, for the frontend's tests")
  set(GGML_NPU_${upper}_BUILD "" CACHE PATH "A build of that tree, with shared libraries")
  set(source ${GGML_NPU_${upper}_SOURCE})
  set(build ${GGML_NPU_${upper}_BUILD})
  if(NOT source OR NOT build)
    message(STATUS "No tests against ${host}.cpp: set GGML_NPU_${upper}_SOURCE and GGML_NPU_${upper}_BUILD")
    return()
  endif()
  add_library(ggml-of-${host} INTERFACE)
  target_include_directories(ggml-of-${host} SYSTEM INTERFACE ${source}/ggml/include ${source}/ggml/src)
  target_link_options(ggml-of-${host} INTERFACE LINKER:--no-as-needed)
  foreach(library ggml ggml-base)
    find_library(path NAMES ${library} PATHS ${build}/bin ${build}/ggml/src ${build}/src NO_DEFAULT_PATH NO_CACHE REQUIRED)
    target_link_libraries(ggml-of-${host} INTERFACE ${path})
    unset(path)
  endforeach()

  add_library(strange-${host} MODULE unit/ggml/strange_ggml.cpp)
  target_link_libraries(strange-${host} PRIVATE ggml-of-${host})
  npu_test(ggml-of-${host} unit/ggml/abi_test.cpp unit/ggml/ops_test.cpp unit/ggml/session.cpp ${ARGN})
  target_link_libraries(test-ggml-of-${host} PRIVATE npu-ggml ggml-of-${host})
  target_compile_definitions(test-ggml-of-${host} PRIVATE STRANGE_GGML="$<TARGET_FILE:strange-${host}>")
  add_dependencies(test-ggml-of-${host} strange-${host})
endfunction()

npu_ggml_test(llama unit/ggml/asynchrony_test.cpp unit/ggml/graph_test.cpp unit/ggml/trace_test.cpp)
npu_ggml_test(whisper)

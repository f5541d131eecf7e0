# Shortens the builds that exist only to run the unit tests. It looks at every target, so it is included last.
function(npu_list_targets result folder)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  get_property(children DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    npu_list_targets(below ${child})
    list(APPEND targets ${below})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

npu_list_targets(all_targets ${PROJECT_SOURCE_DIR})
set(test_programs ${all_targets})
list(FILTER test_programs INCLUDE REGEX "^test-")
add_custom_target(unit-tests)
add_dependencies(unit-tests ${test_programs})

# The release build has no precompiled headers, so it still finds a missing include, and clang-tidy can read its commands.
if(NOT GGML_NPU_SANITIZE)
  return()
endif()

set(headers algorithm array atomic bit chrono cmath condition_variable cstring deque functional map memory mutex optional
  span stdexcept string thread unordered_map vector)
list(TRANSFORM headers REPLACE ".+" "<\\0>")
set(stub ${PROJECT_BINARY_DIR}/headers.cpp)
file(CONFIGURE OUTPUT ${stub} CONTENT "int main() {}\n")

# GCC takes a precompiled header only with the options that made it, and those of programs and of libraries differ.
add_library(npu-library-headers OBJECT EXCLUDE_FROM_ALL ${stub})
target_precompile_headers(npu-library-headers PRIVATE ${headers})
add_executable(npu-test-headers EXCLUDE_FROM_ALL ${stub})
target_precompile_headers(npu-test-headers PRIVATE ${headers} <random> <gmock/gmock.h> <rapidcheck.h>)
target_link_libraries(npu-test-headers PRIVATE npu-test-libraries)

foreach(target IN LISTS all_targets)
  get_target_property(type ${target} TYPE)
  get_target_property(options ${target} COMPILE_OPTIONS)
  get_target_property(sources ${target} SOURCES)
  if(options MATCHES "-O" OR NOT sources MATCHES ";") # its own optimisation, or one embedded file
    continue()
  elseif(target IN_LIST test_programs)
    target_precompile_headers(${target} REUSE_FROM npu-test-headers)
    target_link_libraries(${target} PRIVATE npu-test-libraries)
  elseif(type MATCHES "^(OBJECT|STATIC|MODULE)_LIBRARY$")
    target_precompile_headers(${target} REUSE_FROM npu-library-headers)
  endif()
endforeach()

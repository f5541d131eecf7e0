# Finds the tools that build code for Hexagon, and compiles with them.
function(npu_clang_knows_hexagon verdict clang)
  execute_process(COMMAND ${clang} --target=hexagon-unknown-none-elf -mv73 -mhvx -dM -E -x c++ /dev/null
    OUTPUT_VARIABLE macros ERROR_QUIET)
  if(NOT macros MATCHES "__clang_major__ ([0-9]+)" OR CMAKE_MATCH_1 LESS 19)
    set(${verdict} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(NPU_HEXAGON_CLANG NAMES clang-19 clang-20 clang-21 clang-22 clang VALIDATOR npu_clang_knows_hexagon)
find_program(NPU_HEXAGON_LLD NAMES ld.lld-19 ld.lld-20 ld.lld-21 ld.lld-22 ld.lld)
if(NPU_HEXAGON_CLANG AND NPU_HEXAGON_LLD)
  set(NPU_HAS_HEXAGON ON)
else()
  message(STATUS "No Hexagon target: it needs clang 19 or later, and ld.lld. On Debian: apt-get install clang-19 lld-19")
endif()

# For NPU_HEXAGON_LLD: a shared object in the form that the DSP's loader is reported to accept.
set(NPU_HEXAGON_SHARED -shared -Bsymbolic --hash-style=sysv -z max-page-size=4096 -z norelro --no-rosegment
  -z separate-loadable-segments)

# npu_compile_hexagon(OBJECTS NAME name SOURCES file... FLAGS flag... [NO_TIDY]): compiles freestanding C++, and sets
# OBJECTS to the object files. FLAGS give the architecture and the include folders. Each build of the same sources
# needs a name of its own, and all but one NO_TIDY. clang-tidy sees the portable kernels in the host's build.
function(npu_compile_hexagon result)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_TIDY NAME "SOURCES;FLAGS")
  set(flags --target=hexagon-unknown-none-elf -std=c++20 -O2 -G0 -Wall -Wextra -ffreestanding -fno-exceptions -fno-rtti
    -fno-threadsafe-statics -fno-math-errno -ffunction-sections -fdata-sections ${arg_FLAGS})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME})
  file(MAKE_DIRECTORY ${folder})
  set(objects "")
  set(checked "")
  foreach(source IN LISTS arg_SOURCES)
    get_filename_component(source ${source} ABSOLUTE)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} stem)
    set(stem ${folder}/${stem})
    add_custom_command(OUTPUT ${stem}.o
      COMMAND ${GGML_NPU_DEVICE_LAUNCHER} ${NPU_HEXAGON_CLANG} ${flags} -MD -MF ${stem}.d -MT ${stem}.o
        -c ${source} -o ${stem}.o
      DEPENDS ${source} DEPFILE ${stem}.d COMMENT "Compiling ${name} for ${arg_NAME}" VERBATIM)
    list(APPEND objects ${stem}.o)
    if(NOT name MATCHES "^src/kernels/")
      list(APPEND checked ${source})
    endif()
  endforeach()
  if(NOT arg_NO_TIDY)
    npu_list_compile_commands(${arg_NAME} COMMAND clang++ ${flags} SOURCES ${checked})
  endif()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

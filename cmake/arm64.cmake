# The toolchain of the preset arm64: Debian's cross compiler, and a folder of arm64 libraries.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(cache $ENV{XDG_CACHE_HOME})
if(NOT cache)
  set(cache $ENV{HOME}/.cache)
endif()
set(GGML_NPU_ARM64_LIBRARIES ${cache}/ggml-npu/arm64/libraries CACHE PATH "A folder with arm64's usr/include and usr/lib")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES GGML_NPU_ARM64_LIBRARIES)
if(NOT EXISTS ${GGML_NPU_ARM64_LIBRARIES}/usr/include)
  message(FATAL_ERROR "No arm64 libraries are in ${GGML_NPU_ARM64_LIBRARIES}. "
    "Run scripts/prepare arm64, or set GGML_NPU_ARM64_LIBRARIES to a board's root.")
endif()

set(CMAKE_FIND_ROOT_PATH ${GGML_NPU_ARM64_LIBRARIES})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${GGML_NPU_ARM64_LIBRARIES}/usr/include)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# Has a cross build look for libraries in the folder that `scripts/prepare arm64` fills.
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

list(APPEND CMAKE_FIND_ROOT_PATH ${GGML_NPU_ARM64_LIBRARIES})

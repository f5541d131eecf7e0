# The toolchain of the preset android. Nothing has been built with it: no package that the project uses has the NDK.
if(NOT EXISTS "$ENV{ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake")
  message(FATAL_ERROR "Set ANDROID_NDK_HOME to the folder of Android's NDK, release 29 or later.")
endif()
set(ANDROID_ABI arm64-v8a)
set(ANDROID_PLATFORM 30) # the first with memfd_create
set(ANDROID_STL c++_static)
include($ENV{ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake)

# Only the headers of these libraries are used. Those of the Ethos-U are for glibc, and are not found.
include(${CMAKE_CURRENT_LIST_DIR}/arm64_libraries.cmake)
set(fmt_DIR ${GGML_NPU_ARM64_LIBRARIES}/usr/lib/aarch64-linux-gnu/cmake/fmt)

# scripts/fuzz builds the fuzz targets. This only gives clang-tidy their compile commands.
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fuzz/*.cpp)
add_library(npu-fuzz-targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(npu-fuzz-targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(npu-fuzz-targets PRIVATE npu-ethosu-stack)

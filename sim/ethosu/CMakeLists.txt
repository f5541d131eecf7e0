file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(npu-sim-ethosu STATIC ${sources})
target_include_directories(npu-sim-ethosu PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-sim-ethosu PRIVATE Threads::Threads)
# Whole models run here in every kind of build, and the loops rely on the compiler to vectorise them.
target_compile_options(npu-sim-ethosu PRIVATE -O3)

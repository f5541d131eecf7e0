add_executable(npuctl commands.cpp main.cpp selftest.cpp)
target_link_libraries(npuctl PRIVATE npu-core npu-ethosu-serve npu-tflite-commands CLI11::CLI11)
target_compile_definitions(npuctl PRIVATE NPU_VERSION="${PROJECT_VERSION}")

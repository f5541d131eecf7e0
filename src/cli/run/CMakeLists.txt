# Apart from the command, for npuctl doctor and the tests.
add_library(npu-cli-run STATIC files.cpp local.cpp process.cpp summary.cpp)
target_link_libraries(npu-cli-run PUBLIC npu-runtime)

target_sources(npuctl PRIVATE command.cpp)
target_link_libraries(npuctl PRIVATE npu-cli-run)

add_executable(npu-et-sweep sweep.cpp model.cpp)
target_include_directories(npu-et-sweep PRIVATE ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(npu-et-sweep PRIVATE npu-core CLI11::CLI11)

add_library(npu-tflite STATIC advice.cpp runner.cpp model/container.cpp model/model.cpp model/operator_names.cpp)
target_include_directories(npu-tflite SYSTEM PUBLIC ${NPU_FLATBUFFERS_HEADERS})
target_link_libraries(npu-tflite PUBLIC npu-ethosu-stack)

add_library(npu-tflite-commands OBJECT commands/files.cpp commands/image.cpp commands/infer.cpp commands/inspect.cpp)
target_link_libraries(npu-tflite-commands PUBLIC npu-tflite ${NPU_STB_LIBRARY})

add_library(npu-delegate MODULE delegate/delegate.cpp)
target_link_libraries(npu-delegate PRIVATE npu-tflite npu-runtime)
# It is never unloaded, since an interpreter's nodes may outlive a host's dlclose.
target_link_options(npu-delegate PRIVATE
  LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/delegate/exports.map LINKER:--no-undefined)
install(TARGETS npu-delegate LIBRARY DESTINATION lib)

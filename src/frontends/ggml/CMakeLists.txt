add_library(npu-ggml OBJECT
  asynchrony.cpp backend.cpp buffer.cpp communicator.cpp device.cpp pinned_buffer.cpp plugin.cpp registry.cpp
  abi/codebooks.cpp abi/library.cpp abi/structs.cpp abi/tables.cpp abi/vocabulary.cpp
  graph/arrangements.cpp graph/fallback.cpp graph/images.cpp graph/lower.cpp graph/node.cpp graph/recurrences.cpp
  graph/refusal.cpp graph/support.cpp)
target_link_libraries(npu-ggml PUBLIC npu-runtime ${CMAKE_DL_LIBS})

add_library(ggml-npu MODULE)
target_link_libraries(ggml-npu PRIVATE npu-ggml npu-core)
# It is never unloaded, since its threads and its exit handler outlive a host's dlclose.
target_link_options(ggml-npu PRIVATE
  LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)

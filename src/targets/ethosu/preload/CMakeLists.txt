add_library(npu-accel MODULE interpose.cpp node.cpp)
target_link_libraries(npu-accel PRIVATE npu-ethosu-stack npu-runtime ${CMAKE_DL_LIBS})
target_link_options(npu-accel PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined LINKER:--gc-sections)
# A precompiled header would bring in libc's declarations of what it defines.
set_source_files_properties(interpose.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
install(TARGETS npu-accel LIBRARY DESTINATION lib)

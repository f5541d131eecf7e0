add_library(npu-sim-tensix-coprocessor STATIC
  coprocessor.cpp instructions.cpp l1.cpp matrix_unit.cpp packer.cpp products.cpp registers.cpp sync_unit.cpp
  unpacker.cpp vector_unit.cpp)
target_include_directories(npu-sim-tensix-coprocessor PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-sim-tensix-coprocessor PUBLIC fmt::fmt)
# Whole models run here in every kind of build. Fusing multiplies and adds is faster, and changes no result.
target_compile_options(npu-sim-tensix-coprocessor PRIVATE
  -O2 -fno-sanitize=thread -ffp-contract=fast -fno-strict-aliasing -Wno-psabi)
# Counters that the compiler pairs up in vectors stall the host's loads.
set_source_files_properties(coprocessor.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
# To check vectors for overflow, the compiler would take them apart lane by lane.
set_source_files_properties(products.cpp vector_unit.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=signed-integer-overflow)

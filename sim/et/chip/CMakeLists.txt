add_library(npu-sim-et-chip OBJECT dram.cpp)
if(NPU_SIMULATES_ET)
  target_sources(npu-sim-et-chip PRIVATE
    chip.cpp code.cpp coherence.cpp engine.cpp fault.cpp floats.cpp integer.cpp memory.cpp system.cpp transfers.cpp
    tensor/claims.cpp tensor/products.cpp tensor/registers.cpp tensor/transfers.cpp
    timing/hierarchy.cpp timing/timing.cpp
    translator/forms.cpp translator/translator.cpp)
endif()
target_include_directories(npu-sim-et-chip PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(npu-sim-et-chip PUBLIC fmt::fmt)
# Whole models run here in every kind of build. The board reads memory during a launch, as a DMA engine does. The
# guest's separate multiplies and adds must stay separate.
target_compile_options(npu-sim-et-chip PRIVATE -O2 -fno-sanitize=thread -ffp-contract=off -Wno-psabi)

// Stands in for the vendor's libttsim.so. It is a Blackhole that meets its first access as the real one meets a
// violation: it prints a line and ends the process.
#include <unistd.h>

#include <cstdint>
#include <cstdio>

namespace {

[[noreturn]] void give_up() {
    std::puts("[0] ERROR: UndefinedBehavior: a made-up violation");
    _exit(std::fflush(stdout) == 0 ? 1 : 2);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void libttsim_init() {}
void libttsim_set_pci_dma_mem_callbacks(void* /*read*/, void* /*write*/) {}
void libttsim_clock(uint32_t /*cycles*/) {}

uint32_t libttsim_pci_config_rd32(uint32_t /*device*/, uint32_t offset) {
    return offset == 0 ? 0xB1401E52 : 0;
}

void libttsim_pci_mem_rd_bytes(uint64_t /*address*/, void* /*data*/, uint32_t /*size*/) {
    give_up();
}

void libttsim_pci_mem_wr_bytes(uint64_t /*address*/, const void* /*data*/, uint32_t /*size*/) {
    give_up();
}
}
#pragma GCC visibility pop

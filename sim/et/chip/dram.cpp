// The card's memory, as one sparse mapping.
#include <sys/mman.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "sim/et/chip/chip.h"

namespace npu::sim::et {

Dram::Dram() {
    void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "the simulated ET-SoC-1 needs 32 GB of address space");
    }
    data_ = static_cast<std::byte*>(mapping);
}

Dram::~Dram() {
    munmap(data_, size);
}

std::span<std::byte> Dram::bytes(uint64_t address, uint64_t count) {
    if (!contains(address, count)) {
        throw std::out_of_range("the range is outside the simulated card's memory");
    }
    return {data_ + (address - base), count};
}

}  // namespace npu::sim::et

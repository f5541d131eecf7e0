// The card's memory, as one sparse mapping.
#include <stdexcept>

#include "sim/et/chip/chip.h"
#include "sim/et/chip/sparse_array.h"

namespace npu::sim::et {

Dram::Dram() : data_(static_cast<std::byte*>(map_zeros(size, Pages::Huge))) {}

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

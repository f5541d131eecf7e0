// What the loads and stores need of the memory-mapped system registers.
#pragma once

#include "sim/et/chip/state.h"

namespace npu::sim::et {

constexpr bool is_system_register(uint64_t address) {
    return address - system_register::base < system_register::user_bytes && address % 8 == 0;
}

uint64_t read_system_register(Hart& hart, uint64_t address);
const Op* write_system_register(Hart& hart, const Op* op, uint64_t address, uint64_t value);

}  // namespace npu::sim::et

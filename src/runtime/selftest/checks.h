// Checks against known values, of which stages are made. Each throws an Error that names the first wrong value.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "runtime/device.h"

namespace npu::selftest {

/// Bytes that differ from place to place and from seed to seed, so that two addresses of one cell show.
std::vector<std::byte> pattern(size_t size, uint64_t seed);

/// `place` is what was read, from its `offset`th byte on.
void expect_bytes(ConstBytes got, ConstBytes wanted, std::string_view place, uint64_t offset = 0);

/// Writes a buffer, and then a part of it that is not aligned, and reads it all.
void check_round_trip(const std::shared_ptr<Device>& device, uint64_t size);

/// False for a device that only multiplies by weights.
bool can_add(const Target& target);
void check_addition(const std::shared_ptr<Device>& device, uint32_t width, uint32_t rows);

struct Product {
    Type type;       // of the weights: F16 or Q8_0
    uint32_t depth;  // a multiple of 32, up to 512
    uint32_t rows;   // of the weights
    uint32_t columns;
    int32_t largest_weight = 4;  // and no larger
};

void check_product(const std::shared_ptr<Device>& device, const Product& product);

}  // namespace npu::selftest

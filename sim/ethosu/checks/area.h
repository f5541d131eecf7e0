// Strided sets of bytes, and whether two of them meet.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/ethosu/context.h"
#include "sim/ethosu/feature_map.h"

namespace npu::sim::ethosu {

/// SHRAM's addresses, which are put far from any that the bus can have.
inline constexpr int64_t kShramAddress = int64_t{1} << 60;

struct Repeat {
    int64_t count = 1;
    int64_t stride = 0;
};

/// A run of bytes, repeated along up to three axes. Addresses are physical, since two regions may be one memory.
struct Area {
    int64_t address = 0;
    int64_t bytes = 0;
    std::array<Repeat, 3> repeats{};
};

using Areas = std::vector<Area>;

/// The elements of a feature map from `first` up to but without `end`.
struct Box {
    Shape first{0, 0, 0};
    Shape end;
};

/// Adds the part of the box that lies inside the map.
void add_areas(Areas& areas, const FeatureMap& map, const Box& box, const Context& context);

/// Exact: interleaved areas do not meet. The search counts as work wherever their bounds alone cannot tell.
[[nodiscard]] bool meet(const Areas& some, const Areas& others, Context& context);

}  // namespace npu::sim::ethosu

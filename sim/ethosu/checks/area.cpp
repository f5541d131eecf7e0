// Cuts feature maps into areas, and intersects areas by halving them.
#include "sim/ethosu/checks/area.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace npu::sim::ethosu {
namespace {

int64_t reach(const Repeat& repeat) {
    return (repeat.count - 1) * repeat.stride;
}

struct Bounds {
    int64_t first;
    int64_t end;
};

Bounds bounds_of(const Area& area) {
    Bounds bounds{area.address, area.address + area.bytes};
    for (const Repeat& repeat : area.repeats) {
        (repeat.stride < 0 ? bounds.first : bounds.end) += reach(repeat);
    }
    return bounds;
}

bool may_meet(const Area& one, const Area& other) {
    const Bounds a = bounds_of(one);
    const Bounds b = bounds_of(other);
    return a.first < b.end && b.first < a.end;
}

Repeat& longest_repeat(Area& area) {
    return *std::ranges::max_element(area.repeats, {}, [](const Repeat& repeat) { return std::abs(reach(repeat)); });
}

bool meet(const Area& one, const Area& other, Context& context) {
    if (!may_meet(one, other)) {
        return false;
    }
    std::vector<std::pair<Area, Area>> pending{{one, other}};
    while (!pending.empty()) {
        Area larger = pending.back().first;
        Area smaller = pending.back().second;
        pending.pop_back();
        if (!may_meet(larger, smaller)) {
            continue;
        }
        if (std::abs(reach(longest_repeat(larger))) < std::abs(reach(longest_repeat(smaller)))) {
            std::swap(larger, smaller);
        }
        Repeat& repeat = longest_repeat(larger);
        if (reach(repeat) == 0) {
            return true;  // both are single runs
        }
        context.poll();
        context.spend({1});
        const int64_t whole = repeat.count;
        repeat.count = whole / 2;
        pending.emplace_back(larger, smaller);
        larger.address += repeat.count * repeat.stride;
        repeat.count = whole - repeat.count;
        pending.emplace_back(larger, smaller);
    }
    return false;
}

/// For a box inside one tile.
void add_tile(Areas& areas, const FeatureMap& map, const Box& box, const Context& context) {
    const Shape& first = box.first;
    if (first.height >= box.end.height || first.width >= box.end.width) {
        return;
    }
    const Repeat rows{box.end.height - first.height, map.stride_y};
    const Repeat columns{box.end.width - first.width, map.stride_x};
    // In NHCWB16 there may be part of a brick, whole bricks, and part of a brick.
    for (uint32_t channel = first.depth; channel < box.end.depth;) {
        uint32_t run = box.end.depth - channel;
        uint32_t bricks = 1;
        if (map.layout == Layout::Nhcwb16) {
            bricks = channel % kBrickDepth == 0 ? std::max(run / kBrickDepth, 1U) : 1;
            run = std::min(run, kBrickDepth - channel % kBrickDepth);
        }
        const uint64_t address = context.address(map.region, map.offset(first.height, first.width, channel));
        areas.push_back(
            {static_cast<int64_t>(address), int64_t{run} * map.type.bytes, {rows, columns, {bricks, map.stride_c}}});
        channel += run * bricks;
    }
}

}  // namespace

void add_areas(Areas& areas, const FeatureMap& map, const Box& box, const Context& context) {
    const Shape end{std::min(box.end.height, map.shape.height), std::min(box.end.width, map.shape.width),
                    std::min(box.end.depth, map.shape.depth)};
    const auto add = [&](uint32_t top, uint32_t bottom, uint32_t left, uint32_t right) {
        add_tile(areas, map,
                 {{std::max(top, box.first.height), std::max(left, box.first.width), box.first.depth},
                  {std::min(bottom, end.height), std::min(right, end.width), end.depth}},
                 context);
    };
    add(0, map.height0, 0, map.width0);
    add(0, map.height1, map.width0, end.width);
    add(map.height0, end.height, 0, map.width0);
    add(map.height1, end.height, map.width0, end.width);
}

bool meet(const Areas& some, const Areas& others, Context& context) {
    for (const Area& one : some) {
        if (std::ranges::any_of(others, [&](const Area& other) { return meet(one, other, context); })) {
            return true;
        }
    }
    return false;
}

}  // namespace npu::sim::ethosu

// Ranges of bytes, and whether they overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "program/view.h"

namespace npu {

struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;

    [[nodiscard]] uint64_t size() const { return end - begin; }
    [[nodiscard]] bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
    [[nodiscard]] bool contains(const Range& other) const { return begin <= other.begin && other.end <= end; }
};

/// A range in one of a program's buffers.
struct Extent : Range {
    uint32_t buffer = 0;

    [[nodiscard]] bool overlaps(const Extent& other) const { return buffer == other.buffer && Range::overlaps(other); }
};

/// Sorts the items by place, and calls `visit(group, extent)` for each run of them that overlaps join, with the extent
/// that holds them all. `place` gives an item's extent.
template <class Item, class Place, class Visit>
void for_each_overlapping_group(std::vector<Item>& items, Place place, Visit visit) {
    const auto place_of = [&](const Item& item) -> Extent { return std::invoke(place, item); };
    std::ranges::sort(items, {},
                      [&](const Item& item) { return std::pair(place_of(item).buffer, place_of(item).begin); });
    for (auto first = items.begin(); first != items.end();) {
        Extent whole = place_of(*first);
        auto last = first + 1;
        for (; last != items.end() && place_of(*last).overlaps(whole); ++last) {
            whole.end = std::max(whole.end, place_of(*last).end);
        }
        visit(std::span<const Item>(first, last), whole);
        first = last;
    }
}

/// From a valid, plain view's first byte to its last.
inline Extent extent_of(const View& view) {
    uint64_t end = view.offset + traits(view.type).bytes + (blocks_in(view.type, view.shape[0]) - 1) * view.stride[0];
    for (uint32_t d = 1; d < kDimensions; ++d) {
        end += (view.shape[d] - 1) * view.stride[d];
    }
    return {{view.offset, end}, view.buffer};
}

/// Whether the blocks lie in order, with no gaps.
bool is_dense(const View& view);

inline bool has_dense_rows(const View& view) {
    return view.stride[0] == traits(view.type).bytes || view.shape[0] == traits(view.type).elements;
}

/// Sets the strides that make a view dense.
void make_dense(View& view);

class RangeSet {
public:
    RangeSet() = default;
    explicit RangeSet(std::vector<Range> ranges);

    [[nodiscard]] bool overlaps(const Range& range) const;
    [[nodiscard]] bool overlaps(const RangeSet& other) const;

private:
    std::vector<Range> ranges_;  // in order, and apart
};

/// What a job does to one buffer.
struct Access {
    RangeSet reads = {};
    RangeSet writes = {};

    [[nodiscard]] bool conflicts_with(const Access& other) const {
        return writes.overlaps(other.writes) || writes.overlaps(other.reads) || reads.overlaps(other.writes);
    }
};

}  // namespace npu

// Sets of ranges, and dense views.
#include "runtime/memory/range.h"

#include <algorithm>

namespace npu {

bool is_dense(const View& view) {
    View dense = view;
    make_dense(dense);
    for (uint32_t d = 0; d < kDimensions; ++d) {
        if (view.shape[d] > 1 && view.stride[d] != dense.stride[d]) {
            return false;
        }
    }
    return true;
}

void make_dense(View& view) {
    view.stride[0] = traits(view.type).bytes;
    view.stride[1] = view.stride[0] * blocks_in(view.type, view.shape[0]);
    view.stride[2] = view.stride[1] * view.shape[1];
    view.stride[3] = view.stride[2] * view.shape[2];
}

RangeSet::RangeSet(std::vector<Range> ranges) {
    std::ranges::sort(ranges, {}, &Range::begin);
    for (const Range& range : ranges) {
        if (!ranges_.empty() && range.begin <= ranges_.back().end) {
            ranges_.back().end = std::max(ranges_.back().end, range.end);
        } else if (range.size() != 0) {
            ranges_.push_back(range);
        }
    }
}

bool RangeSet::overlaps(const Range& range) const {
    const auto next = std::ranges::upper_bound(ranges_, range.begin, {}, &Range::end);
    return next != ranges_.end() && next->overlaps(range);
}

bool RangeSet::overlaps(const RangeSet& other) const {
    const bool is_smaller = ranges_.size() < other.ranges_.size();
    const RangeSet& larger = is_smaller ? other : *this;
    return std::ranges::any_of(is_smaller ? ranges_ : other.ranges_,
                               [&](const Range& range) { return larger.overlaps(range); });
}

}  // namespace npu

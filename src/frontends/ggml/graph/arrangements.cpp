// Lowers the ops that put elements in new places.
#include <limits>

#include "frontends/ggml/graph/lowering.h"

namespace npu::ggml {
namespace {

/// A view is never empty, so an op of two sources that has an empty one copies the other.
bool copies_if_empty(Lowering& in, uint32_t source) {
    const Tensor* const tensor = in.node().source[source];
    if (tensor == nullptr || !is_empty(*tensor)) {
        return false;
    }
    in.take(source);
    in.start(Op::Copy, 0);
    in.pass(1 - source, 0);
    return true;
}

}  // namespace

void lower_concatenate(Lowering& in) {
    const uint32_t dimension = in.count(0);
    if (!copies_if_empty(in, 0) && !copies_if_empty(in, 1)) {
        in.start(Op::Concatenate, 2).dimension = dimension;
    }
}

void lower_repeat(Lowering& in) {
    in.start(Op::Pad, 1).pad = {{}, 1};
}

void lower_pad(Lowering& in) {
    PadParameters pad = {{}, in.flag(8) ? 1U : 0U};
    for (uint32_t d = 0; d < kDimensions; ++d) {
        pad.before[d] = in.count(2 * d);
        in.integer(2 * d + 1);  // the padding behind, which the node's shape tells too
    }
    const Tensor* const input = in.node().source[0];
    if (input != nullptr && is_empty(*input) && pad.repeats == 0) {
        in.take(0);
        in.start(Op::Fill, 0).value = 0;
    } else {
        in.start(Op::Pad, 1).pad = pad;
    }
}

/// The source repeats without end, and starts at the shift.
void lower_roll(Lowering& in) {
    PadParameters& pad = in.start(Op::Pad, 0).pad;
    const View& input = in.need(0, 0);
    pad.repeats = 1;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        const int64_t extent = input.shape[d];
        pad.before[d] = static_cast<uint32_t>((in.integer(d) % extent + extent) % extent);
    }
}

/// The diagonal of a matrix whose every row is the source.
void lower_diagonal(Lowering& in) {
    in.start(Op::Band, 0).band = {0, 0};
    View& rows = in.need(0, 0);
    in.require(rows.shape[1] == 1, "the diagonal is not one row");
    rows.shape[1] = rows.shape[0];
    rows.stride[1] = 0;
}

void lower_triangle(Lowering& in) {
    constexpr int32_t kFar = std::numeric_limits<int32_t>::max();
    // In ggml's order: the upper one with the diagonal and without, and then the lower one likewise.
    constexpr std::array<BandParameters, 4> kTriangles = {{{0, kFar}, {1, kFar}, {-kFar, 0}, {-kFar, -1}}};
    const uint32_t which = in.count(0);
    in.require_of(0, which < kTriangles.size(), "the plugin does not know this kind of triangle");
    in.start(Op::Band, 1).band = kTriangles[which % kTriangles.size()];
}

void lower_set(Lowering& in) {
    View& whole = in.destination();
    const uint32_t size = traits(whole.type).bytes;
    const auto elements = [&](uint32_t parameter) {
        in.require_of(parameter, in.count(parameter) % size == 0, "that is no whole number of elements");
        return in.count(parameter) / size;
    };
    const OverlayParameters place = {elements(3), {elements(0), elements(1), elements(2)}};
    const bool is_in_place = in.flag(4);
    if (copies_if_empty(in, 1)) {
        return;
    }
    if (check_view(whole) != nullptr || is_quantised(whole.type) || !is_dense(whole)) {
        in.require(false, "the result is quantised, or not contiguous");
        return;
    }
    if (!is_in_place) {
        in.start(Op::Overlay, 0).overlay = place;
        in.flatten(whole);
        in.flatten(in.need(0, 0));
        in.pass(1, 1);
        return;
    }
    // The node is a view of the base, so only the patch moves.
    in.take(0);
    in.start(Op::Copy, 0);
    const View& patch = in.need(1, 0);
    View part = whole;
    std::ranges::copy(patch.shape, part.shape);
    part.offset = uint64_t{place.offset} * size;
    part.stride[0] = size;
    for (uint32_t d = 1; d < kDimensions; ++d) {
        part.stride[d] = uint64_t{place.stride[d - 1]} * size;
    }
    in.require(patch.type == part.type && extent_of(part).end <= extent_of(whole).end,
               "the patch has another type than the result, or lies outside it");
    in.destination() = part;
}

}  // namespace npu::ggml

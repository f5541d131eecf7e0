// Gives an image another size. Each filter is separable: a pixel's weight is that of its column times that of its row.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// The pixels along one axis that a result is made of. Those beyond an edge stand for the pixel at that edge.
struct Footprint {
    int32_t begin, end;
    float centre;  // where the result lies among them
    float gain;    // makes their weights add up to 1
};
static_assert(kChunk * (sizeof(Footprint) + sizeof(float)) <= kScratchFloats * sizeof(float));

/// Saturates far enough from the limits of the type for a footprint to be added.
int32_t round_down(float x) {
    const float bounded = lesser(greater(x, -0x1p30F), 0x1p30F);
    const auto whole = static_cast<int32_t>(bounded);
    return static_cast<float>(whole) > bounded ? whole - 1 : whole;
}

/// Keys' cubic convolution, with the slope at a distance of 1 that PyTorch and ggml choose.
NPU_INLINE float cubic(float distance) {
    constexpr float kSlope = -0.75F;
    return distance <= 1 ? 1 + distance * distance * ((kSlope + 2) * distance - (kSlope + 3))
                         : kSlope * (distance - 1) * (distance - 2) * (distance - 2);
}

class Axis {
public:
    Axis(const Invocation& call, uint32_t dimension)
        : filter_(dimension < 2 ? call.parameters().resample.filter : Filter::Nearest),
          last_(static_cast<int32_t>(call.source[0].shape[dimension] - 1)),
          scale_(call.parameters().resample.scale[dimension]),
          offset_(call.parameters().resample.offset),
          slope_(filter_ == Filter::Antialiased ? lesser(scale_, 1.0F) : 1) {}

    [[nodiscard]] NPU_INLINE uint32_t inside(int32_t pixel) const {
        return static_cast<uint32_t>(lesser(greater(pixel, 0), last_));
    }

    [[nodiscard]] NPU_INLINE float weight(const Footprint& footprint, int32_t pixel) const {
        if (filter_ == Filter::Nearest) {
            return 1;
        }
        const float distance = magnitude(static_cast<float>(pixel) - footprint.centre);
        return filter_ == Filter::Cubic ? cubic(distance) : greater(1 - distance * slope_, 0.0F) * footprint.gain;
    }

    [[nodiscard]] Footprint footprint(uint32_t index) const {
        if (filter_ == Filter::Nearest) {
            const int32_t pixel = round_down(divide(static_cast<float>(index), scale_));
            return {pixel, pixel + 1, 0, 1};
        }
        const float place = divide(static_cast<float>(index) + offset_, scale_);
        const float centre = place - offset_;
        if (filter_ != Filter::Antialiased) {
            const int32_t radius = filter_ == Filter::Cubic ? 2 : 1;
            const int32_t next = round_down(centre) + 1;
            return {next - radius, next + radius, centre, 1};
        }
        const float radius = divide(1.0F, slope_);
        Footprint result = {greater(round_down(place - radius + offset_), 0),
                            lesser(round_down(place + radius + offset_), last_ + 1), centre, 1};
        float total = 0;
        for (int32_t pixel = result.begin; pixel < result.end; ++pixel) {
            total += weight(result, pixel);
        }
        result.gain = total > 0 ? divide(1.0F, total) : 0;
        return result;
    }

    [[nodiscard]] uint32_t nearest(uint32_t index) const { return inside(footprint(index).begin); }

private:
    Filter filter_;
    int32_t last_;
    float scale_;
    float offset_;
    float slope_;  // of the triangle, a pixel
};

}  // namespace

void resample(Team& team, const Invocation& call) {
    const Tensor& image = call.source[0];
    const Axis axes[kDimensions] = {{call, 0}, {call, 1}, {call, 2}, {call, 3}};
    float* const sums = team.scratch;
    auto* const columns = reinterpret_cast<Footprint*>(sums + kChunk);
    uint32_t tabled = kAbsent;  // the first result of `columns`, which serve row after row
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        for (uint32_t i = 0; i < count && tabled != first; ++i) {
            columns[i] = axes[0].footprint(first + i);
        }
        tabled = first;
        fill_floats(sums, count, 0);
        const Footprint rows = axes[1].footprint(at.i1);
        RowIndex from = {0, axes[2].nearest(at.i2), axes[3].nearest(at.i3)};
        for (int32_t y = rows.begin; y < rows.end; ++y) {
            from.i1 = axes[1].inside(y);
            const Row row = image.row(from);
            const float row_weight = axes[1].weight(rows, y);
            for (uint32_t i = 0; i < count; ++i) {
                float sum = 0;
                for (int32_t x = columns[i].begin; x < columns[i].end; ++x) {
                    sum += axes[0].weight(columns[i], x) * load<float>(row.data + axes[0].inside(x) * row.step);
                }
                sums[i] += row_weight * sum;
            }
        }
        encode(sums, call.destination.row(at), first, count);
    });
}

}  // namespace npu::kernels::inline NPU_ISA

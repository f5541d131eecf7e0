// Gathers the patches of a convolution straight into a chunk, so that they never lie in memory as a matrix.
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

/// A walk through the elements of one pixel's patch.
class Patch {
public:
    Patch(const Patches& patches, uint32_t pixel, uint32_t element)
        : patches_(patches),
          left_(int64_t{pixel % patches.width} * patches.window.stride[0] - patches.window.padding[0]),
          top_(int64_t{pixel / patches.width} * patches.window.stride[1] - patches.window.padding[1]),
          across_(element % patches.kernel[0]),
          down_(element / patches.kernel[0] % patches.kernel[1]),
          channel_(element / patches.kernel[0] / patches.kernel[1]) {}

    /// Returns false for an element of the padding.
    NPU_INLINE bool next(uint32_t& offset) {
        const auto x = static_cast<uint64_t>(left_ + int64_t{across_} * patches_.window.dilation[0]);
        const auto y = static_cast<uint64_t>(top_ + int64_t{down_} * patches_.window.dilation[1]);
        offset = x * patches_.stride[0] + y * patches_.stride[1] + uint64_t{channel_} * patches_.stride[2];
        if (++across_ == patches_.kernel[0]) {
            across_ = 0;
            if (++down_ == patches_.kernel[1]) {
                down_ = 0;
                ++channel_;
            }
        }
        return x < patches_.image[0] && y < patches_.image[1];
    }

private:
    const Patches& patches_;
    int64_t left_, top_;
    uint32_t across_, down_, channel_;
};

}  // namespace

void gather_patches(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk) {
    constexpr auto values = v<0>;
    constexpr auto places = v<1>;
    alignas(kVector) uint32_t offsets[8] = {};
    const uint32_t begin = first * kTileDepth;
    for (uint32_t row = 0; row < lesser(kPanelRows, plan.rows - unit.first_row); ++row) {
        Patch patch(plan.patches, unit.first_row + row, begin);
        for (uint32_t done = 0; done < tiles * kTileDepth; done += 8) {
            uint32_t inside = 0;
            for (uint32_t i = 0; i < 8 && begin + done + i < plan.depth; ++i) {
                inside |= static_cast<uint32_t>(patch.next(offsets[i])) << i;
            }
            load_cached(places, address_of(offsets));
            clear(values);
            enable_lanes(inside);
            gather<Scope::Chip, 4>(values, unit.weights, places);
            enable_all_lanes();
            store<Scope::Shire>(values, chunk + uint64_t{done / kLineFloats * kMostLines + row} * kLineBytes +
                                            done % kLineFloats * sizeof(float));
        }
    }
}

}  // namespace npu::et

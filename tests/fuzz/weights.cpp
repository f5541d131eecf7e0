// Fuzzes the weight codec. The input is a stream to decode, and whatever it holds must survive being encoded again.
// Its first bytes also choose a shape, so that the reordering is tried on a stream of the right length.
#include <algorithm>
#include <cstdlib>

#include "sim/ethosu/weights/order.h"
#include "targets/ethosu/weights/encoder.h"

namespace {

using namespace npu::sim::ethosu;
using npu::ethosu::encode_weights;

constexpr uint64_t kMostWeights = 1 << 16;
constexpr size_t kShapeBytes = 6;

void decode_and_encode(std::span<const std::byte> stream) {
    std::vector<int16_t> weights;
    try {
        weights = decode_weights(stream, kMostWeights);
    } catch (const WeightError&) {
        return;
    }
    if (weights.size() > kMostWeights || decode_weights(encode_weights(weights), kMostWeights) != weights) {
        std::abort();
    }
}

/// A stream of zeros must fill every place of the dense array.
void reorder(const uint8_t* choice) {
    const WeightShape shape{.traversal = static_cast<Traversal>(choice[0] % 3),
                            .ofm_depth = choice[1] + 1U,
                            .ifm_depth = choice[2] + 1U,
                            .kernel_height = choice[3] % 16U + 1,
                            .kernel_width = choice[3] / 16U + 1,
                            .dilation_y = choice[4] % 2U + 1,
                            .dilation_x = choice[4] / 2U % 2 + 1,
                            .ofm_block_depth = choice[5] + 2U,
                            .ifm_bits = (choice[4] & 4) == 0 ? 8U : 16U,
                            .cores = choice[4] / 8U % 2 + 1};
    if (shape.stream_count(0) > kMostWeights / 8) {
        return;
    }
    std::vector<int16_t> dense(shape.dense_count(), 1);
    for (uint32_t core = 0; core < shape.cores; ++core) {
        read_weights(shape, core, encode_weights(std::vector<int16_t>(shape.stream_count(core))), dense);
    }
    if (std::ranges::max(dense) != 0) {
        std::abort();
    }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    decode_and_encode(std::as_bytes(std::span(data, size)));
    if (size >= kShapeBytes) {
        reorder(data);
    }
    return 0;
}

// How fast a matrix of Gaussian int8 weights is encoded for a U65 and read back by the model, and how large it is.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "sim/ethosu/weights/order.h"
#include "targets/ethosu/weights/layout.h"

namespace {

constexpr npu::sim::ethosu::WeightShape kShape{
    .ofm_depth = 1536, .ifm_depth = 576, .ofm_block_depth = 32, .ifm_bits = 16};

std::vector<int8_t> gaussian_matrix() {
    std::mt19937 random(1);
    std::normal_distribution<float> normal(0, 36);  // as of a row whose largest weight is about 127
    std::vector<int8_t> matrix(kShape.dense_count());
    std::ranges::generate(matrix,
                          [&] { return static_cast<int8_t>(std::clamp(std::lround(normal(random)), -127L, 127L)); });
    return matrix;
}

std::vector<std::byte> stream_of(std::span<const int8_t> matrix) {
    return std::move(npu::ethosu::encode_matrix(matrix, kShape.ifm_depth, kShape.ofm_block_depth, 1).front());
}

void encode(benchmark::State& state) {
    const std::vector<int8_t> matrix = gaussian_matrix();
    while (state.KeepRunning()) {
        benchmark::DoNotOptimize(stream_of(matrix));
    }
    state.SetItemsProcessed(state.iterations() * std::ssize(matrix));
    state.counters["bits"] = static_cast<double>(stream_of(matrix).size() * 8) / static_cast<double>(matrix.size());
}

void decode(benchmark::State& state) {
    const std::vector<std::byte> stream = stream_of(gaussian_matrix());
    std::vector<int16_t> dense(kShape.dense_count());
    while (state.KeepRunning()) {
        read_weights(kShape, 0, stream, dense);
    }
    state.SetItemsProcessed(state.iterations() * std::ssize(dense));
}

BENCHMARK(encode);
BENCHMARK(decode);

}  // namespace

BENCHMARK_MAIN();

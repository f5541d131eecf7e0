// Launches one of upstream's matmul kernels as its host code does, and compares the result with plain loops.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bench/et/upstream/card.h"

namespace npu::bench::upstream {

namespace {

constexpr uint64_t compared_results = 4096;

Image image_of(const Matmul& matmul, Engine engine) {
    const bool vector = engine == Engine::Vector;
    const bool float_weight = matmul.weight <= Type::F16;
    const bool input_fits = float_weight && !vector ? matmul.input == matmul.weight
                                                    : matmul.input <= (float_weight ? Type::F16 : Type::F32);
    if (!input_fits || (matmul.weight == Type::Q8_0 && !vector) || matmul.k % block != 0) {
        throw std::invalid_argument("upstream has no kernel for these types, or K is no multiple of 32");
    }
    switch (matmul.weight) {
    case Type::F32: return vector ? f32_image() : f32_matrix_engine_image();
    case Type::F16: return vector ? f16_image() : f16_matrix_engine_image();
    case Type::Q4_0: return vector ? q4_0_image() : q4_0_matrix_engine_image();
    default: return q8_0_image();
    }
}

double largest_error(const Matrix& weight, const Matrix& input, const Matrix& result) {
    const uint64_t count = result.rows * result.columns;
    const uint64_t step = count / compared_results | 1;
    double largest = 0;
    for (uint64_t i = 0; i < count; ++i) {
        const double value = result.at(i / result.columns, i % result.columns);
        if (!std::isfinite(value)) {
            return INFINITY;
        }
        if (i % step == 0) {
            double sum = 0;
            double magnitude = 0;
            for (uint64_t k = 0; k < weight.columns; ++k) {
                const double term = weight.at(i % result.columns, k) * input.at(i / result.columns, k);
                sum += term;
                magnitude += std::abs(term);
            }
            largest = std::max(largest, std::abs(value - sum) / magnitude);
        }
    }
    return largest;
}

}  // namespace

Engine engine_for(const Matmul& matmul) {
    constexpr uint64_t tile = 16;
    constexpr uint64_t least_q4_0_columns = 53;
    const bool suits = matmul.weight == Type::Q4_0 ? matmul.n >= least_q4_0_columns
                                                   : matmul.weight <= Type::F16 && matmul.input == matmul.weight;
    return suits && matmul.m % tile == 0 ? Engine::Matrix : Engine::Vector;
}

const char* name_of(Type type) {
    constexpr const char* names[] = {"F32", "F16", "Q8_0", "Q4_0"};
    return names[static_cast<size_t>(type)];
}

uint64_t row_bytes(Type type, uint64_t k) {
    constexpr uint64_t block_bytes[] = {128, 64, 34, 18};
    return k * block_bytes[static_cast<size_t>(type)] / block;
}

bool Outcome::is_right(uint64_t k) const {
    return launch.kind == sim::et::LaunchResult::Kind::Done && error <= 0x1p-24 * std::sqrt(static_cast<double>(k));
}

Outcome run(const Matmul& matmul, Engine engine, const sim::et::ChipOptions& options) {
    const Image image = image_of(matmul, engine);
    Card card;
    const Matrix weight = card.matrix(matmul.weight, matmul.k, matmul.m, Start::InDram);
    const Matrix input = card.matrix(matmul.input, matmul.k, matmul.n, Start::InL3);
    const Matrix result = card.matrix(Type::F32, matmul.m, matmul.n, Start::InL3);
    std::ranges::fill(result.bytes, std::byte{0xff});

    // The fourth tensor is the Q8_0 kernel's bias, which is absent.
    const ggml_tensor tensors[] = {weight.tensor(), input.tensor(), result.tensor(), {}};
    Outcome outcome;
    outcome.launch = card.launch(image, card.upload(std::as_bytes(std::span(tensors))), options);
    outcome.error = largest_error(weight, input, result);
    return outcome;
}

}  // namespace npu::bench::upstream

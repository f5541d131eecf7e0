// A simulated card with seeded operands on it, and launches as upstream's runtime makes them.
#pragma once

#include <ggml.h>

#include <array>
#include <random>
#include <vector>

#include "bench/et/upstream/upstream.h"

namespace npu::bench::upstream {

using Image = std::span<const unsigned char>;

// CMake generates these from the compiled kernels.
Image f32_image();
Image f32_matrix_engine_image();
Image f16_image();
Image f16_matrix_engine_image();
Image q8_0_image();
Image q4_0_image();
Image q4_0_matrix_engine_image();
Image uberkernel_image();

constexpr uint64_t block = 32;

/// Weights come from DRAM. What the op before has just used is still in the L3.
enum class Start : uint8_t { InDram, InL3 };

struct Matrix {
    [[nodiscard]] double at(uint64_t row, uint64_t column) const;
    [[nodiscard]] ggml_tensor tensor() const { return view({columns, rows, 1}); }
    /// The first elements, in another contiguous shape.
    [[nodiscard]] ggml_tensor view(const std::array<uint64_t, 3>& shape) const;

    uint64_t address;
    Type type;
    uint64_t columns, rows;
    std::span<std::byte> bytes;
};

ggml_tensor tensor_at(uint64_t address, ggml_type type, uint64_t unit_bytes, uint64_t row_bytes,
                      const std::array<uint64_t, 3>& shape);

class Card {
public:
    Card();

    /// Of random numbers. Each float or scale has a magnitude between 1/8 and 2.
    Matrix matrix(Type type, uint64_t columns, uint64_t rows, Start start);
    /// Gives the address.
    uint64_t upload(std::span<const std::byte> bytes);
    sim::et::LaunchResult launch(Image image, uint64_t arguments, const sim::et::ChipOptions& options);
    /// Of zeros.
    uint64_t allocate(uint64_t bytes, Start start);

private:
    sim::et::Dram dram_;
    std::mt19937_64 random_;
    std::vector<sim::et::Range> warm_;
    uint64_t free_;  // NOLINT(modernize-use-default-member-init): the layout is private to card.cpp
};

}  // namespace npu::bench::upstream

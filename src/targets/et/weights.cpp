// The panel format of each type, and the packing of a row into its lane.
#include "targets/et/weights.h"

#include <algorithm>
#include <cmath>

#include "kernels/formats/block_readers.h"

namespace npu::et {
namespace {

using kernels::bits_as;
using kernels::load;
using kernels::store;

PanelFormat format_of(Type type) {
    switch (type) {
    case Type::F32: return {32, 0, false, true};
    case Type::F16:
    case Type::BF16: return {16, 0, false, true};
    case Type::Q4_0: return {4, 32, false, true, true};
    case Type::Q5_0:
    case Type::Q8_0:
    case Type::IQ4_NL: return {8, 32, false, true, true};
    case Type::Q4_1:
    case Type::Q4_K: return {4, 32, true, true};
    case Type::Q2_K: return {4, 16, true, true};
    case Type::Q3_K: return {4, 16, false, true};
    case Type::Q5_1:
    case Type::Q5_K: return {8, 32, true, true};
    case Type::Q6_K: return {8, 16, false, true};
    default: return {8, 32, false, true};
    }
}

/// The middle of a type's codes. Taking it out keeps the input's rounding from being multiplied by a large mean.
int32_t centre_of(Type type) {
    switch (type) {
    case Type::Q2_K: return 2;
    case Type::Q4_1:
    case Type::Q4_K: return 8;
    case Type::Q5_1:
    case Type::Q5_K: return 16;
    default: return 0;
    }
}

/// Stores a row's factor, and returns its reciprocal. Divided by that power of two, `count` numbers that lie `step`
/// bytes apart reach the top of F16's range, and all that are over 2^-28 of the largest stay exact.
template <class Widen>
float store_factor(const std::byte* row, size_t count, size_t step, std::byte* lane, Widen widen) {
    constexpr int kTopExponent = 15;
    constexpr int kLeastFactor = -100;  // leaves F32 room for a sum times the input's factor
    float peak = 0;
    for (size_t i = 0; i < count; ++i) {
        const float value = std::fabs(widen(load<uint16_t>(row + step * i)));
        peak = value > peak && std::isfinite(value) ? value : peak;
    }
    // BF16's largest numbers are 255 * 2^n, and F16's 2047 * 2^n, so neither overflows at the top exponent.
    const int exponent = peak == 0 ? 0 : std::max(std::ilogb(peak) - kTopExponent, kLeastFactor);
    store(lane, std::ldexp(1.0F, exponent));
    return std::ldexp(1.0F, -exponent);
}

/// An output for kernels/formats/block_readers.h: a place in one row of a panel.
struct Lane {
    PanelFormat format;
    int32_t centre;
    float inverse_factor;
    std::byte* first_word;  // of the first tile
    size_t element = 0;

    Lane operator+(size_t elements) const { return {format, centre, inverse_factor, first_word, element + elements}; }
    Lane& operator+=(size_t elements) { return *this = *this + elements; }

    /// Returns where the codes of the group start.
    [[nodiscard]] std::byte* store_scale(float scale, float base) const {
        const size_t number = element / format.group;
        if (format.has_half_scales) {
            std::byte* const pair = first_word + number / 2 * 2 * format.tile_bytes();
            store(pair + number % 2 * 2, kernels::narrow_half(scale * inverse_factor));
            return pair + (1 + number % 2 * format.code_lines()) * kLineBytes;
        }
        std::byte* const group = first_word + number * format.group_lines() * kLineBytes;
        store(group, scale);
        if (format.has_offsets) {
            store(group + size_t{format.group_lines() - 1} * kLineBytes, base + static_cast<float>(centre) * scale);
        }
        return group + kLineBytes;
    }

    template <class Code>
    [[gnu::always_inline]] void take(uint32_t count, float scale, float base, Code code) const {
        std::byte* word = store_scale(scale, base) + element % format.group * format.bits / 32 * kLineBytes;
        const auto four = [&](uint32_t first) {
            uint32_t bytes = 0;
            for (uint32_t i = 0; i < 4; ++i) {
                bytes |= (static_cast<uint32_t>(code(first + i) - centre) & 0xff) << 8 * i;
            }
            return bytes;
        };
        for (uint32_t first = 0; first < count; first += 32 / format.bits, word += kLineBytes) {
            store(word,
                  format.bits == 8 ? four(first) : (four(first) & 0x0f0f0f0f) | (four(first + 4) & 0x0f0f0f0f) << 4);
        }
    }
};

void pack_floats(const std::byte* row, uint32_t depth, std::byte* lane) {
    store(lane, 1.0F);
    for (size_t i = 0; i < depth; ++i) {
        store(lane + (1 + i) * kLineBytes, load<uint32_t>(row + 4 * i));
    }
}

template <class Widen>
void pack_halves(const std::byte* row, uint32_t depth, std::byte* lane, Widen widen) {
    const float inverse = store_factor(row, depth, 2, lane, widen);
    for (size_t i = 0; i < depth; ++i) {
        store(lane + (1 + i / 2) * kLineBytes + i % 2 * 2,
              kernels::narrow_half(widen(load<uint16_t>(row + 2 * i)) * inverse));
    }
}

constexpr auto widen_half = [](uint16_t half) { return kernels::widen_half(half); };

/// Where there are half scales, a block starts with its own.
void pack_codes(const PackedShape& shape, const std::byte* row, std::byte* lane) {
    const uint32_t blocks = blocks_in(shape.type, shape.depth);
    const size_t step = traits(shape.type).bytes;
    const float inverse = shape.format.has_half_scales ? store_factor(row, blocks, step, lane, widen_half) : 1;
    kernels::block_readers::read(shape.type, reinterpret_cast<const uint8_t*>(row), step, blocks,
                                 Lane{shape.format, centre_of(shape.type), inverse, lane + shape.format.head_bytes()});
}

}  // namespace

PackedShape::PackedShape(const View& weights)
    : type(weights.type),
      depth(weights.shape[0]),
      format(format_of(type)),
      row_bytes(uint64_t{blocks_in(type, depth)} * traits(type).bytes),
      panel_bytes(format.head_bytes() +
                  round_up<uint64_t>(divide_up(depth, kTileDepth) * uint64_t{format.tile_bytes()}, kLineBytes)),
      panels(divide_up(weights.shape[1], kPanelRows)),
      matrix_bytes(panels * panel_bytes),
      bytes(matrix_bytes * weights.shape[2] * weights.shape[3]) {}

void pack_panel(const PackedShape& shape, std::span<const std::byte> rows, std::byte* panel) {
    for (std::byte* lane = panel; !rows.empty(); rows = rows.subspan(shape.row_bytes), lane += sizeof(uint32_t)) {
        if (shape.type == Type::F32) {
            pack_floats(rows.data(), shape.depth, lane);
        } else if (shape.type == Type::F16) {
            pack_halves(rows.data(), shape.depth, lane, widen_half);
        } else if (shape.type == Type::BF16) {
            pack_halves(rows.data(), shape.depth, lane,
                        [](uint16_t half) { return bits_as<float>(uint32_t{half} << 16); });
        } else {
            pack_codes(shape, rows.data(), lane);
        }
    }
}

}  // namespace npu::et

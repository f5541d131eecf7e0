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
    case Type::Q4_0: return {4, 32, false, true};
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

/// An output for kernels/formats/block_readers.h: a place in one row of a panel.
struct Lane {
    PanelFormat format;
    int32_t centre;
    std::byte* first_word;
    size_t element = 0;

    Lane operator+(size_t elements) const { return {format, centre, first_word, element + elements}; }
    Lane& operator+=(size_t elements) { return *this = *this + elements; }

    template <class Code>
    [[gnu::always_inline]] void take(uint32_t count, float scale, float base, Code code) const {
        std::byte* const group = first_word + element / format.group * format.group_lines() * kLine;
        store(group, scale);
        if (format.has_offsets) {
            store(group + size_t{format.group_lines() - 1} * kLine, base + static_cast<float>(centre) * scale);
        }
        std::byte* word = group + (1 + element % format.group * format.bits / 32) * kLine;
        const auto four = [&](uint32_t first) {
            uint32_t bytes = 0;
            for (uint32_t i = 0; i < 4; ++i) {
                bytes |= (static_cast<uint32_t>(code(first + i) - centre) & 0xff) << 8 * i;
            }
            return bytes;
        };
        for (uint32_t first = 0; first < count; first += 32 / format.bits, word += kLine) {
            store(word,
                  format.bits == 8 ? four(first) : (four(first) & 0x0f0f0f0f) | (four(first + 4) & 0x0f0f0f0f) << 4);
        }
    }
};

void pack_floats(const std::byte* row, uint32_t depth, std::byte* lane) {
    store(lane, 1.0F);
    for (size_t i = 0; i < depth; ++i) {
        store(lane + (1 + i) * kLine, load<uint32_t>(row + 4 * i));
    }
}

/// Scaled so, F16 holds exactly every element of either type that is over 2^-28 of the row's largest.
template <class Widen>
void pack_halves(const std::byte* row, uint32_t depth, std::byte* lane, Widen widen) {
    constexpr int kTopExponent = 15;
    constexpr int kLeastFactor = -100;  // leaves F32 room for a sum times the input's factor
    float peak = 0;
    for (size_t i = 0; i < depth; ++i) {
        const float value = std::fabs(widen(load<uint16_t>(row + 2 * i)));
        peak = value > peak && std::isfinite(value) ? value : peak;
    }
    // BF16's largest numbers are 255 * 2^n, and F16's 2047 * 2^n, so neither overflows at the top exponent.
    const int exponent = peak == 0 ? 0 : std::max(std::ilogb(peak) - kTopExponent, kLeastFactor);
    const float inverse = std::ldexp(1.0F, -exponent);
    store(lane, std::ldexp(1.0F, exponent));
    for (size_t i = 0; i < depth; ++i) {
        store(lane + (1 + i / 2) * kLine + i % 2 * 2,
              kernels::narrow_half(widen(load<uint16_t>(row + 2 * i)) * inverse));
    }
}

}  // namespace

PackedShape::PackedShape(const View& weights)
    : type(weights.type),
      depth(weights.shape[0]),
      format(format_of(type)),
      row_bytes(uint64_t{blocks_in(type, depth)} * traits(type).bytes),
      panel_bytes(format.head_bytes() + kernels::divide_up<uint64_t>(depth, kTileDepth) * format.tile_bytes()),
      panels(kernels::divide_up(weights.shape[1], kPanelRows)),
      matrix_bytes(panels * panel_bytes),
      bytes(matrix_bytes * weights.shape[2] * weights.shape[3]) {}

void pack_panel(const PackedShape& shape, std::span<const std::byte> rows, std::byte* panel) {
    for (std::byte* lane = panel; !rows.empty(); rows = rows.subspan(shape.row_bytes), lane += sizeof(uint32_t)) {
        if (shape.type == Type::F32) {
            pack_floats(rows.data(), shape.depth, lane);
        } else if (shape.type == Type::F16) {
            pack_halves(rows.data(), shape.depth, lane, [](uint16_t half) { return kernels::widen_half(half); });
        } else if (shape.type == Type::BF16) {
            pack_halves(rows.data(), shape.depth, lane,
                        [](uint16_t half) { return bits_as<float>(uint32_t{half} << 16); });
        } else {
            kernels::block_readers::read(shape.type, reinterpret_cast<const uint8_t*>(rows.data()),
                                         traits(shape.type).bytes, blocks_in(shape.type, shape.depth),
                                         Lane{shape.format, centre_of(shape.type), lane});
        }
    }
}

}  // namespace npu::et

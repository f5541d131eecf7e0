// Decodes 32 elements a vector. kernels/formats/block_readers.h lists the fields of the blocks.
#include "kernels/formats/block_readers.h"
#include "targets/hexagon/device/hvx/wide.h"
#include "targets/hexagon/device/rows/blocks.h"

namespace npu::hexagon {
namespace {

using Block = const uint8_t*;
using kernels::block_readers::half_at;

NPU_INLINE Int32s bytes_at(Block at) {
    return widen_bytes(load_vector(at));
}

NPU_INLINE Int32s with_sign(Int32s bytes) {
    return (bytes ^ 0x80) - 0x80;
}

/// 32 codes in 16 bytes, of which the low nibbles come first.
NPU_INLINE Int32s nibbles_at(Block at) {
    const Int32s bytes = bytes_at(at);
    return kLaneNumbers < 16 ? bytes & 15 : rotate(bytes, kVectorBytes / 2) >> 4;
}

NPU_INLINE Int32s fifth_bits_at(Block at) {
    return (shift_right(splat_words(kernels::load<int32_t>(at)), kLaneNumbers) & 1) << 4;
}

NPU_INLINE Int32s values_of(const NibbleTable& table, Int32s nibbles) {
    return with_sign(Int32s(look_up(table, Uint8s(nibbles))) & 0xff);
}

constexpr NibbleTable kIq4(kernels::kIq4Values, 0);
constexpr NibbleTable kFp4(kernels::kFp4Values, 0);

/// Codes have at most 14 bits.
NPU_INLINE Wide scaled(Int32s codes, float scale) {
    return Wide::of_integers(codes, Int32s{}).normalised() * Wide::of(scale);
}

NPU_INLINE Int32s floats(Int32s codes, float scale) {
    return scaled(codes, scale).bits();
}

NPU_INLINE Int32s floats(Int32s codes, float scale, float base) {
    return (scaled(codes, scale) + Wide::of(base)).bits();
}

/// Q4_K and Q5_K.
NPU_INLINE Int32s six_bit_group(Block block, uint32_t group, Int32s codes) {
    const auto six_bits = [&](uint32_t which) {
        const int32_t byte = block[4 + 4 * which + group % 4];
        return static_cast<float>(group < 4 ? byte & 63 : (block[8 + group] >> (4 * which) & 15) + 16 * (byte >> 6));
    };
    return floats(codes, half_at(block) * six_bits(0), -half_at(block + 2) * six_bits(1));
}

NPU_INLINE Int32s field_at(Block at, uint32_t shift, uint32_t bits) {
    return bytes_at(at) >> shift & ((1 << bits) - 1);
}

NPU_INLINE Int32s q6_k(Block block, uint32_t group) {
    const Int32s codes = field_at(block + group / 4 * 64 + group % 2 * 32, group / 2 % 2 * 4, 4) +
                         (field_at(block + 128 + group / 4 * 32, group % 4 * 2, 2) << 4) - 32;
    const auto factor = [&](uint32_t half) { return splat_words(static_cast<int8_t>(block[192 + 2 * group + half])); };
    return floats(codes * (kLaneNumbers < 16 ? factor(0) : factor(1)), half_at(block + 208));
}

/// `decode(block, group)` gives 32 elements.
template <Type kType, class Decode>
[[gnu::noinline, gnu::flatten]] bool each_group(Block from, uint32_t blocks, float* out, Decode decode) {
    constexpr uint32_t kGroups = traits(kType).elements / kWordLanes;
#pragma nounroll
    for (uint32_t i = 0; i < blocks * kGroups; ++i) {
        store_vector(out + i * kWordLanes, decode(from + i / kGroups * traits(kType).bytes, i % kGroups));
    }
    return true;
}

}  // namespace

bool decode_blocks(Type type, const uint8_t* from, uint32_t blocks, float* out) {
    switch (type) {
    case Type::Q4_0:
        return each_group<Type::Q4_0>(from, blocks, out,
                                      [](Block at, uint32_t) { return floats(nibbles_at(at + 2) - 8, half_at(at)); });
    case Type::Q4_1:
        return each_group<Type::Q4_1>(from, blocks, out, [](Block at, uint32_t) {
            return floats(nibbles_at(at + 4), half_at(at), half_at(at + 2));
        });
    case Type::Q5_0:
        return each_group<Type::Q5_0>(from, blocks, out, [](Block at, uint32_t) {
            return floats(nibbles_at(at + 6) + fifth_bits_at(at + 2) - 16, half_at(at));
        });
    case Type::Q5_1:
        return each_group<Type::Q5_1>(from, blocks, out, [](Block at, uint32_t) {
            return floats(nibbles_at(at + 8) + fifth_bits_at(at + 4), half_at(at), half_at(at + 2));
        });
    case Type::Q8_0:
        return each_group<Type::Q8_0>(
            from, blocks, out, [](Block at, uint32_t) { return floats(with_sign(bytes_at(at + 2)), half_at(at)); });
    case Type::IQ4_NL:
        return each_group<Type::IQ4_NL>(from, blocks, out, [](Block at, uint32_t) {
            return floats(values_of(kIq4, nibbles_at(at + 2)), half_at(at));
        });
    case Type::MXFP4:
        return each_group<Type::MXFP4>(from, blocks, out, [](Block at, uint32_t) {
            return Wide::of_integers(values_of(kFp4, nibbles_at(at + 1)), splat_words(at[0] - 128)).finite_bits();
        });
    case Type::Q4_K:
        return each_group<Type::Q4_K>(from, blocks, out, [](Block at, uint32_t group) {
            return six_bit_group(at, group, field_at(at + 16 + group / 2 * 32, group % 2 * 4, 4));
        });
    case Type::Q5_K:
        return each_group<Type::Q5_K>(from, blocks, out, [](Block at, uint32_t group) {
            return six_bit_group(
                at, group, field_at(at + 48 + group / 2 * 32, group % 2 * 4, 4) + (field_at(at + 16, group, 1) << 4));
        });
    case Type::Q6_K:
        return each_group<Type::Q6_K>(from, blocks, out, [](Block at, uint32_t group) { return q6_k(at, group); });
    default: return false;
    }
}

}  // namespace npu::hexagon

// Takes their blocks apart, eight codes at a time where a codebook gives them. Each comment lists a block's fields in
// order, with their sizes in bytes.
#include "kernels/formats/host_types.h"

#include "kernels/formats/block_readers.h"
#include "kernels/math/functions.h"
#include "program/codebooks.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using block_readers::Block;
using block_readers::field;
using block_readers::half_at;
using Runs = CodedRun* __restrict;

constexpr uint32_t kZero = 128;
constexpr uint32_t kRunsABlock = kLargestBlock / 32;
constexpr uint64_t kOnes = 0x0101010101010101;

struct ByteMasks {
    uint64_t of_eight[256] = {};  // a byte of ones for each bit that is set
    uint64_t of_seven[128] = {};  // the eighth bit makes their number even

    constexpr ByteMasks() {
        for (uint32_t bits = 0; bits < 256; ++bits) {
            for (uint32_t i = 0; i < 8; ++i) {
                of_eight[bits] |= (uint64_t{0xff} * ((bits >> i) & 1)) << (8 * i);
            }
        }
        for (uint32_t bits = 0; bits < 128; ++bits) {
            of_seven[bits] = of_eight[bits + 128 * static_cast<uint32_t>(__builtin_parity(bits))];
        }
    }
};
constexpr ByteMasks kMasks;

/// Stores the `eighth` eight codes, negated where the mask has ones.
NPU_INLINE void put(CodedRun& run, size_t eighth, uint64_t point, uint64_t mask) {
    store(run.codes + 8 * eighth, (point ^ mask) + (mask & kOnes));
}

NPU_INLINE uint64_t join(uint32_t low, uint32_t high) {
    return low | uint64_t{high} << 32;
}

/// The sub-scales are odd numbers, of which the blocks hold all but the last bit.
NPU_INLINE void put_scales(CodedRun& run, float scale, uint32_t first, uint32_t second) {
    run.scales[0] = scale * static_cast<float>(static_cast<int32_t>(2 * first + 1));
    run.scales[1] = scale * static_cast<float>(static_cast<int32_t>(2 * second + 1));
}

// scale 2, then for each run: indices 4, and a word of four sevens of signs and a sub-scale
NPU_INLINE void iq2_xxs(Block block, Runs runs) {
    for (size_t r = 0; r < kRunsABlock; ++r) {
        const auto word = load<uint32_t>(block + 6 + 8 * r);
        for (size_t i = 0; i < 4; ++i) {
            put(runs[r], i, codebooks.iq2_xxs[block[2 + 8 * r + i]], kMasks.of_seven[(word >> (7 * i)) & 127]);
        }
        put_scales(runs[r], half_at(block) * 0.125F, word >> 28, word >> 28);
    }
}

// scale 2, nine bits of index and seven of signs 64, sub-scales 8
NPU_INLINE void iq2_xs(Block block, Runs runs) {
    for (size_t r = 0; r < kRunsABlock; ++r) {
        for (size_t i = 0; i < 4; ++i) {
            const uint32_t bits = load<uint16_t>(block + 2 + 8 * r + 2 * i);
            put(runs[r], i, codebooks.iq2_xs[bits & 511], kMasks.of_seven[bits >> 9]);
        }
        put_scales(runs[r], half_at(block) * 0.125F, block[66 + r] & 15U, block[66 + r] >> 4U);
    }
}

// scale 2, indices 32, signs 32, the indices' top two bits 8, sub-scales 8
NPU_INLINE void iq2_s(Block block, Runs runs) {
    for (size_t r = 0; r < kRunsABlock; ++r) {
        for (uint32_t i = 0; i < 4; ++i) {
            put(runs[r], i, codebooks.iq2_s[block[2 + 4 * r + i] + 256 * field(block[66 + r], 2 * i, 2)],
                kMasks.of_eight[block[34 + 4 * r + i]]);
        }
        put_scales(runs[r], half_at(block) * 0.125F, block[74 + r] & 15U, block[74 + r] >> 4U);
    }
}

// scale 2, indices 64, then for each run a word as in IQ2_XXS
NPU_INLINE void iq3_xxs(Block block, Runs runs) {
    for (size_t r = 0; r < kRunsABlock; ++r) {
        const auto word = load<uint32_t>(block + 66 + 4 * r);
        const auto point = [&](size_t i) { return codebooks.iq3_xxs[block[2 + 8 * r + i]]; };
        for (size_t i = 0; i < 4; ++i) {
            put(runs[r], i, join(point(2 * i), point(2 * i + 1)), kMasks.of_seven[(word >> (7 * i)) & 127]);
        }
        put_scales(runs[r], half_at(block) * 0.25F, word >> 28, word >> 28);
    }
}

// scale 2, indices 64, their ninth bits 8, signs 32, sub-scales 4
NPU_INLINE void iq3_s(Block block, Runs runs) {
    for (size_t r = 0; r < kRunsABlock; ++r) {
        const auto point = [&](uint32_t i) {
            return codebooks.iq3_s[block[2 + 8 * r + i] + 256 * field(block[66 + r], i, 1)];
        };
        for (uint32_t i = 0; i < 4; ++i) {
            put(runs[r], i, join(point(2 * i), point(2 * i + 1)), kMasks.of_eight[block[74 + 4 * r + i]]);
        }
        const uint32_t sub_scale = (block[106 + r / 2] >> (r % 2 * 4)) & 15U;
        put_scales(runs[r], half_at(block), sub_scale, sub_scale);
    }
}

/// An element of IQ1 is -1, 0 or 1, plus an eighth, or minus one if `is_lowered`.
NPU_INLINE void put_iq1(CodedRun& run, size_t eighth, uint32_t index, uint32_t is_lowered) {
    store(run.codes + 8 * eighth, codebooks.iq1[index] - 2 * kOnes * is_lowered);
}

// scale 2, indices 32, then for each run 16 bits: the indices' top three, a sub-scale of three, and a sign
NPU_INLINE void iq1_s(Block block, Runs runs) {
    for (size_t r = 0; r < kRunsABlock; ++r) {
        const uint32_t bits = load<uint16_t>(block + 34 + 2 * r);
        for (size_t i = 0; i < 4; ++i) {
            put_iq1(runs[r], i, block[2 + 4 * r + i] + 256 * ((bits >> (3 * i)) & 7), bits >> 15);
        }
        put_scales(runs[r], half_at(block) * 0.125F, (bits >> 12) & 7, (bits >> 12) & 7);
    }
}

// indices 32, a nibble of three top bits and a sign for each 16, four times 16 bits: four sub-scales of three, and a
// nibble of the scale
NPU_INLINE void iq1_m(Block block, Runs runs) {
    uint32_t scale = 0;
    for (size_t i = 0; i < 4; ++i) {
        scale |= (uint32_t{block[49 + 2 * i]} >> 4) << (4 * i);
    }
    for (size_t r = 0; r < kRunsABlock; ++r) {
        const uint32_t nibbles = load<uint16_t>(block + 32 + 2 * r);
        for (size_t i = 0; i < 4; ++i) {
            put_iq1(runs[r], i, block[4 * r + i] + 256 * ((nibbles >> (4 * i)) & 7), (nibbles >> (4 * i + 3)) & 1);
        }
        const uint32_t sub_scales = uint32_t{load<uint16_t>(block + 48 + r / 2 * 2)} >> (r % 2 * 6);
        put_scales(runs[r], widen_half(static_cast<uint16_t>(scale)) * 0.125F, sub_scales & 7, (sub_scales >> 3) & 7);
    }
}

/// For a block with one scale, whose element i of run r is `value(r, i)` times that.
template <uint32_t kRuns, class Value>
NPU_INLINE void put_each(Runs runs, float scale, Value value) {
    for (uint32_t r = 0; r < kRuns; ++r) {
        for (uint32_t i = 0; i < 32; ++i) {
            runs[r].codes[i] = static_cast<uint8_t>(value(r, i) + int32_t{kZero});
        }
        runs[r].scales[0] = runs[r].scales[1] = scale;
    }
}

// Bytes that are fractions in base 3: of five digits 32, of five 16, of four 4. Then the scale 2.
NPU_INLINE void tq1_0(Block block, Runs runs) {
    constexpr uint8_t kPowers[] = {1, 3, 9, 27, 81};
    uint8_t shifted[kLargestBlock];
    uint8_t* to = shifted;
    const auto shift = [&](size_t first, size_t bytes, size_t digits) __attribute__((always_inline)) {
#pragma GCC unroll 5
        for (size_t digit = 0; digit < digits; ++digit, to += bytes) {
            for (size_t i = 0; i < bytes; ++i) {
                to[i] = static_cast<uint8_t>(block[first + i] * kPowers[digit]);
            }
        }
    };
    shift(0, 32, 5);
    shift(32, 16, 5);
    shift(48, 4, 4);
    put_each<kRunsABlock>(runs, half_at(block + 52), [&](uint32_t r, uint32_t i) {
        const uint8_t fraction = shifted[size_t{32} * r + i];
        return (fraction > 170 ? 1 : 0) - (fraction <= 85 ? 1 : 0);
    });
}

// two-bit plane 64, scale 2
NPU_INLINE void tq2_0(Block block, Runs runs) {
    put_each<kRunsABlock>(runs, half_at(block + 64),
                          [&](uint32_t r, uint32_t i) { return field(block[r / 4 * 32 + i], r % 4 * 2, 2) - 1; });
}

// scale 2, a bit for each element in order 16
NPU_INLINE void q1_0(Block block, Runs runs) {
    put_each<4>(runs, half_at(block),
                [&](uint32_t r, uint32_t i) { return 2 * field(block[2 + 4 * r + i / 8], i % 8, 1) - 1; });
}

// scale 2, two bits for each element in order 16
NPU_INLINE void q2_0(Block block, Runs runs) {
    put_each<2>(runs, half_at(block),
                [&](uint32_t r, uint32_t i) { return field(block[2 + 8 * r + i / 4], i % 4 * 2, 2) - 1; });
}

// a scale for each 16 elements 4, their nibbles with the low ones first 32
NPU_INLINE void nvfp4(Block block, Runs runs) {
    put_each<2>(runs, 0, [&](uint32_t r, uint32_t i) {
        return kFp4Values[field(block[4 + 16 * r + i / 16 * 8 + i % 8], i / 8 % 2 * 4, 4)];
    });
    for (size_t i = 0; i < 4; ++i) {
        runs[i / 2].scales[i % 2] = nvfp4_scale<float>(uint32_t{block[i]});
    }
}

template <Type kType, void (*Unpack)(Block, Runs)>
[[gnu::noinline]] void each_block(const uint8_t* from, size_t step, uint32_t blocks, Runs runs) {
    for (size_t i = 0; i < blocks; ++i) {
        Unpack(from + i * step, runs + i * (traits(kType).elements / 32));
    }
}

NPU_INLINE float widen_f8(uint32_t byte) {
    const uint32_t bits = (byte & 0x7f) == 0x7f ? 0x7fc00000 : bits_as<uint32_t>(e4m3_magnitude<float>(byte & 0x7f));
    return bits_as<float>(bits | (byte & 0x80) << 24);
}

NPU_INLINE uint32_t narrow_f8(float value) {
    const uint32_t bits = bits_as<uint32_t>(value) & 0x7fffffff;
    const uint32_t sign = (bits_as<uint32_t>(value) >> 24) & 0x80;
    if (bits > 0x7f800000) {
        return 0x7f;
    }
    if (bits_as<float>(bits) < 0x1p-6F) {
        return sign | (bits_as<uint32_t>(bits_as<float>(bits) * 512 + kRounder) & 15);
    }
    return sign | lesser(((bits + 0x7ffff + ((bits >> 20) & 1)) >> 20) - (120U << 3), 0x7eU);
}

}  // namespace

void unpack_runs(Type type, const uint8_t* from, size_t step, uint32_t blocks, CodedRun* runs) {
    switch (type) {
    case Type::IQ1_S: each_block<Type::IQ1_S, iq1_s>(from, step, blocks, runs); break;
    case Type::IQ1_M: each_block<Type::IQ1_M, iq1_m>(from, step, blocks, runs); break;
    case Type::IQ2_XXS: each_block<Type::IQ2_XXS, iq2_xxs>(from, step, blocks, runs); break;
    case Type::IQ2_XS: each_block<Type::IQ2_XS, iq2_xs>(from, step, blocks, runs); break;
    case Type::IQ2_S: each_block<Type::IQ2_S, iq2_s>(from, step, blocks, runs); break;
    case Type::IQ3_XXS: each_block<Type::IQ3_XXS, iq3_xxs>(from, step, blocks, runs); break;
    case Type::IQ3_S: each_block<Type::IQ3_S, iq3_s>(from, step, blocks, runs); break;
    case Type::TQ1_0: each_block<Type::TQ1_0, tq1_0>(from, step, blocks, runs); break;
    case Type::TQ2_0: each_block<Type::TQ2_0, tq2_0>(from, step, blocks, runs); break;
    case Type::Q1_0: each_block<Type::Q1_0, q1_0>(from, step, blocks, runs); break;
    case Type::Q2_0: each_block<Type::Q2_0, q2_0>(from, step, blocks, runs); break;
    case Type::NVFP4: each_block<Type::NVFP4, nvfp4>(from, step, blocks, runs); break;
    default: break;
    }
}

void decode_host_type(Type type, const uint8_t* from, size_t step, uint32_t blocks, float* out) {
    if (type == Type::F8_E4M3) {
        for (size_t i = 0; i < blocks; ++i) {
            out[i] = widen_f8(from[i * step]);
        }
        return;
    }
    for (size_t block = 0; block < blocks; ++block) {
        CodedRun runs[kRunsABlock];
        unpack_runs(type, from + block * step, step, 1, runs);
        for (size_t half = 0; half < traits(type).elements / 16U; ++half, out += 16) {
            const CodedRun& run = runs[half / 2];
            block_readers::emit<16>(out, run.scales[half % 2], 0,
                                    [&](uint32_t i) { return run.codes[half % 2 * 16 + i] - int32_t{kZero}; });
        }
    }
}

void encode_f8(const float* values, uint32_t count, uint8_t* to, size_t step) {
    for (size_t i = 0; i < count; ++i) {
        to[i * step] = static_cast<uint8_t>(narrow_f8(values[i]));
    }
}

}  // namespace npu::kernels::inline NPU_ISA

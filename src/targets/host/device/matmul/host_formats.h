// The formats of the types that only the CPU reads, in the form of formats.h.
#pragma once

#include "kernels/formats/host_types.h"
#include "kernels/formats/lattices.h"
#include "targets/host/device/matmul/formats.h"

namespace npu::kernels::inline NPU_ISA {

template <>
struct Format<Type::TQ1_0> : BasicFormat<Type::TQ1_0, 1> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        using Pairs = uint16_t __attribute__((vector_size(4 * NPU_LANES)));
        const Digits place = digits_of(kSteps * run + step);
        const auto pairs = bits_as<Pairs>(in.word(place.word));
        const Pairs even = ((pairs * place.power) & 0xff) * 3;
        const Pairs odd = (((pairs & 0xff00) * place.power) >> 8) * 3;
        return bits_as<Words>(even >> 8 | (odd & 0xff00));
    }
};

template <>
struct Format<Type::TQ2_0> : BasicFormat<Type::TQ2_0, 1> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) { return in.two_bits(0, run, step); }
};

/// Moves four neighbouring fields of kBits to the bottoms of the four bytes.
template <uint32_t kBits>
NPU_INLINE Words spread_fields(Words fields) {
    fields |= fields << (16 - 2 * kBits);
    return (fields | fields << (8 - kBits)) & (0x01010101U * ((1U << kBits) - 1));
}

template <>
struct Format<Type::Q1_0> : BasicFormat<Type::Q1_0, 1> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return spread_fields<1>(in.field(4 * run + step / 2, step % 2 * 4, 4)) << 1;
    }
};

template <>
struct Format<Type::Q2_0> : BasicFormat<Type::Q2_0, 1> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return spread_fields<2>(in.field(8 * run + step, 0, 8));
    }
};

template <>
struct Format<Type::NVFP4> : BasicFormat<Type::NVFP4, Format<Type::MXFP4>::kZero, false, 2> {
    NPU_INLINE static Words codes(Block in, uint32_t run, uint32_t step) {
        return look_up(Format<Type::MXFP4>::kCodes.codes,
                       in.bytes(1 + 4 * run + step / 4 * 2 + step % 2, step / 2 % 2 * 4, 4));
    }
    NPU_INLINE static Floats scale(Block in, uint32_t run, uint32_t group) {
        return nvfp4_scale<Floats>(in.field(2 * run + group, 0, 8));
    }
};

/// Each row's point is fetched by itself, which is what limits these.
template <Type kType>
    requires(needs_codebook(kType))
struct Format<kType> : BasicFormat<kType, kSignedZero, false, Lattice<kType>::kGroups, kSignedCodes> {
    using Of = Lattice<kType>;
    static constexpr CodeTable kCodes{Of::kLevels, kSignedZero};

    NPU_INLINE static Words codes(Fields<kType> in, uint32_t run, uint32_t step) {
        const Words points = gather(Of::points(), Of::index(in, run, 4 * step / Of::kWidth));
        const Words levels = Of::kWidth == 4 ? points : (points >> (step % 2 * 4)) & 0x07070707U;
        const Words signs = spread_fields<1>((Of::signs(in, run, step / 2) >> (step % 2 * 4)) & 15);
        return look_up(kCodes.codes, levels | signs << 3);
    }
    NPU_INLINE static Floats scale(Fields<kType> in, uint32_t run, uint32_t group) {
        const Floats sub_scale = to_floats(2 * Of::sub_scale(in, run, group) + 1) * Of::kFactor;
        if constexpr (kType == Type::IQ1_M) {
            return widen_halves(__builtin_convertvector(Of::scale_bits(in), Shorts)) * sub_scale;
        } else {
            return in.half(0) * sub_scale;
        }
    }
};

}  // namespace npu::kernels::inline NPU_ISA

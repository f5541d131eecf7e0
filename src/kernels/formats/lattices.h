// Where the IQ types keep their indices, signs and sub-scales. Each comment lists a block's fields after its scale,
// with their sizes in bytes.
//
// `in.field(byte, shift, bits)` gives a word, or a vector of them from several blocks. A run is 32 elements. An element
// is kFactor * scale * (2 * sub-scale + 1) * kLevels[its point's level + 8 * its sign bit].
#pragma once

#include "program/codebooks.h"
#include "program/type.h"

namespace npu::kernels::inline NPU_ISA {

template <Type kType>
struct Lattice;

/// `kOfWidth` elements make a point, and `kOfGroups` sub-scales a run.
template <const Levels& kOfLevels, uint32_t kOfWidth, uint32_t kOfGroups, uint32_t kDivisor>
struct BasicLattice {
    static constexpr const Levels& kLevels = kOfLevels;
    static constexpr uint32_t kWidth = kOfWidth;
    static constexpr uint32_t kGroups = kOfGroups;
    static constexpr float kFactor = 1.0F / kDivisor;
};

/// Adds to seven sign bits the eighth, which makes their number even.
template <class Bits>
NPU_INLINE Bits with_parity(Bits seven) {
    Bits folded = seven ^ seven << 4;
    folded ^= folded << 2;
    return seven | ((folded ^ folded << 1) & 0x80);
}

// for each run: indices 4, and a word of four sevens of signs and a sub-scale
template <>
struct Lattice<Type::IQ2_XXS> : BasicLattice<kIq2Levels, 8, 1, 8> {
    static const uint32_t* points() { return codebooks.iq2_xxs; }
    NPU_INLINE static auto index(auto in, uint32_t run, uint32_t i) { return in.field(8 * run + i, 0, 8); }
    NPU_INLINE static auto signs(auto in, uint32_t run, uint32_t eighth) {
        return with_parity(in.field(8 * run + 4, 7 * eighth, 7));
    }
    NPU_INLINE static auto sub_scale(auto in, uint32_t run, uint32_t /*group*/) { return in.field(8 * run + 4, 28, 4); }
};

// nine bits of index and seven of signs 64, sub-scales 8
template <>
struct Lattice<Type::IQ2_XS> : BasicLattice<kIq2Levels, 8, 2, 8> {
    static const uint32_t* points() { return codebooks.iq2_xs; }
    NPU_INLINE static auto index(auto in, uint32_t run, uint32_t i) { return in.field(8 * run + 2 * i, 0, 9); }
    NPU_INLINE static auto signs(auto in, uint32_t run, uint32_t eighth) {
        return with_parity(in.field(8 * run + 2 * eighth, 9, 7));
    }
    NPU_INLINE static auto sub_scale(auto in, uint32_t run, uint32_t group) { return in.field(64 + run, 4 * group, 4); }
};

// indices 32, signs 32, the indices' top two bits 8, sub-scales 8
template <>
struct Lattice<Type::IQ2_S> : BasicLattice<kIq2Levels, 8, 2, 8> {
    static const uint32_t* points() { return codebooks.iq2_s; }
    NPU_INLINE static auto index(auto in, uint32_t run, uint32_t i) {
        return in.field(4 * run + i, 0, 8) | in.field(64 + run, 2 * i, 2) << 8;
    }
    NPU_INLINE static auto signs(auto in, uint32_t run, uint32_t eighth) {
        return in.field(32 + 4 * run + eighth, 0, 8);
    }
    NPU_INLINE static auto sub_scale(auto in, uint32_t run, uint32_t group) { return in.field(72 + run, 4 * group, 4); }
};

// indices 64, then for each run a word as in IQ2_XXS
template <>
struct Lattice<Type::IQ3_XXS> : BasicLattice<kIq3XxsLevels, 4, 1, 4> {
    static const uint32_t* points() { return codebooks.iq3_xxs; }
    NPU_INLINE static auto index(auto in, uint32_t run, uint32_t i) { return in.field(8 * run + i, 0, 8); }
    NPU_INLINE static auto signs(auto in, uint32_t run, uint32_t eighth) {
        return with_parity(in.field(64 + 4 * run, 7 * eighth, 7));
    }
    NPU_INLINE static auto sub_scale(auto in, uint32_t run, uint32_t /*group*/) {
        return in.field(64 + 4 * run, 28, 4);
    }
};

// indices 64, their ninth bits 8, signs 32, sub-scales 4
template <>
struct Lattice<Type::IQ3_S> : BasicLattice<kIq3SLevels, 4, 1, 1> {
    static const uint32_t* points() { return codebooks.iq3_s; }
    NPU_INLINE static auto index(auto in, uint32_t run, uint32_t i) {
        return in.field(8 * run + i, 0, 8) | in.field(64 + run, i, 1) << 8;
    }
    NPU_INLINE static auto signs(auto in, uint32_t run, uint32_t eighth) {
        return in.field(72 + 4 * run + eighth, 0, 8);
    }
    NPU_INLINE static auto sub_scale(auto in, uint32_t run, uint32_t /*group*/) { return in.field(104, 4 * run, 4); }
};

// indices 32, then for each run 16 bits: the indices' top three, a sub-scale of three, and one sign
template <>
struct Lattice<Type::IQ1_S> : BasicLattice<kIq1Levels, 8, 1, 8> {
    static const uint32_t* points() { return codebooks.iq1; }
    NPU_INLINE static auto index(auto in, uint32_t run, uint32_t i) {
        return in.field(4 * run + i, 0, 8) | in.field(32 + 2 * run, 3 * i, 3) << 8;
    }
    NPU_INLINE static auto signs(auto in, uint32_t run, uint32_t /*eighth*/) {
        return 255 * in.field(32 + 2 * run, 15, 1);
    }
    NPU_INLINE static auto sub_scale(auto in, uint32_t run, uint32_t /*group*/) {
        return in.field(32 + 2 * run, 12, 3);
    }
};

// With no scale in front: indices 32, a nibble of three top bits and a sign for each 16, and four times 16 bits: four
// sub-scales of three, and a nibble of the scale.
template <>
struct Lattice<Type::IQ1_M> : BasicLattice<kIq1Levels, 8, 2, 8> {
    static const uint32_t* points() { return codebooks.iq1; }
    NPU_INLINE static auto index(auto in, uint32_t run, uint32_t i) {
        return in.field(4 * run + i, 0, 8) | in.field(32 + 2 * run, 4 * i, 3) << 8;
    }
    NPU_INLINE static auto signs(auto in, uint32_t run, uint32_t eighth) {
        return 255 * in.field(32 + 2 * run, 4 * eighth + 3, 1);
    }
    NPU_INLINE static auto sub_scale(auto in, uint32_t run, uint32_t group) {
        return in.field(48 + run / 2 * 2, run % 2 * 6 + 3 * group, 3);
    }
    NPU_INLINE static auto scale_bits(auto in) {
        return in.field(49, 4, 4) | in.field(51, 4, 4) << 4 | in.field(53, 4, 4) << 8 | in.field(55, 4, 4) << 12;
    }
};

}  // namespace npu::kernels::inline NPU_ISA

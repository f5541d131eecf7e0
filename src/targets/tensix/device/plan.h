// A program as the host plans it for a card: tasks, each of which every core runs. The host and the cores read the same
// bytes.
#pragma once

#include <stdint.h>

#include "program/command.h"
#include "program/sizes.h"
#include "program/view.h"

namespace npu::tensix {

/// The matrix unit works on faces, which are squares of this many elements. A band is this many rows of a matrix.
inline constexpr uint32_t kFaceSide = 16;
inline constexpr uint32_t kFaceElements = kFaceSide * kFaceSide;

/// Of a tiled range, whose elements are F16.
inline constexpr uint32_t kFaceRowBytes = 2 * kFaceSide;
inline constexpr uint32_t kFaceBytes = kFaceSide * kFaceRowBytes;

/// Rows that are stored face by face: byte b of a band's row r lies (b / 32) * 512 + r * 32 + b % 32 bytes into the
/// band.
struct Tiling {
    uint64_t begin = 0;  // a multiple of 64, as is the pitch
    uint32_t pitch = 0;  // of the plain rows, in bytes
    uint32_t bands = 0;  // 0 if nothing is tiled

    [[nodiscard]] NPU_INLINE constexpr uint64_t end() const { return begin + uint64_t{bands} * kFaceSide * pitch; }
};

/// The packing of quantised weights. Each matrix is padded with zeros to whole bands, and to a depth that is a multiple
/// of kPackedDepthUnit. It is stored band by band, each band face by face, and the matrices of a batch follow each
/// other. An element is a byte of BFP8: a sign, and 7 bits that count units of 2^(exponent - 133). After all the faces
/// come their exponents, in the same order: a byte for each row of each face.
inline constexpr Layout kBlockFloatFaces = 1;
inline constexpr uint32_t kPackedDepthUnit = 64;

/// A view, bound to DRAM.
struct Operand {
    uint64_t address = 0;  // of the first element, as if nothing were tiled
    uint64_t stride[kDimensions] = {};
    uint32_t shape[kDimensions] = {};  // zeros if there is no operand
    Tiling tiling = {};                // the one tiled range that it overlaps, if any
    Type type = Type::F32;
    uint8_t constant = 0;
    Layout layout = kPlain;  // if packed, the address is the packing's, and the strides mean nothing
    uint32_t unused = 0;

    [[nodiscard]] NPU_INLINE constexpr bool present() const { return shape[0] != 0; }
    [[nodiscard]] NPU_INLINE constexpr uint32_t rows() const { return shape[1] * shape[2] * shape[3]; }
    [[nodiscard]] NPU_INLINE constexpr uint32_t row_number(uint32_t i1, uint32_t i2, uint32_t i3) const {
        return (i3 * shape[2] + i2) * shape[1] + i1;
    }
    /// From the first element to a row, in bytes.
    [[nodiscard]] NPU_INLINE constexpr uint64_t offset_of(uint32_t i1, uint32_t i2, uint32_t i3) const {
        return i1 * stride[1] + i2 * stride[2] + i3 * stride[3];
    }
};
static_assert(sizeof(Operand) == 80);

/// The folder of device/ that runs a task.
enum class Family : uint8_t { Move, Rows, MatMul, Attention };

inline constexpr uint32_t kTaskSources = 6;

struct Task {
    Family family = Family::Move;
    uint8_t barrier = 0;  // 1: all cores first finish the earlier tasks, and their writes have landed
    Op op = Op::Copy;
    uint32_t command = 0;  // the one that it comes from
    uint32_t workers = 0;  // only the first so many cores run it
    uint32_t unused = 0;
    Parameters parameters = {};
    Operand destination = {};
    Operand source[kTaskSources] = {};  // in the command's slots
    uint32_t plan[18] = {};             // a struct of the family's own

    template <class Plan>
    NPU_INLINE void set_plan(const Plan& value) {
        static_assert(sizeof(Plan) <= sizeof(plan));
        __builtin_memcpy(plan, &value, sizeof(Plan));
    }

    template <class Plan>
    [[nodiscard]] NPU_INLINE Plan get_plan() const {
        Plan value;
        __builtin_memcpy(&value, plan, sizeof(Plan));
        return value;
    }
};
static_assert(sizeof(Task) == 704, "a multiple of 64, which the NoC's reads need");

}  // namespace npu::tensix

// Decodes each row of a weight, and rounds it into its faces.
#include "targets/tensix/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/formats/block_readers.h"
#include "runtime/error.h"

namespace npu::tensix {
namespace {

// BFP8 (tt-isa-documentation, TensixCoprocessor/FloatBitPatterns.md).
constexpr uint8_t kSign = 0x80;
constexpr float kLargestMagnitude = 127;
constexpr int32_t kUnitBias = 133;
/// The unpacker takes up to 6 from an exponent, and does not check for underflow.
constexpr int32_t kLeastExponent = 8;
constexpr int32_t kGreatestExponent = 254;

/// The host holds about this much of a packing at a time.
constexpr uint64_t kStagingBytes = uint64_t{4} << 20;

struct PackedShape {
    explicit PackedShape(const View& weights)
        : depth(round_up(weights.shape[0], kPackedDepthUnit)),
          bands(divide_up(weights.shape[1], kFaceSide)),
          all_bands(bands * weights.shape[2] * weights.shape[3]),
          band_bytes(uint64_t{depth} * kFaceSide),
          band_exponents(depth) {}

    uint32_t depth;
    uint64_t bands;  // of a matrix
    uint64_t all_bands;
    uint64_t band_bytes;
    uint64_t band_exponents;
};

struct Rounding {
    BlockFloats block;
    float error;  // squared, in squares of the unit of `reference`
};

float units_in_one(int32_t exponent) {
    return std::bit_cast<float>(static_cast<uint32_t>(127 + kUnitBias - exponent) << 23);
}

Rounding round_to(std::span<const float, kFaceSide> values, int32_t exponent, int32_t reference) {
    Rounding result = {{{}, static_cast<uint8_t>(exponent)}, 0};
    const float scale = units_in_one(exponent);
    for (uint32_t i = 0; i < kFaceSide; ++i) {
        const float units = std::abs(values[i]) * scale;
        const auto magnitude = static_cast<uint8_t>(std::min(units + 0.5F, kLargestMagnitude));
        const float error = units - static_cast<float>(magnitude);
        result.error += error * error;
        // A zero with a sign would be read as minus infinity.
        result.block.codes.at(i) = static_cast<uint8_t>(magnitude | (values[i] < 0 && magnitude != 0 ? kSign : 0));
    }
    const float ratio = units_in_one(reference) / scale;
    result.error *= ratio * ratio;
    return result;
}

/// `values` has the packed depth, and `row` counts within the band.
void pack_row(std::span<const float> values, uint32_t row, Bytes faces, Bytes exponents) {
    for (uint64_t face = 0; face < values.size() / kFaceSide; ++face) {
        const auto part = values.subspan(face * kFaceSide).first<kFaceSide>();
        const uint64_t face_row = face * kFaceSide + row;
        const BlockFloats block = to_block_floats(part);
        std::memcpy(&faces[face_row * kFaceSide], block.codes.data(), kFaceSide);
        exponents[face_row] = std::byte{block.exponent};
    }
}

void require_finite(std::span<const float> values) {
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
        throw Error("a weight is infinite or not a number");
    }
}

}  // namespace

BlockFloats to_block_floats(std::span<const float, kFaceSide> values) {
    float greatest = 0;
    for (const float value : values) {
        greatest = std::max(greatest, std::abs(value));
    }
    // This exponent makes the greatest value 64 to 128 units.
    const int32_t reference = std::max(static_cast<int32_t>(std::bit_cast<uint32_t>(greatest) >> 23), kLeastExponent);
    const Rounding natural = round_to(values, reference, reference);
    // Halving the unit gains at most 16 / 4 squared units, so it can't pay for clipping by more than 2. Doubling it
    // gains only on a value that would round to 128.
    constexpr float kMostWorthClipping = kLargestMagnitude / 2 + 2;
    const float units = greatest * units_in_one(reference);
    const int32_t other = reference + (units > kLargestMagnitude + 0.5F ? 1 : 0) - (units < kMostWorthClipping ? 1 : 0);
    if (other == reference || other < kLeastExponent || other > kGreatestExponent) {
        return natural.block;
    }
    const Rounding rival = round_to(values, other, reference);
    return rival.error < natural.error ? rival.block : natural.block;
}

uint64_t packed_bytes(const View& weights) {
    const PackedShape shape(weights);
    return shape.all_bands * (shape.band_bytes + shape.band_exponents);
}

Packing packing_for(const Command& command, uint32_t slot, std::span<const View> views) {
    const View& weights = views[command.source[slot]];
    const bool is_matrix = command.op == Op::MatMul && (slot == matmul_slot::kWeights || slot == matmul_slot::kGate);
    if (!is_quantised(weights.type) || (!is_matrix && command.op != Op::GetRows)) {
        return {};
    }
    return {kBlockFloatFaces, packed_bytes(weights), is_matrix};
}

void pack_weights(const View& weights, const Memory& original, Memory& packed) {
    const PackedShape shape(weights);
    const uint32_t blocks = blocks_in(weights.type, weights.shape[0]);
    const uint64_t row_bytes = uint64_t{blocks} * traits(weights.type).bytes;
    const auto first_row_of = [&](uint64_t band) {
        return band / shape.bands * weights.shape[1] + band % shape.bands * kFaceSide;
    };
    const uint64_t stretch = divide_up(kStagingBytes, shape.band_bytes);
    std::vector<std::byte> rows;
    std::vector<std::byte> faces;
    std::vector<std::byte> exponents;
    std::vector<float> values(shape.depth);
    for (uint64_t first = 0; first < shape.all_bands; first += stretch) {
        const uint64_t bands = std::min(stretch, shape.all_bands - first);
        rows.resize((first_row_of(first + bands) - first_row_of(first)) * row_bytes);
        faces.assign(bands * shape.band_bytes, {});
        exponents.assign(bands * shape.band_exponents, {});
        original.read(weights.offset + first_row_of(first) * row_bytes, rows);
        const auto* next = reinterpret_cast<const uint8_t*>(rows.data());
        for (uint64_t band = 0; band < bands; ++band) {
            const uint64_t count = first_row_of(first + band + 1) - first_row_of(first + band);
            for (uint32_t row = 0; row < count; ++row, next += row_bytes) {
                kernels::block_readers::read(weights.type, next, traits(weights.type).bytes, blocks, values.data());
                require_finite(values);
                pack_row(values, row, Bytes(faces).subspan(band * shape.band_bytes),
                         Bytes(exponents).subspan(band * shape.band_exponents));
            }
        }
        packed.write(first * shape.band_bytes, faces);
        packed.write(shape.all_bands * shape.band_bytes + first * shape.band_exponents, exponents);
    }
}

}  // namespace npu::tensix

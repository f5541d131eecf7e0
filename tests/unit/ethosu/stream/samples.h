// Small valid streams for either chip, on which the validator's tests, benchmark and fuzz target build.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "targets/ethosu/stream/feature_maps.h"
#include "targets/ethosu/stream/writer.h"

namespace npu::ethosu::samples {

using Stream = std::vector<std::byte>;

/// CONFIG as Vela records it.
inline constexpr Chip kU65{0, 0x10003008};
inline constexpr Chip kU65TwoCores{0, 0x10006009};
inline constexpr Chip kU85{0, 0x20000118};
inline constexpr Chip kU85FourDecoders{0, 0x2000251a};
inline constexpr std::array kChips = {kU65, kU65TwoCores, kU85, kU85FourDecoders};

// Everything has a region of its own, so that each extent can be told from the others.
inline constexpr uint32_t kWeightRegion = 0;
inline constexpr uint32_t kIfmRegion = 1;
inline constexpr uint32_t kIfm2Region = 2;
inline constexpr uint32_t kOfmRegion = 3;
inline constexpr uint32_t kScaleRegion = 4;
inline constexpr uint32_t kSourceRegion = 5;
inline constexpr uint32_t kDestinationRegion = 6;

inline constexpr Shape kShape{4, 4, 16};
inline constexpr uint32_t kMapBytes = 256;
inline constexpr uint32_t kWeightBytes = 1024;  // of each stream; they lie one after another
inline constexpr uint32_t kScaleStreamBytes = 320;
inline constexpr uint32_t kIntoTables = field::kDmaInternal(1) | 3;  // of both cores

inline bool is_u85(const Chip& chip) {
    return chip.product() == Product::U85;
}

/// One dense tile of NHWC, at the start of its region.
inline void describe(Writer& writer, const MapRegisters& map, const Shape& shape, ElementSize size = ElementSize::Bits8,
                     uint32_t more_precision = 0) {
    const int64_t element = int64_t{1} << static_cast<int>(size);
    writer.set(map.precision, field::kSigned(1) | map.element_size(size) | more_precision).set(map.zero_point, 0);
    writer.set(map.width0, shape.width - 1).set(map.heights[0], shape.height - 1).set(map.heights[1], shape.height - 1);
    for (const Code base : map.bases) {
        writer.address(base, 0);
    }
    writer.address(map.stride_y, shape.width * shape.depth * element).address(map.stride_x, shape.depth * element);
    writer.address(map.stride_c, element);
}

/// Describes the three maps afresh.
inline Writer& reshape(Writer& writer, const Shape& shape, ElementSize size = ElementSize::Bits8,
                       uint32_t ofm_precision = 0) {
    describe(writer, kIfm, shape, size);
    describe(writer, kIfm2, shape, size);
    describe(writer, kOfm, shape, size, ofm_precision);
    writer.set(Code::IfmRegion, kIfmRegion).set(Code::Ifm2Region, kIfm2Region).set(Code::OfmRegion, kOfmRegion);
    writer.set(Code::OfmHeightM1, shape.height - 1).set(Code::OfmWidthM1, shape.width - 1);
    return writer.set(Code::OfmDepthM1, shape.depth - 1).set(Code::IfmDepthM1, shape.depth - 1);
}

/// A square kernel, with the same padding on every side.
inline Writer& kernel(Writer& writer, int size, int padding, uint32_t strides = 0) {
    writer.set(Code::KernelHeightM1, size - 1).set(Code::KernelWidthM1, size - 1).set(Code::KernelStride, strides);
    for (const Code side : {Code::IfmPadTop, Code::IfmPadLeft, Code::IfmPadBottom, Code::IfmPadRight}) {
        writer.set(side, padding);
    }
    return writer;
}

inline Writer& global_scale(Writer& writer, uint32_t more_precision = 0) {
    return writer.set(Code::OfmPrecision, field::kSigned(1) | field::kGlobalScale(1) | more_precision);
}

constexpr uint64_t backwards(uint64_t stride) {
    return (uint64_t{1} << kAddressBits) - stride;
}

inline void set_up_u65(Writer& writer, const Chip& chip) {
    writer.set(Code::ParallelMode, chip.cores() - 1).set(Code::Ifm2Scalar, 1);
    writer.set(Code::IfmIbEnd, 22).set(Code::Ifm2IbStart, 10).set(Code::AbStart, 26);
    writer.address(Code::Scale1Base, kScaleStreamBytes).address(Code::Scale1Length, kScaleStreamBytes);
}

inline void set_up_u85(Writer& writer) {
    writer.set(Code::IfmBroadcast, 0).set(Code::WeightFormat, 0).set(Code::OpScalar, 0, 1);
    writer.address(Code::Weight2Length, 0).address(Code::Weight3Length, 0);
}

/// Sets all that a 1 x 1 convolution of `kShape` in int8 needs, and a linear DMA of 64 bytes. With `global_scale`, that
/// also suits a pooling and an element-wise operation.
inline Writer set_up(const Chip& chip) {
    Writer writer;
    kernel(reshape(writer, kShape), 1, 0).set(Code::IfmUpscale, 0).set(Code::Ifm2Broadcast, 0);
    writer.set(Code::OfmBlockHeightM1, 1).set(Code::OfmBlockWidthM1, 1).set(Code::OfmBlockDepthM1, 15);
    writer.set(Code::AccFormat, 0).set(Code::BlockDependency, 0);
    writer.set(Code::Activation, 0).set(Code::ActivationMin, INT8_MIN).set(Code::ActivationMax, INT8_MAX);
    writer.set(Code::OfmScale, 0, 1).set(Code::OpaScale, 0, 1).set(Code::OpbScale, 0, 1);
    writer.set(Code::WeightRegion, kWeightRegion)
        .address(Code::WeightBase, 0)
        .address(Code::WeightLength, kWeightBytes);
    writer.address(Code::Weight1Base, kWeightBytes).address(Code::Weight1Length, kWeightBytes);
    writer.set(Code::ScaleRegion, kScaleRegion)
        .address(Code::ScaleBase, 0)
        .address(Code::ScaleLength, kScaleStreamBytes);
    writer.set(Code::DmaSourceRegion, kSourceRegion).set(Code::DmaDestinationRegion, kDestinationRegion);
    writer.address(Code::DmaSource, 0).address(Code::DmaDestination, 0).address(Code::DmaLength, 64);
    if (is_u85(chip)) {
        set_up_u85(writer);
    } else {
        set_up_u65(writer, chip);
    }
    return writer;
}

/// Starts a transfer into the tables, and does not wait for it.
inline Writer& load_table(Writer& writer, const Chip& chip, uint32_t offset, uint32_t bytes) {
    writer.set(Code::DmaDestinationRegion, kIntoTables).address(Code::DmaLength, bytes);
    return writer.address(Code::DmaDestination, offset + (is_u85(chip) ? 0 : u65::kTablesOffset))
        .operation(Code::DmaStart);
}

/// Cuts a map of `kShape` into four tiles, each in a place of its own.
inline Writer& tile(Writer& writer, const MapRegisters& map) {
    writer.set(map.width0, 2).set(map.heights[0], 0).set(map.heights[1], 2);
    return writer.address(map.bases[1], 768).address(map.bases[2], 256).address(map.bases[3], 512);
}

/// Gives a map of `kShape`'s height and width two bricks of NHCWB16, in int8.
inline Writer& brick(Writer& writer, const MapRegisters& map, uint32_t more_precision = 0) {
    writer.set(map.precision, field::kSigned(1) | field::kLayout(Layout::Nhcwb16) | more_precision);
    return writer.address(map.stride_x, 16).address(map.stride_c, 64).address(map.stride_y, 128);
}

/// Each has a kernel of 3 x 3, and 16 channels of int8 on either side.
inline std::vector<Stream> with_kernels(const Chip& chip, Code code) {
    std::vector<Writer> writers(4, set_up(chip));
    kernel(writers[0], 3, 1);
    kernel(writers[1], 3, 0, field::kStrideXLow(1) | field::kStrideYHigh(1));
    describe(writers[1], kIfm, {12, 9, 16});
    kernel(writers[2], 3, 1)
        .set(Code::IfmUpscale, static_cast<int>(code == Code::Pool ? Upscale::Nearest : Upscale::Zeros));
    tile(tile(kernel(writers[3], 3, 1), kIfm), kOfm);
    std::vector<Stream> streams;
    for (Writer& writer : writers) {
        if (code == Code::Pool) {
            streams.push_back(Writer(global_scale(writer)).operation(code, PoolMode::Average).stop().bytes());
        }
        streams.push_back(writer.operation(code).stop().bytes());
    }
    return streams;
}

/// Those that both chips have, with 32 bits for those that need them on a U65.
inline std::vector<Stream> elementwise(const Chip& chip) {
    std::vector<Stream> streams;
    for (uint32_t mode = 0; mode <= static_cast<uint32_t>(ElementwiseMode::ShiftLeft); ++mode) {
        Writer writer = set_up(chip);
        const bool is_wide = mode >= static_cast<uint32_t>(ElementwiseMode::LeadingZeros);
        const auto narrow = static_cast<ElementSize>(mode % 2);
        reshape(writer, kShape, is_wide ? ElementSize::Bits32 : narrow, field::kGlobalScale(1));
        if (!is_u85(chip)) {
            writer.set(Code::IfmIbEnd, 46).set(Code::Ifm2IbStart, 18).set(Code::AbStart, 46);
        }
        streams.push_back(writer.set(Code::Ifm2Broadcast, mode % 8).operation(Code::Elementwise, mode).stop().bytes());
    }
    return streams;
}

/// Other layouts, a sum over depth, a table, and operations that wait for one another.
inline std::vector<Stream> others(const Chip& chip) {
    std::vector<Writer> writers(5, set_up(chip));
    reshape(writers[0], {4, 4, 20});
    brick(brick(brick(writers[0], kIfm), kIfm2), kOfm, field::kGlobalScale(1));
    writers[0].operation(Code::Elementwise, ElementwiseMode::Add);

    global_scale(writers[1]).address(Code::OfmBase0, 192).address(Code::OfmStrideY, backwards(64));
    tile(writers[1], kIfm2).operation(Code::Elementwise, ElementwiseMode::Multiply);

    describe(writers[2], kOfm, {4, 4, 1}, ElementSize::Bits32, field::kGlobalScale(1));
    writers[2].set(Code::OfmDepthM1, 0).operation(Code::Pool, PoolMode::ReduceSum);

    const uint32_t table =
        is_u85(chip) ? field::kFunction(u85::Function::Int8ToInt8) : field::kFunction(u65::Function::Table0);
    load_table(global_scale(writers[3]), chip, 0, kTableSlotBytes).operation(Code::DmaWait);
    writers[3].set(Code::Activation, table).operation(Code::Pool, PoolMode::Average);

    global_scale(writers[4])
        .set(Code::DmaDestinationRegion, kIfmRegion)
        .operation(Code::DmaStart)
        .operation(Code::DmaWait);
    writers[4].operation(Code::Pool, PoolMode::Max).operation(Code::KernelWait).set(Code::DmaSourceRegion, kOfmRegion);
    writers[4].set(Code::DmaDestinationRegion, kDestinationRegion).operation(Code::DmaStart);

    std::vector<Stream> streams;
    streams.reserve(writers.size());
    for (Writer& writer : writers) {
        streams.push_back(writer.stop().bytes());
    }
    return streams;
}

/// 2 planes of 3 rows of 64 bytes. A U85 has only the source's mode.
inline Writer strided_transfer(const Chip& chip, DmaMode source, DmaMode destination) {
    Writer writer = set_up(chip);
    writer.set(Code::DmaSourceRegion, kSourceRegion | field::kDmaMode(source))
        .set(Code::DmaSize0, 3)
        .set(Code::DmaSize1, 2);
    if (is_u85(chip)) {
        writer.address(Code::DmaSourceStride0, 100).address(Code::DmaSourceStride1, 1000);
        writer.address(Code::DmaDestinationStride0, 2000).address(Code::DmaDestinationStride1, 200);
    } else {
        writer.set(Code::DmaDestinationRegion, kDestinationRegion | field::kDmaMode(destination));
        writer.address(Code::DmaSkip0, 16).address(Code::DmaSkip1, 1024);
    }
    return writer;
}

inline std::vector<Stream> transfers(const Chip& chip) {
    using enum DmaMode;
    std::vector<Stream> streams;
    for (const auto& [source, destination] :
         {std::pair{Linear, Linear}, {Linear, Rows}, {Planes, Linear}, {Rows, Planes}}) {
        streams.push_back(strided_transfer(chip, source, destination).operation(Code::DmaStart).stop().bytes());
    }
    return streams;
}

inline std::vector<Stream> all(const Chip& chip) {
    std::vector<Stream> streams;
    for (const auto& some : {with_kernels(chip, Code::Convolution), with_kernels(chip, Code::Depthwise),
                             with_kernels(chip, Code::Pool), elementwise(chip), others(chip), transfers(chip)}) {
        streams.insert(streams.end(), some.begin(), some.end());
    }
    return streams;
}

}  // namespace npu::ethosu::samples

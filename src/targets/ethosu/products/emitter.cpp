// Sets every register of one convolution.
#include "targets/ethosu/products/emitter.h"

#include "program/sizes.h"
#include "targets/ethosu/products/rounding.h"
#include "targets/ethosu/stream/map_registers.h"
#include "targets/ethosu/stream/writer.h"

namespace npu::ethosu {
namespace {

// The NPU reads the weights again for each block of pixels, and the input for each block of channels. This block is
// the one with the least traffic whose accumulators fit.
constexpr uint32_t kBlockHeight = 4, kBlockWidth = 8;
constexpr uint32_t kMicroblockSide = 2;

// SHRAM, in banks of 1 KiB for each core (Vela's architecture_features.py). Two hold the output. The input block and
// the 40-bit accumulators are each there twice, and take multiples of 8 and of 20 banks.
constexpr uint32_t kInputEnd = 2 + 8;
constexpr uint32_t kAccumulatorBanks = 20;
static_assert(2 * kBlockHeight * kBlockWidth * kBlockDepth * 5 <= kAccumulatorBanks * u65::kBankBytes);

struct Picture {
    explicit Picture(uint32_t pixels) : height(divide_up(pixels, kBlockWidth)), width(divide_up(pixels, height)) {}

    uint32_t height;
    uint32_t width;
};

/// Dense, in one tile, from the start of its region.
void set_map(Writer& out, const MapRegisters& codes, uint32_t region, Picture picture, uint32_t depth,
             uint64_t element_bytes) {
    out.set(codes.region, region).set(codes.zero_point, 0);
    out.set(codes.width0, picture.width - 1);
    for (const Code height : codes.heights) {
        out.set(height, picture.height - 1);
    }
    for (const Code base : codes.bases) {
        out.address(base, 0);
    }
    out.address(codes.stride_c, element_bytes).address(codes.stride_x, element_bytes * depth);
    out.address(codes.stride_y, element_bytes * depth * picture.width);
}

void set_stream(Writer& out, Code base, Code length, const Range& range) {
    out.address(base, range.begin).address(length, range.size());
}

void set_constants(Writer& out, const std::vector<CoreConstants>& cores) {
    out.set(Code::WeightRegion, kConstantRegion).set(Code::ScaleRegion, kConstantRegion);
    set_stream(out, Code::WeightBase, Code::WeightLength, cores[0].weights);
    set_stream(out, Code::ScaleBase, Code::ScaleLength, cores[0].shifts);
    if (cores.size() > 1) {
        set_stream(out, Code::Weight1Base, Code::Weight1Length, cores[1].weights);
        set_stream(out, Code::Scale1Base, Code::Scale1Length, cores[1].shifts);
    }
}

}  // namespace

uint32_t padded_pixels(uint32_t pixels) {
    const Picture picture(pixels);
    return picture.height * picture.width;
}

std::vector<std::byte> emit(const Convolution& convolution, uint32_t pixels) {
    const Picture picture(pixels);
    const auto cores = static_cast<uint32_t>(convolution.cores.size());
    Writer out;
    out.set(Code::ParallelMode, cores - 1);

    set_map(out, kIfm, kInputRegion, picture, convolution.input_depth, sizeof(int16_t));
    out.set(Code::IfmDepthM1, convolution.input_depth - 1);
    out.set(Code::IfmPrecision, field::kSigned(1) | field::kIfmSize(ElementSize::Bits16));
    for (const Code code : {Code::IfmUpscale, Code::IfmPadTop, Code::IfmPadLeft, Code::IfmPadBottom, Code::IfmPadRight,
                            Code::KernelWidthM1, Code::KernelHeightM1, Code::KernelStride}) {
        out.set(code, 0);
    }
    set_constants(out, convolution.cores);

    set_map(out, kOfm, kOutputRegion, picture, convolution.output_depth, sizeof(int32_t));
    out.set(Code::OfmHeightM1, picture.height - 1).set(Code::OfmWidthM1, picture.width - 1);
    out.set(Code::OfmDepthM1, convolution.output_depth - 1);
    out.set(Code::OfmPrecision,
            field::kSigned(1) | field::kOfmSize(ElementSize::Bits32) | u65::kRounding(u65::Rounding::Natural));
    // A 32-bit output is not clamped.
    out.set(Code::Activation, 0).set(Code::ActivationMin, INT16_MIN).set(Code::ActivationMax, INT16_MAX);

    out.set(Code::OfmBlockHeightM1, std::min(kBlockHeight, round_up(picture.height, kMicroblockSide)) - 1);
    out.set(Code::OfmBlockWidthM1, round_up(picture.width, kMicroblockSide) - 1);
    out.set(Code::OfmBlockDepthM1, kBlockDepth - 1);
    out.set(Code::IfmIbEnd, kInputEnd).set(Code::AbStart, u65::kTablesOffset / u65::kBankBytes - kAccumulatorBanks);
    out.set(Code::AccFormat, field::kAccumulator(u65::Accumulator::Int40)).set(Code::BlockDependency, 0);

    out.operation(Code::Convolution).stop();
    return std::move(out).bytes();
}

}  // namespace npu::ethosu

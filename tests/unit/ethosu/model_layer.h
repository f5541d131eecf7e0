// A convolution of any kind: its stream, its data, and its result by the definition.
#pragma once

#include <algorithm>
#include <random>

#include "model_rig.h"
#include "targets/ethosu/weights/layout.h"

namespace npu::ethosu::rig {

struct Side {
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t before = 0;
    int64_t after = 0;

    [[nodiscard]] int64_t size() const { return (taps - 1) * dilation + 1; }
    [[nodiscard]] int64_t extent(int64_t outputs) const { return (outputs - 1) * stride + size() - before - after; }
};

/// The kernel is at most 8 x 8 after dilation, and the OFM is int32, so that no error hides behind a clamp.
struct Layer {
    static constexpr uint64_t kWeights = 0x80000;  // a second core's are 0x20000 higher
    static constexpr uint64_t kScales = 0xc0000;   // likewise
    static constexpr int64_t kBlockDepth = 16;

    Map ifm{.base = 0};
    Map ofm{.base = 0x40000, .bytes = 4};
    Side y;
    Side x;
    Upscale upscale = Upscale::None;
    bool is_depthwise = false;
    bool is_part_kernel_first = false;
    bool is_signed = true;
    bool has_40_bits = false;
    int64_t zero_point = 0;
    uint32_t cores = 1;
    std::vector<int16_t> weights;  // [ofm][tap][ifm]
    std::vector<int64_t> inputs;   // [y][x][channel]
    std::vector<ChannelScale> scales;

    [[nodiscard]] int64_t taps() const { return y.taps * x.taps; }
    [[nodiscard]] int64_t weight_depth() const { return is_depthwise ? 1 : ifm.depth; }
    [[nodiscard]] int16_t weight(int64_t output, int64_t tap, int64_t input) const {
        const bool is_padding = output >= ofm.depth || tap >= taps() || input >= weight_depth();
        return is_padding ? int16_t{0} : weights[static_cast<size_t>((output * taps() + tap) * weight_depth() + input)];
    }

    /// Sizes the IFM, and draws all data.
    void fill(uint32_t seed) {
        std::mt19937 random(seed);
        const auto among = [&](int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(random); };
        const int64_t factor = upscale == Upscale::None ? 1 : 2;
        ifm.height = (y.extent(ofm.height) + factor - 1) / factor;
        ifm.width = (x.extent(ofm.width) + factor - 1) / factor;
        const int64_t values = int64_t{1} << (8 * ifm.bytes);
        inputs.resize(static_cast<size_t>(ifm.height * ifm.width * ifm.depth));
        std::ranges::generate(inputs, [&] { return among(0, values - 1) - (is_signed ? values / 2 : 0); });
        weights.resize(static_cast<size_t>(ofm.depth * taps() * weight_depth()));
        std::ranges::generate(weights, [&] { return static_cast<int16_t>(among(-255, 255)); });
        scales.resize(static_cast<size_t>(ofm.depth));
        std::ranges::generate(scales, [&] {
            return ChannelScale{among(-100000, 100000), static_cast<uint32_t>(among(1, 7)),
                                static_cast<uint32_t>(among(3, 6))};
        });
    }

    /// Puts the data in memory, and returns the settings.
    [[nodiscard]] Writer set_up(Rig& rig) const {
        for (int64_t i = 0; i < std::ssize(inputs); ++i) {
            rig.put(ifm.at(i / ifm.depth / ifm.width, i / ifm.depth % ifm.width, i % ifm.depth),
                    inputs[static_cast<size_t>(i)], static_cast<uint32_t>(ifm.bytes));
        }
        Writer writer;
        set_maps(writer, ifm, ofm);
        writer.set(Code::IfmPrecision,
                   field::kSigned(is_signed) | field::kIfmSize(ifm.bytes / 2) | field::kLayout(ifm.layout));
        writer.set(Code::OfmPrecision, field::kSigned(1) | field::kOfmSize(ElementSize::Bits32) |
                                           field::kLayout(ofm.layout) | u65::kRounding(u65::Rounding::Natural));
        writer.set(Code::IfmZeroPoint, zero_point).set(Code::IfmUpscale, static_cast<int>(upscale));
        writer.set(Code::IfmPadTop, y.before).set(Code::IfmPadBottom, y.after);
        writer.set(Code::IfmPadLeft, x.before).set(Code::IfmPadRight, x.after);
        writer.set(Code::KernelHeightM1, y.size() - 1).set(Code::KernelWidthM1, x.size() - 1);
        writer.set(Code::KernelStride, field::kStrideYLow(y.stride == 2) | field::kStrideYHigh(y.stride == 3) |
                                           field::kStrideXLow(x.stride == 2) | field::kStrideXHigh(x.stride == 3) |
                                           field::kDilationY(y.dilation - 1) | field::kDilationX(x.dilation - 1) |
                                           field::kPartKernelFirst(is_part_kernel_first));
        writer.set(Code::AccFormat, has_40_bits ? 1 : 0).set(Code::ParallelMode, cores - 1);
        const auto put_stream = [&](Code base, uint64_t offset, const std::vector<std::byte>& bytes) {
            std::ranges::copy(bytes, &rig.memory.at(offset));
            writer.address(base, offset).address(base + 1, bytes.size());
        };
        for (uint32_t core = 0; core < cores; ++core) {
            const Code first = core == 0 ? Code::WeightBase : Code::Weight1Base;
            put_stream(first, kWeights + core * uint64_t{0x20000}, encode_weights(ordered(core)));
            put_stream(first + 2, kScales + core * uint64_t{0x20000}, pack_scales(scales, cores)[core]);
        }
        return writer;
    }

    [[nodiscard]] Code code() const { return is_depthwise ? Code::Depthwise : Code::Convolution; }
    [[nodiscard]] Writer commands(Rig& rig) const { return set_up(rig).operation(code()); }

    [[nodiscard]] int64_t expected(int64_t row, int64_t column, int64_t channel) const {
        int64_t sum = 0;
        for (int64_t tap = 0; tap < taps(); ++tap) {
            const int64_t at_y = row * y.stride + tap / x.taps * y.dilation - y.before;
            const int64_t at_x = column * x.stride + tap % x.taps * x.dilation - x.before;
            for (int64_t i = 0; i < weight_depth(); ++i) {
                sum += weight(channel, tap, i) * input(at_y, at_x, is_depthwise ? channel : i);
            }
        }
        const ChannelScale& scale = scales[static_cast<size_t>(channel)];
        const int64_t product = ((has_40_bits ? sum : static_cast<int32_t>(sum)) + scale.bias) * scale.multiplier;
        return (product + (int64_t{1} << (scale.shift - 1))) >> scale.shift;
    }

    [[nodiscard]] int64_t wrong_outputs(const Rig& rig) const {
        int64_t wrong = 0;
        for (int64_t i = 0; i < ofm.height * ofm.width * ofm.depth; ++i) {
            const int64_t row = i / ofm.depth / ofm.width;
            const int64_t column = i / ofm.depth % ofm.width;
            wrong +=
                rig.get<int32_t>(ofm.at(row, column, i % ofm.depth)) == expected(row, column, i % ofm.depth) ? 0 : 1;
        }
        return wrong;
    }

private:
    /// Less the zero point, at a place in the padded and upscaled IFM.
    [[nodiscard]] int64_t input(int64_t row, int64_t column, int64_t channel) const {
        if (row < 0 || column < 0 || row >= y.extent(ofm.height) || column >= x.extent(ofm.width) ||
            (upscale == Upscale::Zeros && (row % 2 != 0 || column % 2 != 0))) {
            return 0;
        }
        const int64_t factor = upscale == Upscale::None ? 1 : 2;
        return inputs[static_cast<size_t>((row / factor * ifm.width + column / factor) * ifm.depth + channel)] -
               zero_point;
    }

    /// A core's weights in the order of its stream.
    [[nodiscard]] std::vector<int16_t> ordered(uint32_t core) const {
        const int64_t group = is_depthwise ? 1 : 8;
        int64_t slice = 32 / ifm.bytes;
        int64_t tap_unit = 1;
        if (is_depthwise || is_part_kernel_first) {
            slice = group;
            tap_unit = is_depthwise ? 4 : 4 / ifm.bytes;
        }
        const int64_t padded_taps = (taps() + tap_unit - 1) / tap_unit * tap_unit;
        std::vector<int16_t> stream;
        for (int64_t block = core; block < ofm.depth; block += kBlockDepth) {
            const int64_t end = std::min(block + kBlockDepth, ofm.depth);
            for (int64_t first_input = 0; first_input < weight_depth(); first_input += slice) {
                for (int64_t first_output = block; first_output < end; first_output += int64_t{8} * cores) {
                    for (int64_t i = 0; i < padded_taps * slice * 8; ++i) {
                        const int64_t tile = i / (8 * group);
                        stream.push_back(weight(first_output + i / group % 8 * cores, tile / (slice / group),
                                                first_input + tile % (slice / group) * group + i % group));
                    }
                }
            }
        }
        return stream;
    }
};

}  // namespace npu::ethosu::rig

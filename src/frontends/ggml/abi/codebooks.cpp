// Has the host decode one block for each point, with a scale of 1, the least sub-scale and no signs.
#include "frontends/ggml/abi/codebooks.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <span>

#include "program/codebooks.h"
#include "program/type.h"

namespace npu::ggml {
namespace {

/// The low byte of a block's first index follows the scale. The rest of it is in the low bits of byte `high_bits`.
/// `factor` undoes the sub-scale.
bool learn(const Library& library, const char* decoder, size_t high_bits, float factor, const Levels& levels,
           size_t width, std::span<uint32_t> points) {
    const auto decode = library.find<void(const void*, float*, int64_t)>(decoder);
    if (decode == nullptr) {
        return false;
    }
    for (size_t index = 0; index < points.size(); ++index) {
        alignas(8) std::array<uint8_t, kLargestBlock> block = {0x00, 0x3c, static_cast<uint8_t>(index)};
        block.at(high_bits) = static_cast<uint8_t>(index >> 8);
        std::array<float, kLargestBlock> values = {};
        decode(block.data(), values.data(), kLargestBlock);
        points[index] = 0;
        for (size_t i = 0; i < width; ++i) {
            const float value = values.at(i) * factor;
            const auto level = static_cast<uint32_t>(std::find(levels, levels + 8, value) - levels);
            if (level == 8 || value == 0) {
                return false;
            }
            points[index] |= level << (i % 4 * 8 + i / 4 * 4);
        }
    }
    return true;
}

}  // namespace

bool learn_codebooks(const Library& library) {
    static std::mutex mutex;
    static bool is_filled = false;
    const std::scoped_lock lock(mutex);
    is_filled = is_filled || (learn(library, "dequantize_row_iq1_s", 34, 8, kIq1Levels, 8, codebooks.iq1) &&
                              learn(library, "dequantize_row_iq2_xxs", 3, 8, kIq2Levels, 8, codebooks.iq2_xxs) &&
                              learn(library, "dequantize_row_iq2_xs", 3, 8, kIq2Levels, 8, codebooks.iq2_xs) &&
                              learn(library, "dequantize_row_iq2_s", 66, 8, kIq2Levels, 8, codebooks.iq2_s) &&
                              learn(library, "dequantize_row_iq3_xxs", 3, 4, kIq3XxsLevels, 4, codebooks.iq3_xxs) &&
                              learn(library, "dequantize_row_iq3_s", 66, 1, kIq3SLevels, 4, codebooks.iq3_s));
    return is_filled;
}

}  // namespace npu::ggml

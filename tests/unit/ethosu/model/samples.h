// Short streams and random layers, which the model's tests share.
#pragma once

#include "support/property.h"
#include "unit/ethosu/model_layer.h"

namespace npu::ethosu::rig {

using test::below;
using test::one_of;

inline constexpr uint32_t kToShram = field::kDmaInternal(1);
inline constexpr uint64_t kTables = 47104;
inline constexpr Map kA{.base = 0x1000};
inline constexpr Map kB{.base = 0x2000};
inline constexpr Map kC{.base = 0x3000};

inline std::string fault_of(const Writer& commands) {
    return Rig().run(commands);
}

inline Writer after(Writer commands, Code code, int64_t parameter) {
    return commands.set(code, parameter);
}

inline Writer then_dma(Writer commands, uint64_t from, uint64_t to, uint64_t length = 16, uint32_t destination = 0) {
    return dma(commands, from, to, length, destination);
}

inline Writer then_pool(Writer commands, const Map& ifm, const Map& ofm) {
    return pool(commands, ifm, ofm);
}

inline void cut_at_random(Map& map) {
    map.layout = one_of({Layout::Nhwc, Layout::Nhcwb16});
    map.width0 = 1 + below(8);
    map.height0 = 1 + below(8);
    map.height1 = 1 + below(8);
}

inline Side any_side() {
    Side side{1 + below(4), 1 + below(3), 1 + below(2)};
    side.before = below(static_cast<uint64_t>(side.size() + 1) / 2);
    side.after = below(static_cast<uint64_t>(side.size() + 1) / 2);
    return side;
}

inline Layer any_layer() {
    Layer layer;
    layer.y = any_side();
    layer.x = any_side();
    layer.upscale = one_of({Upscale::None, Upscale::None, Upscale::Nearest, Upscale::Zeros});
    layer.is_depthwise = below(3) == 0;
    layer.is_part_kernel_first = !layer.is_depthwise && below(2) == 0;
    layer.cores = 1 + below(2);
    layer.ofm = {layer.ofm.base, 1 + below(4), 1 + below(4), 1 + below(36), 4};
    layer.ifm.depth = layer.is_depthwise ? layer.ofm.depth : 1 + below(40);
    layer.ifm.bytes = 1 + below(2);
    layer.has_40_bits = below(2) == 0;
    if (layer.ifm.bytes == 1) {
        layer.is_signed = below(2) == 0;
        layer.zero_point = int64_t{below(256)} - (layer.is_signed ? 128 : 0);
    }
    cut_at_random(layer.ifm);
    cut_at_random(layer.ofm);
    layer.fill(below(1000));
    return layer;
}

}  // namespace npu::ethosu::rig

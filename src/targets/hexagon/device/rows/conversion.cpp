// Converts dense rows with HVX. Every kernel reads and writes its rows through these, so they are also the vector code
// of CPY, GET_ROWS and SET_ROWS.
#include "kernels/formats/rows.h"
#include "targets/hexagon/device/hvx/halves.h"
#include "targets/hexagon/device/rows/blocks.h"

namespace npu::hexagon {
namespace {

constexpr uint32_t kShortLanes = 2 * kWordLanes;

/// A shorter row is quicker in scalar code.
constexpr uint32_t kShortestRow = 4;

template <class Widen>
[[gnu::noinline, gnu::flatten]] void widen_row(const uint8_t* from, uint32_t count, float* out, Widen widen) {
    store_each(out, count, [&](uint32_t first) { return widen(widen_shorts(load_vector(from + 2 * first)).half[0]); });
}

template <class Narrow>
[[gnu::noinline, gnu::flatten]] void narrow_row(const float* values, uint32_t count, uint8_t* to, Narrow narrow) {
#pragma nounroll
    for (uint32_t first = 0; first < count; first += kShortLanes) {
        const auto shorts =
            Int32s(pack_lower(narrow(load_vector(values + first)), narrow(load_vector(values + first + kWordLanes))));
        if (count - first >= kShortLanes) {
            store_vector(to + 2 * first, shorts);
        } else {
            store_bytes(to + 2 * first, shorts, 2 * (count - first));
        }
    }
}

}  // namespace
}  // namespace npu::hexagon

namespace npu::kernels::inline NPU_ISA {

namespace hvx = npu::hexagon;

bool decode_on_target(Type type, const uint8_t* from, uint32_t count, float* out) {
    if (count < hvx::kShortestRow) {
        return false;
    }
    if (type == Type::F16) {
        hvx::widen_row(from, count, out, [](hvx::Int32s halves) { return hvx::widen_halves(halves); });
    } else if (type == Type::BF16) {
        hvx::widen_row(from, count, out, [](hvx::Int32s halves) { return hvx::Int32s(hvx::Uint32s(halves) << 16); });
    } else {
        return hvx::decode_blocks(type, from, blocks_in(type, count), out);
    }
    return true;
}

bool encode_on_target(Type type, const float* values, uint32_t count, uint8_t* to) {
    if (count < hvx::kShortestRow) {
        return false;
    }
    if (type == Type::F16) {
        hvx::narrow_row(values, count, to, [](hvx::Int32s bits) { return hvx::narrow_halves(bits); });
    } else if (type == Type::BF16) {
        hvx::narrow_row(values, count, to,
                        [](hvx::Int32s bits) { return hvx::Int32s(round_to_bf16(hvx::Uint32s(bits))); });
    } else {
        return hvx::encode_blocks(type, values, blocks_in(type, count), to);
    }
    return true;
}

}  // namespace npu::kernels::inline NPU_ISA

// Walks a weight's matrices and panels.
#include "targets/hexagon/weights.h"

#include <algorithm>
#include <cstring>

#include "runtime/memory/range.h"
#include "targets/hexagon/device/matmul/layout.h"
#include "targets/hexagon/planner/kernels.h"

namespace npu::hexagon {

Packing choose_packing(const Command& command, uint32_t slot, std::span<const View> views) {
    const View& weights = views[command.source[slot]];
    const bool is_product = (slot == matmul_slot::kWeights || slot == matmul_slot::kGate) && command.op == Op::MatMul &&
                            has_hvx_product(command, views);
    const bool is_table = command.op == Op::GetRows && slot == 0;
    if (!(is_product || is_table) || !is_quantised(weights.type) || !has_whole_units(weights) ||
        weights.shape[1] < kPanelRows) {
        return {};
    }
    // Every panel has to start a vector.
    constexpr uint64_t kAlignment = 128;
    const bool is_one_matrix = rows_in(weights) == weights.shape[1];
    const uint64_t matrix_bytes = weights.stride[1] * weights.shape[1];
    if (weights.offset % kAlignment != 0 || (!is_one_matrix && matrix_bytes % kAlignment != 0)) {
        return {};
    }
    return {.layout = kPanels, .size = extent_of(weights).size(), .worthwhile = is_product, .is_in_place = true};
}

void pack_weights(const View& weights, std::byte* data) {
    const Unit unit = unit_of(weights.type);
    const uint64_t row_bytes = weights.stride[1];
    std::vector<uint8_t> rows(kPanelRows * row_bytes);
    for (uint64_t matrix = 0; matrix < rows_in(weights); matrix += weights.shape[1]) {
        for (uint64_t first = 0; first + kPanelRows <= weights.shape[1]; first += kPanelRows) {
            auto* const panel = reinterpret_cast<uint8_t*>(data) + (matrix + first) * row_bytes;
            std::memcpy(rows.data(), panel, rows.size());
            for (uint32_t row = 0; row < kPanelRows; ++row) {
                pack_row(unit, rows.data() + row * row_bytes, row, weights.shape[0] >> unit.shift, panel);
            }
        }
    }
}

void read_packed_weights(const View& weights, const std::byte* data, uint64_t offset, Bytes out) {
    const Unit unit = unit_of(weights.type);
    const uint64_t row_bytes = weights.stride[1];
    std::vector<uint8_t> plain(row_bytes);
    while (!out.empty()) {
        const uint64_t number = offset / row_bytes;
        const uint64_t row = number % weights.shape[1];
        const auto* from = reinterpret_cast<const uint8_t*>(data) + number * row_bytes;
        if (const auto lane = static_cast<uint32_t>(row % kPanelRows); row - lane + kPanelRows <= weights.shape[1]) {
            unpack_row(unit, from - lane * row_bytes, lane, weights.shape[0] >> unit.shift, plain.data());
            from = plain.data();
        }
        const uint64_t size = std::min<uint64_t>(out.size(), row_bytes - offset % row_bytes);
        std::memcpy(out.data(), from + offset % row_bytes, size);
        offset += size;
        out = out.subspan(size);
    }
}

}  // namespace npu::hexagon

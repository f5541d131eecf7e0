// Walks a weight's matrices and panels.
#include "targets/host/weights.h"

#include <algorithm>
#include <cstring>

#include "runtime/parallel.h"

namespace npu::host {
namespace {

/// With fewer rows, a panel would be mostly padding.
constexpr uint32_t kFewestRows = 16;

/// A thread is started for each so many bytes.
constexpr uint64_t kBytesAThread = 512 << 10;

/// A smaller one is released in one piece, which costs the system less.
constexpr uint64_t kLargeWeight = 16 << 20;

struct Panels {
    Panels(const Kernels& kernels, const View& weights, Layout layout)
        : shape{weights.type, layout, blocks_in(weights.type, weights.shape[0]), weights.shape[1]},
          row_bytes(uint64_t{shape.blocks} * traits(weights.type).bytes),
          bytes(row_bytes * kernels.panel_rows),
          in_matrix((shape.rows + kernels.panel_rows - 1) / kernels.panel_rows),
          count(in_matrix * weights.shape[2] * weights.shape[3]),
          is_in_place(shape.rows % kernels.panel_rows == 0 && weights.offset % kLineBytes == 0) {}

    WeightShape shape;
    uint64_t row_bytes;
    uint64_t bytes;  // of each
    uint64_t in_matrix;
    uint64_t count;
    bool is_in_place;  // each takes the bytes of its own rows
};

}  // namespace

Packing choose_packing(const InstructionSet& set, const Command& command, uint32_t slot, std::span<const View> views) {
    const View& weights = views[command.source[slot]];
    const bool is_product = command.op == Op::MatMul && (slot == matmul_slot::kWeights || slot == matmul_slot::kGate);
    const bool is_table = command.op == Op::GetRows && slot == 0;
    if (set.kernels->panel_rows == 0 || !(is_product || is_table) || !has_panels(weights.type) ||
        weights.shape[1] < kFewestRows) {
        return {};
    }
    // The kernels for these layouts round the input.
    const bool has_pairs = set.has_bf16 && weights.type == Type::BF16 && weights.shape[0] % 2 == 0;
    if (is_product && command.parameters.matmul.exact_input != 0 && (has_pairs || is_quantised(weights.type))) {
        return {};
    }
    const Layout layout = has_pairs ? kPairPanels : kPanels;
    const Panels panels(*set.kernels, weights, layout);
    return {layout, panels.count * panels.bytes, is_product, panels.is_in_place};
}

void pack_weights(const Kernels& kernels, const View& weights, Layout layout, HostMemory& original, uint8_t* packed,
                  uint32_t threads) {
    const Panels panels(kernels, weights, layout);
    threads = static_cast<uint32_t>(std::clamp<uint64_t>(panels.count * panels.bytes / kBytesAThread, 1, threads));
    if (panels.is_in_place) {
        std::vector<uint8_t> copies(threads * panels.bytes);
        run_in_parallel(panels.count, threads, [&](uint64_t number, uint32_t thread) {
            uint8_t* const panel = packed + weights.offset + number * panels.bytes;
            uint8_t* const rows = copies.data() + thread * panels.bytes;
            std::memcpy(rows, panel, panels.bytes);
            kernels.pack_panel(panels.shape, rows, kernels.panel_rows, panel);
        });
        return;
    }
    // Each thread takes stretches of about a huge page, so that no two wait for the same page to be cleared.
    const uint64_t stretch =
        std::max<uint64_t>(1, std::min(panels.count / threads, (uint64_t{2} << 20) / panels.bytes));
    const auto start_of = [&](uint64_t panel) {
        const uint64_t row =
            panel / panels.in_matrix * panels.shape.rows + panel % panels.in_matrix * kernels.panel_rows;
        return weights.offset + row * panels.row_bytes;
    };
    const auto pack_stretch = [&](uint64_t number, uint32_t /*thread*/) {
        const uint64_t first = number * stretch;
        const uint64_t end = std::min(first + stretch, panels.count);
        for (uint64_t panel = first; panel < end; ++panel) {
            const auto row = static_cast<uint32_t>(panel % panels.in_matrix * kernels.panel_rows);
            kernels.pack_panel(panels.shape, original.data() + start_of(panel),
                               std::min(kernels.panel_rows, panels.shape.rows - row), packed + panel * panels.bytes);
        }
        if (panels.count * panels.bytes > kLargeWeight) {
            original.release(start_of(first), start_of(end) - start_of(first));
        }
    };
    run_in_parallel(divide_up(panels.count, stretch), threads, pack_stretch);
    original.release(weights.offset, start_of(panels.count) - weights.offset);
}

void read_packed_weights(const Kernels& kernels, const View& weights, Layout layout, const uint8_t* packed,
                         uint64_t offset, Bytes data) {
    const Panels panels(kernels, weights, layout);
    const uint64_t block_bytes = traits(weights.type).bytes;
    packed += panels.is_in_place ? weights.offset : 0;
    std::vector<uint8_t> blocks;
    while (!data.empty()) {
        const uint64_t matrix = offset / panels.row_bytes / panels.shape.rows;
        const auto row = static_cast<uint32_t>(offset / panels.row_bytes % panels.shape.rows);
        const uint64_t start = offset % panels.row_bytes;
        const uint64_t size = std::min<uint64_t>(data.size(), panels.row_bytes - start);
        const uint64_t count = (start % block_bytes + size + block_bytes - 1) / block_bytes;
        blocks.resize(count * block_bytes);
        kernels.unpack_row(panels.shape, packed + (matrix * panels.in_matrix + row / kernels.panel_rows) * panels.bytes,
                           row % kernels.panel_rows, static_cast<uint32_t>(start / block_bytes),
                           static_cast<uint32_t>(count), blocks.data());
        std::memcpy(data.data(), blocks.data() + start % block_bytes, size);
        offset += size;
        data = data.subspan(size);
    }
}

}  // namespace npu::host

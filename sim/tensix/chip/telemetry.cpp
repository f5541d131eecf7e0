// The layout and the tags are those that tt-kmd and tt-umd read.
#include "sim/tensix/chip/telemetry.h"

#include <vector>

#include "sim/tensix/coprocessor/fault.h"

namespace npu::sim::tensix {
namespace {

constexpr uint64_t kSharedMemory = 0x1000'0000;
constexpr uint64_t kSharedBytes = uint64_t{512} * 1024;
// The firmware puts the tables where it likes.
constexpr uint32_t kTags = kSharedMemory + 0x2'A400;
constexpr uint32_t kValues = kSharedMemory + 0x2'A800;
constexpr uint32_t kVersion = 0x100;

enum Tag : uint32_t {
    kBoardHigh = 1,
    kBoardLow = 2,
    kHarvestedRows = 4,
    kMegahertz = 14,
    kFirmwareVersion = 28,
    kWorkingColumns = 34,
    kWorkingBanks = 36,
};
constexpr uint32_t kAllColumns = (1U << 14) - 1;
constexpr uint32_t kFirmware = 18U << 24 | 5U << 16;

struct Entry {
    uint32_t tag;
    uint32_t value;
};

uint32_t board_type(Card card) {
    switch (card) {
    case Card::P100a: return 0x43;
    case Card::N150: return 0x18;
    case Card::N300: return 0x14;
    default: return 0x40;
    }
}

std::vector<Entry> entries(const Architecture& architecture, const Options& options, const Grid& grid) {
    std::vector<Entry> all = {{kBoardHigh, board_type(options.card) << 4},
                              {kBoardLow, 1},
                              {kHarvestedRows, architecture.blackhole ? 0 : grid.fused_lines()},
                              {kMegahertz, static_cast<uint32_t>(architecture.cycles_per_second / 1e6)},
                              {kFirmwareVersion, kFirmware}};
    if (architecture.blackhole) {
        all.push_back({kWorkingColumns, kAllColumns & ~grid.fused_lines()});
        all.push_back({kWorkingBanks, grid.working_bank_mask()});
    }
    return all;
}

}  // namespace

uint32_t read_arc(const Architecture& architecture, const Options& options, const Grid& grid, uint64_t address) {
    const uint64_t own = address - architecture.arc_base;
    if (own == architecture.telemetry_tags_at || own == architecture.telemetry_values_at) {
        const uint32_t table = own == architecture.telemetry_tags_at ? kTags : kValues;
        return options.defect == Defect::Telemetry ? 0 : table;
    }
    if (own - kSharedMemory >= kSharedBytes) {
        refuse("the ARC's address {:#x} is not modelled", address);
    }
    // The version and the count come before the tags, each of which says in its high half where its value is.
    const std::vector<Entry> all = entries(architecture, options, grid);
    if (own == kTags || own == kTags + 4) {
        return own == kTags ? kVersion : static_cast<uint32_t>(all.size());
    }
    if (const uint64_t index = (own - kTags - 8) / 4; index < all.size()) {
        return all[index].tag | all[index].tag << 16;
    }
    for (const Entry& entry : all) {
        if (own == kValues + 4 * entry.tag) {
            return entry.value;
        }
    }
    return 0;
}

}  // namespace npu::sim::tensix

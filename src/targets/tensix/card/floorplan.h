// Which cores and DRAM banks a chip has left after harvesting, and where they are on the NoC.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "targets/tensix/device/firmware/control.h"

namespace npu::tensix {

enum class Chip : uint8_t { Blackhole, Wormhole };

std::string_view name_of(Chip chip);

/// In the coordinates that the chip's firmware translates, so that harvested tiles come last.
struct Tile {
    uint8_t x = 0;
    uint8_t y = 0;

    /// As the NoC's registers take it.
    [[nodiscard]] uint32_t packed() const { return x | uint32_t{y} << 6; }
    bool operator==(const Tile&) const = default;
};

struct DramBank {
    std::array<Tile, 3>
        ports;  ///< Each reaches all of it. These are their names on NoC 0, and the host uses the first.
    uint32_t base = 0;
};

struct Floorplan {
    Chip chip = Chip::Blackhole;
    std::vector<uint8_t> columns;  ///< The x of each column of working cores.
    std::vector<uint8_t> rows;
    std::vector<DramBank> banks;
    uint64_t bank_bytes = 0;
    Tile host;  ///< The PCIe tile, on NoC 1.
    uint32_t megahertz = 0;

    [[nodiscard]] uint32_t core_count() const { return static_cast<uint32_t>(columns.size() * rows.size()); }
    /// Cores are counted row by row.
    [[nodiscard]] Tile core(uint32_t index) const {
        return {columns[index % columns.size()], rows[index / columns.size()]};
    }
    /// Only the first so many columns and rows. 0 keeps them all.
    [[nodiscard]] Floorplan cut_to(uint32_t most_columns, uint32_t most_rows) const;
    /// What the firmware of a core is told.
    [[nodiscard]] device::Setup setup_of(uint32_t index) const;
};

/// The values that the chip's management processor, the ARC, publishes, by tag.
using Telemetry = std::map<uint16_t, uint32_t>;

/// An Error if the telemetry describes no chip that could work. Only a simulated Wormhole can have all its rows.
Floorplan make_floorplan(Chip chip, const Telemetry& telemetry, bool is_real = false);

}  // namespace npu::tensix

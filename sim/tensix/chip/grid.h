// Which tile stands where on the torus, once harvesting is applied, and how software's coordinates reach it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/tensix/chip/architecture.h"
#include "sim/tensix/simulator.h"

namespace npu::sim::tensix {

/// A router, in NoC 0's untranslated coordinates.
struct Place {
    uint8_t x = 0;
    uint8_t y = 0;
    bool operator==(const Place&) const = default;
};

/// Coordinates as the NIU's registers hold them.
constexpr uint32_t pack_coordinates(uint32_t x, uint32_t y) {
    return x | y << 6;
}

struct Node {
    enum class Kind : uint8_t { Nothing, Core, Dram, Pcie, Arc };
    Kind kind = Kind::Nothing;
    uint8_t index = 0;  ///< Among the working cores, row by row, or the working banks.
    Place place;
};

/// The corners of a multicast, in the order in which its NoC flows.
struct Rectangle {
    Place start;
    Place end;
};

class Grid {
public:
    /// Throws std::invalid_argument if the options leave no card.
    Grid(const Architecture& architecture, const Options& options);

    /// Kind::Nothing for a harvested tile, a tile that is not modelled, or no tile.
    [[nodiscard]] Node find(uint32_t noc, uint32_t coordinates) const;
    [[nodiscard]] Node at(Place place) const { return nodes_[place.y * architecture_.width + place.x]; }
    [[nodiscard]] std::optional<Rectangle> rectangle(uint32_t noc, uint32_t start, uint32_t end) const;
    /// The working cores in it. Other tiles have opted out of multicasts.
    [[nodiscard]] std::vector<uint8_t> receivers(uint32_t noc, Rectangle rectangle) const;

    [[nodiscard]] uint32_t cores() const { return static_cast<uint32_t>(cores_.size()); }
    [[nodiscard]] uint32_t banks() const { return banks_; }
    [[nodiscard]] Place place_of(uint32_t core) const { return cores_[core]; }
    /// The core's translated coordinates, which are the same on both NoCs.
    [[nodiscard]] uint32_t coordinates_of(uint32_t core) const { return translated_[core]; }

    /// Harvested columns or rows, in the order of the fuses, which is how the telemetry has them.
    [[nodiscard]] uint32_t fused_lines() const { return fused_lines_; }
    [[nodiscard]] uint32_t working_bank_mask() const { return working_bank_mask_; }

private:
    static constexpr uint32_t kSide = 32;  ///< Of the translation tables.
    static constexpr uint8_t kNowhere = 0xFF;

    void lay_out_blackhole(const std::vector<uint8_t>& columns, uint32_t working,
                           std::optional<uint32_t> harvested_bank);
    void lay_out_wormhole(const std::vector<uint8_t>& rows, uint32_t working);
    void put(Node::Kind kind, uint32_t index, Place place);
    void add_core(Place place, uint32_t coordinates);
    void translate(uint32_t x, uint32_t y, Place place);
    [[nodiscard]] std::optional<Place> locate(uint32_t noc, uint32_t coordinates) const;

    const Architecture& architecture_;
    std::vector<Node> nodes_;
    std::array<std::vector<Place>, kNocs> translation_;
    std::vector<Place> cores_;
    std::vector<uint32_t> translated_;
    uint32_t banks_ = 0;
    uint32_t fused_lines_ = 0;
    uint32_t working_bank_mask_ = 0;
};

}  // namespace npu::sim::tensix

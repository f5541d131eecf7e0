// From telemetry to coordinates. Those are from tt-isa-documentation, NoC/Coordinates.md and DRAMTile/README.md of each
// chip, and the tags from tt-kmd's telemetry.h and the chips' firmware.
#include "targets/tensix/card/floorplan.h"

#include <array>
#include <bit>
#include <optional>

#include "program/sizes.h"
#include "runtime/error.h"

namespace npu::tensix {
namespace {

constexpr uint16_t kHarvestedRows = 4, kClock = 14, kEnabledColumns = 34, kEnabledBanks = 36;

std::optional<uint32_t> count_bits(const Telemetry& telemetry, uint16_t tag, uint32_t width) {
    const auto entry = telemetry.find(tag);
    if (entry == telemetry.end()) {
        return std::nullopt;
    }
    return std::popcount(entry->second & ((1U << width) - 1));
}

std::vector<uint8_t> count_from(uint8_t first, uint32_t count) {
    std::vector<uint8_t> numbers(count);
    for (uint8_t& number : numbers) {
        number = first++;
    }
    return numbers;
}

Floorplan plan_blackhole(const Telemetry& telemetry) {
    constexpr std::array<uint8_t, 14> kColumns = {1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16};
    constexpr uint32_t kBanks = 8;
    // Without the tags, as on the vendor's simulator, these are what every card has.
    const uint32_t columns = count_bits(telemetry, kEnabledColumns, kColumns.size()).value_or(12);
    const uint32_t banks = count_bits(telemetry, kEnabledBanks, kBanks).value_or(kBanks - 1);
    Floorplan plan = {.chip = Chip::Blackhole,
                      .columns = {kColumns.begin(), kColumns.begin() + columns},
                      .rows = count_from(2, 10),
                      .banks = {},
                      .bank_bytes = 0xFF000000,  // of 4 GiB: registers lie above
                      .host = {19, 24}};
    // Each side of the die has four banks, and each of those three ports, in the same rows on both sides.
    for (uint32_t index = 0; index < banks; ++index) {
        const uint32_t side = index / 4;
        DramBank& bank = plan.banks.emplace_back();
        for (uint32_t port = 0; port < bank.ports.size(); ++port) {
            // So that no two first ports share a row.
            bank.ports[(port + side) % 3] = {static_cast<uint8_t>(17 + side),
                                             static_cast<uint8_t>(12 + index % 4 * 3 + port)};
        }
    }
    return plan;
}

/// Wormhole translates only the cores' coordinates. The others are counted from the opposite corner on NoC 1.
Tile mirrored(Tile tile) {
    return {static_cast<uint8_t>(9 - tile.x), static_cast<uint8_t>(11 - tile.y)};
}

Floorplan plan_wormhole(const Telemetry& telemetry, bool is_real) {
    constexpr uint32_t kRows = 10;
    constexpr uint32_t kChannelBytes = 1U << 30;
    // Each group of tiles has two channels, in the lower and the upper half of its addresses.
    constexpr Tile kGroups[6][3] = {{{0, 0}, {0, 1}, {0, 11}}, {{5, 0}, {5, 1}, {5, 11}}, {{5, 2}, {5, 9}, {5, 10}},
                                    {{0, 5}, {0, 6}, {0, 7}},  {{5, 3}, {5, 4}, {5, 8}},  {{5, 5}, {5, 6}, {5, 7}}};
    const std::optional<uint32_t> harvested = count_bits(telemetry, kHarvestedRows, kRows);
    if (!harvested) {
        throw Error("the card's telemetry does not say which rows are harvested; update its firmware with tt-flash");
    }
    // Every card lacks one row or two, so a mask of 0 means that its firmware does not fill the tag in.
    constexpr uint32_t kMostHarvested = 2;
    const uint32_t missing = is_real && *harvested == 0 ? kMostHarvested : *harvested;
    Floorplan plan = {.chip = Chip::Wormhole,
                      .columns = count_from(18, 8),
                      .rows = count_from(18, kRows - missing),
                      .banks = {},
                      .bank_bytes = kChannelBytes,
                      .host = mirrored({0, 3})};
    for (uint32_t half = 0; half < 2; ++half) {
        for (const auto& group : kGroups) {
            DramBank& bank = plan.banks.emplace_back(DramBank{{}, half * kChannelBytes});
            for (uint32_t port = 0; port < bank.ports.size(); ++port) {
                bank.ports[(port + half) % 3] = group[port];
            }
        }
    }
    return plan;
}

/// The tile through which a core reaches a bank. Reads on NoC 0 and writes on NoC 1 travel along that tile's row, so
/// the cores spread over as many as they can.
Tile choose_port(Chip chip, const DramBank& bank, uint32_t noc, Tile core) {
    const uint32_t turn = core.x + core.y;
    if (chip == Chip::Blackhole) {
        // No port serves both NoCs, as in the vendor's own software.
        return bank.ports[noc == 0 ? 0 : 1 + turn % 2];
    }
    return noc == 0 ? bank.ports[turn % 3] : mirrored(bank.ports[turn % 3]);
}

}  // namespace

std::string_view name_of(Chip chip) {
    return chip == Chip::Blackhole ? "Blackhole" : "Wormhole";
}

Floorplan Floorplan::cut_to(uint32_t most_columns, uint32_t most_rows) const {
    Floorplan part = *this;
    if (most_columns != 0 && most_columns < columns.size()) {
        part.columns.resize(most_columns);
    }
    if (most_rows != 0 && most_rows < rows.size()) {
        part.rows.resize(most_rows);
    }
    return part;
}

device::Setup Floorplan::setup_of(uint32_t index) const {
    const auto width = static_cast<uint32_t>(columns.size());
    const auto height = static_cast<uint32_t>(rows.size());
    device::Setup setup = {};
    setup.core = {index, index % width, index / width, width, height, core_count()};
    setup.bank_count = static_cast<uint32_t>(banks.size());
    setup.bank_reciprocal = static_cast<uint32_t>(divide_up<uint64_t>(uint64_t{1} << 32, banks.size()));
    for (uint32_t noc = 0; noc < device::kNocs; ++noc) {
        for (size_t bank = 0; bank < banks.size(); ++bank) {
            setup.banks[noc][bank] = {choose_port(chip, banks[bank], noc, core(index)).packed(), banks[bank].base};
        }
    }
    for (uint32_t column = 0; column < width; ++column) {
        setup.column_tiles[column] = Tile{columns[column], 0}.packed();
    }
    for (uint32_t row = 0; row < height; ++row) {
        setup.row_tiles[row] = Tile{0, rows[row]}.packed();
    }
    setup.host_tile = host.packed();
    return setup;
}

Floorplan make_floorplan(Chip chip, const Telemetry& telemetry, bool is_real) {
    Floorplan plan = chip == Chip::Blackhole ? plan_blackhole(telemetry) : plan_wormhole(telemetry, is_real);
    const auto clock = telemetry.find(kClock);
    plan.megahertz = clock == telemetry.end() ? 0 : clock->second;
    // The reciprocal of one bank would not fit 32 bits, and no card loses more than one.
    if (plan.core_count() == 0 || plan.banks.size() < 2 || plan.megahertz == 0) {
        throw Error("the card's telemetry shows {} working cores, {} DRAM banks and a clock of {} MHz; {}",
                    plan.core_count(), plan.banks.size(), plan.megahertz, "reset the card with tt-smi -r");
    }
    return plan;
}

}  // namespace npu::tensix

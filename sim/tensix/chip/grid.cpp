// The two floor plans, and the translation that a card's firmware sets up (NoC/Coordinates.md of each chip).
#include "sim/tensix/chip/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>
#include <stdexcept>
#include <utility>

namespace npu::sim::tensix {
namespace {

constexpr uint32_t kPorts = 3;  // Of a DRAM bank.

constexpr uint8_t kBlackholeColumns[] = {1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16};
constexpr uint8_t kBlackholeRows[] = {2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
constexpr uint8_t kWormholeColumns[] = {1, 2, 3, 4, 6, 7, 8, 9};
constexpr uint8_t kWormholeRows[] = {1, 2, 3, 4, 5, 7, 8, 9, 10, 11};

// The torus is folded on the die, and the fuses follow the die. These orders and the banks' ports are tt-umd's.
constexpr uint8_t kBlackholeFuses[] = {1, 16, 2, 15, 3, 14, 4, 13, 5, 12, 6, 11, 7, 10};
constexpr uint8_t kWormholeFuses[] = {11, 1, 10, 2, 9, 3, 8, 4, 7, 5};
constexpr uint8_t kBlackholePortRows[4][kPorts] = {{0, 1, 11}, {2, 10, 3}, {9, 4, 8}, {5, 7, 6}};
constexpr uint8_t kWormholePortRows[6][kPorts] = {{0, 1, 11}, {5, 6, 7}, {0, 1, 11}, {2, 9, 10}, {3, 4, 8}, {5, 6, 7}};

// Which lines and which bank a die has lost varies. These are in the middle, so that translation matters.
uint32_t usually_harvested(Card card) {
    if (card == Card::N150) {
        return 1U << 5;
    }
    return card == Card::N300 ? 1U << 5 | 1U << 8 : 1U << 4 | 1U << 9;
}
constexpr uint32_t kUsuallyHarvestedBank = 2;

// Whether a packet that flows from `start` to `end` round the ring passes `at`.
bool passes(uint32_t noc, uint32_t start, uint32_t end, uint32_t at) {
    if (noc == 1) {
        std::swap(start, end);
    }
    return start <= end ? start <= at && at <= end : start <= at || at <= end;
}

}  // namespace

Grid::Grid(const Architecture& architecture, const Options& options)
    : architecture_(architecture), nodes_(size_t{architecture.width} * architecture.height) {
    using Lines = std::span<const uint8_t>;
    const Lines all = architecture.blackhole ? Lines(kBlackholeColumns) : Lines(kWormholeRows);
    const Lines fuses = architecture.blackhole ? Lines(kBlackholeFuses) : Lines(kWormholeFuses);
    const uint32_t harvested = options.harvested_lines.value_or(usually_harvested(options.card));
    if (harvested >= (1U << all.size()) - 1) {
        throw std::invalid_argument(
            fmt::format("the harvesting mask {:#x} must leave some of the chip's {} lines of cores, and name no other",
                        harvested, all.size()));
    }
    const auto left = static_cast<uint32_t>(all.size() - std::popcount(harvested));
    if (options.lines > left) {
        throw std::invalid_argument(fmt::format("the card has {} lines of cores, not {}", left, options.lines));
    }
    if (options.harvested_bank && (!architecture.blackhole || *options.harvested_bank >= architecture.banks)) {
        throw std::invalid_argument("only one of Blackhole's DRAM banks 0 to 7 can be harvested");
    }

    // The working lines come first.
    const uint32_t working = options.lines != 0 ? options.lines : left;
    std::vector<uint8_t> lines(all.begin(), all.end());
    std::ranges::sort(lines, {}, [&](uint8_t line) {
        return std::pair(harvested >> (std::ranges::find(all, line) - all.begin()) & 1, line);
    });
    for (const uint8_t line : std::span(lines).subspan(working)) {
        fused_lines_ |= 1U << (std::ranges::find(fuses, line) - fuses.begin());
    }

    // Coordinates that the tables leave alone count from opposite corners on the two NoCs.
    translation_.fill(std::vector<Place>(size_t{kSide} * kSide, {kNowhere, kNowhere}));
    for (uint32_t y = 0; y < architecture.height; ++y) {
        for (uint32_t x = 0; x < architecture.width; ++x) {
            const Place place = {static_cast<uint8_t>(x), static_cast<uint8_t>(y)};
            put(Node::Kind::Nothing, 0, place);
            translation_[0][y * kSide + x] = place;
            translation_[1][(architecture.height - 1 - y) * kSide + architecture.width - 1 - x] = place;
        }
    }
    if (!architecture.blackhole) {
        lay_out_wormhole(lines, working);
    } else if (options.card == Card::P100a) {
        lay_out_blackhole(lines, working, options.harvested_bank.value_or(kUsuallyHarvestedBank));
    } else {
        lay_out_blackhole(lines, working, options.harvested_bank);
    }
}

void Grid::lay_out_blackhole(const std::vector<uint8_t>& columns, uint32_t working,
                             std::optional<uint32_t> harvested_bank) {
    for (const uint8_t y : kBlackholeRows) {
        for (const uint8_t x : {0, 8, 9}) {
            translate(x, y, {x, y});
        }
        for (uint32_t i = 0; i < columns.size(); ++i) {
            translate(kBlackholeColumns[i], y, {columns[i], y});
            if (i < working) {
                add_core({columns[i], y}, pack_coordinates(kBlackholeColumns[i], y));
            }
        }
    }

    // Each side of the die has four banks. The side with a harvested bank becomes x = 18, and that bank goes last, as
    // does its neighbour on the other side.
    std::array<uint32_t, 4> order = {0, 1, 2, 3};
    const uint32_t first_side = harvested_bank && *harvested_bank < 4 ? 1 : 0;
    if (harvested_bank) {
        std::ranges::sort(order, {}, [&](uint32_t i) { return std::pair(i == *harvested_bank % 4, i); });
    }
    for (uint32_t slot = 0; slot < architecture_.banks; ++slot) {
        const uint32_t bank = (slot / 4 ^ first_side) * 4 + order[slot % 4];
        if (bank == harvested_bank) {
            continue;
        }
        for (uint32_t port = 0; port < kPorts; ++port) {
            const Place place = {static_cast<uint8_t>(bank / 4 * 9), kBlackholePortRows[bank % 4][port]};
            put(Node::Kind::Dram, banks_, place);
            translate(17 + slot / 4, 12 + slot % 4 * kPorts + port, place);
        }
        working_bank_mask_ |= 1U << bank;
        ++banks_;
    }

    put(Node::Kind::Pcie, 0, {2, 0});
    translate(19, 24, {2, 0});
    put(Node::Kind::Arc, 0, {8, 0});
    translate(8, 0, {8, 0});
}

void Grid::lay_out_wormhole(const std::vector<uint8_t>& rows, uint32_t working) {
    // The axes are translated apart from each other, from 16 on: first the two lines without cores.
    constexpr uint32_t kFirst = 16;
    std::vector<uint8_t> xs = {0, 5};
    std::vector<uint8_t> ys = {0, 6};
    std::ranges::copy(kWormholeColumns, std::back_inserter(xs));
    std::ranges::copy(rows, std::back_inserter(ys));
    for (auto& table : translation_) {
        for (uint32_t y = 0; y < ys.size(); ++y) {
            for (uint32_t x = 0; x < xs.size(); ++x) {
                const Place plain = table[y * kSide + x];
                table[y * kSide + kFirst + x] = {xs[x], plain.y};
                table[(kFirst + y) * kSide + x] = {plain.x, ys[y]};
                table[(kFirst + y) * kSide + kFirst + x] = {xs[x], ys[y]};
            }
        }
    }
    for (uint32_t y = 2; y < 2 + working; ++y) {
        for (uint32_t x = 2; x < xs.size(); ++x) {
            add_core({xs[x], ys[y]}, pack_coordinates(kFirst + x, kFirst + y));
        }
    }
    for (; banks_ < architecture_.banks; ++banks_) {
        for (const uint8_t y : kWormholePortRows[banks_]) {
            put(Node::Kind::Dram, banks_, {xs[banks_ < 2 ? 0 : 1], y});
        }
        working_bank_mask_ |= 1U << banks_;
    }
    put(Node::Kind::Pcie, 0, {0, 3});
    put(Node::Kind::Arc, 0, {0, 10});
}

void Grid::put(Node::Kind kind, uint32_t index, Place place) {
    nodes_[place.y * architecture_.width + place.x] = {kind, static_cast<uint8_t>(index), place};
}

void Grid::add_core(Place place, uint32_t coordinates) {
    put(Node::Kind::Core, cores(), place);
    cores_.push_back(place);
    translated_.push_back(coordinates);
}

void Grid::translate(uint32_t x, uint32_t y, Place place) {
    for (auto& table : translation_) {
        table[y * kSide + x] = place;
    }
}

std::optional<Place> Grid::locate(uint32_t noc, uint32_t coordinates) const {
    const uint32_t x = coordinates % 64;
    const uint32_t y = coordinates / 64;
    if (x >= kSide || y >= kSide || translation_[noc][y * kSide + x].x == kNowhere) {
        return std::nullopt;
    }
    return translation_[noc][y * kSide + x];
}

Node Grid::find(uint32_t noc, uint32_t coordinates) const {
    const std::optional<Place> place = locate(noc, coordinates);
    return place ? at(*place) : Node{};
}

std::optional<Rectangle> Grid::rectangle(uint32_t noc, uint32_t start, uint32_t end) const {
    const std::optional<Place> first = locate(noc, start);
    const std::optional<Place> last = locate(noc, end);
    return first && last ? std::optional(Rectangle{*first, *last}) : std::nullopt;
}

std::vector<uint8_t> Grid::receivers(uint32_t noc, Rectangle rectangle) const {
    std::vector<uint8_t> found;
    for (uint32_t core = 0; core < cores(); ++core) {
        if (passes(noc, rectangle.start.x, rectangle.end.x, cores_[core].x) &&
            passes(noc, rectangle.start.y, rectangle.end.y, cores_[core].y)) {
            found.push_back(static_cast<uint8_t>(core));
        }
    }
    return found;
}

}  // namespace npu::sim::tensix

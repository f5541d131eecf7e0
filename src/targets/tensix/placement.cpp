// F16 weights, keys and values are tiled where they lie. Every kernel can reach tiled bytes, so all of this is about
// speed, but for one rule: an operand can describe only one range.
#include "targets/tensix/placement.h"

#include <algorithm>

#include "program/sizes.h"

namespace npu::tensix {
namespace {

/// A place that was untiled this often has several uses, and converting it again would cost more than it saves.
constexpr uint32_t kMostUntilings = 3;
/// The host holds a whole band when it converts one.
constexpr uint64_t kLargestPitch = uint64_t{1} << 20;

Range addresses_of(const View& view, const Site& site) {
    if (view.layout != kPlain) {
        return site.addresses;
    }
    const Extent extent = extent_of(view);
    return {site.addresses.begin + extent.begin, site.addresses.begin + extent.end};
}

/// Rows that a command reads face by face.
struct Wish {
    TiledRange rows;  // which may end inside a band
    uint64_t limit;   // to which the last band may be completed
    bool is_weight;

    [[nodiscard]] TiledRange whole_bands() const {
        return {{rows.begin, rows.end - rows.size() % rows.band_bytes()}, rows.pitch};
    }
};

class Arranger {
public:
    Arranger(TiledRanges& ranges, std::span<const View> views, std::span<const Site> sites)
        : ranges_(ranges), views_(views), sites_(sites) {
        std::vector<Range> others;
        for (const View& view : views) {
            if (view.type != Type::F16) {
                others.push_back(addresses(view));
            }
        }
        other_types_ = RangeSet(std::move(others));
    }

    /// Returns how many bytes of weights it tiled.
    uint64_t arrange(std::span<const Command> commands) {
        untile_reused();
        const std::vector<Wish> wishes = list_wishes(commands);
        uint64_t weight_bytes = 0;
        for (const Wish& wish : wishes) {
            const uint64_t converted = grant(wish.whole_bands());
            weight_bytes += wish.is_weight ? converted : 0;
        }
        for (const Wish& wish : wishes) {
            complete_last_band(wish);
        }
        for (const View& view : views_) {
            leave_one_range(addresses(view));
        }
        return weight_bytes;
    }

private:
    [[nodiscard]] Range addresses(const View& view) const { return addresses_of(view, sites_[view.buffer]); }

    /// Bytes that are used as another type are no longer what they were tiled for.
    void untile_reused() {
        for (const TiledRange& range : ranges_.overlapping({0, UINT64_MAX})) {
            if (other_types_.overlaps(range)) {
                ranges_.untile(range);
            }
        }
    }

    [[nodiscard]] std::vector<Wish> list_wishes(std::span<const Command> commands) const {
        std::vector<Wish> wishes;
        const auto add = [&](uint32_t index, bool is_weight) {
            if (index == kAbsent) {
                return;
            }
            const View& view = views_[index];
            const Range place = addresses(view);
            const uint64_t pitch = view.stride[1];
            const bool has_rows = view.type == Type::F16 && has_dense_rows(view) && pitch <= kLargestPitch &&
                                  pitch >= view.shape[0] * sizeof(uint16_t) && (pitch | place.begin) % kLineBytes == 0;
            if (has_rows && (!is_weight || (view.constant != 0 && is_dense(view))) &&
                ranges_.times_untiled(place.begin) < kMostUntilings) {
                const TiledRange rows = {{place.begin, place.begin + round_up(place.size(), pitch)},
                                         static_cast<uint32_t>(pitch)};
                // A cache grows into the rows after its view, but what follows a weight is another tensor.
                const uint64_t limit = is_weight ? place.end : sites_[view.buffer].addresses.end;
                wishes.push_back({{{rows.begin, std::min(rows.end, limit)}, rows.pitch}, limit, is_weight});
            }
        };
        for (const Command& command : commands) {
            if (command.op == Op::MatMul) {
                add(command.source[matmul_slot::kWeights], true);
                add(command.source[matmul_slot::kGate], true);
            } else if (command.op == Op::Attention) {
                add(command.source[attention_slot::kKeys], false);
                add(command.source[attention_slot::kValues], false);
            }
        }
        return wishes;
    }

    [[nodiscard]] bool is_granted(const Range& range) const {
        return std::ranges::any_of(granted_, [&](const Range& other) { return other.overlaps(range); });
    }

    [[nodiscard]] std::vector<TiledRange> in_the_way_of(const TiledRange& wanted) const {
        std::vector<TiledRange> found = ranges_.overlapping(wanted);
        std::erase_if(found, [&](const TiledRange& range) { return range.shares_grid_with(wanted); });
        return found;
    }

    /// A wish drives out the ranges of other programs, but not those of earlier wishes.
    uint64_t grant(const TiledRange& wanted) {
        const std::vector<TiledRange> obstacles = in_the_way_of(wanted);
        if (wanted.size() == 0 || other_types_.overlaps(wanted) ||
            std::ranges::any_of(obstacles, [&](const Range& range) { return is_granted(range); })) {
            return 0;
        }
        for (const TiledRange& range : obstacles) {
            ranges_.untile(range);
        }
        granted_.push_back(wanted);
        return ranges_.tile(wanted);
    }

    void complete_last_band(const Wish& wish) {
        const TiledRange wanted = {
            {wish.rows.begin, wish.rows.begin + round_up(wish.rows.size(), wish.rows.band_bytes())}, wish.rows.pitch};
        if (wanted.end != wish.rows.end && wanted.end <= wish.limit && is_free(wanted)) {
            ranges_.tile(wanted);
        }
    }

    [[nodiscard]] bool is_free(const TiledRange& wanted) const {
        return !other_types_.overlaps(wanted) && in_the_way_of(wanted).empty();
    }

    /// Joins the ranges under an operand if their bands line up, and else keeps the one that is most likely of use.
    void leave_one_range(const Range& operand) {
        const std::vector<TiledRange> found = ranges_.overlapping(operand);
        if (found.size() < 2) {
            return;
        }
        if (const TiledRange joined = {{found.front().begin, found.back().end}, found.front().pitch}; is_free(joined)) {
            ranges_.tile(joined);
            return;
        }
        const auto kept = std::ranges::find_if(found, [&](const Range& range) { return is_granted(range); });
        for (auto range = found.begin(); range != found.end(); ++range) {
            if (range != kept) {
                ranges_.untile(*range);
            }
        }
    }

    TiledRanges& ranges_;
    std::span<const View> views_;
    std::span<const Site> sites_;
    RangeSet other_types_;
    std::vector<Range> granted_;
};

Operand bind(const TiledRanges& ranges, const View& view, const Site& site) {
    const Range addresses = addresses_of(view, site);
    Operand operand = {.address = addresses.begin, .type = view.type, .constant = view.constant, .layout = view.layout};
    std::ranges::copy(view.shape, operand.shape);
    std::ranges::copy(view.stride, operand.stride);
    for (const TiledRange& range : ranges.overlapping(addresses)) {
        operand.tiling = {range.begin, range.pitch, static_cast<uint32_t>(range.size() / range.band_bytes())};
    }
    return operand;
}

}  // namespace

bool Placement::has_tilings_of(const Placement& earlier) const {
    return std::ranges::equal(operands, earlier.operands, [](const Operand& a, const Operand& b) {
        return a.tiling.begin == b.tiling.begin && a.tiling.pitch == b.tiling.pitch && a.tiling.bands == b.tiling.bands;
    });
}

Placement place_program(TiledRanges& ranges, std::span<const Command> commands, std::span<const View> views,
                        std::span<const Site> sites) {
    Placement placement = {{commands.begin(), commands.end()}, {}};
    std::vector<View> all_views(views.begin(), views.end());
    std::vector<Site> all_sites(sites.begin(), sites.end());
    // A packing is not exact, so rows are taken from the original.
    for (Command& command : placement.commands) {
        if (command.op == Op::GetRows && views[command.source[0]].layout != kPlain) {
            View table = views[command.source[0]];
            const uint64_t original = sites[table.buffer].original;
            table.layout = kPlain;
            table.buffer = static_cast<uint32_t>(all_sites.size());
            all_sites.push_back({{original, original + extent_of(table).end}});
            command.source[0] = static_cast<uint32_t>(all_views.size());
            all_views.push_back(table);
        }
    }
    ranges.settle();
    placement.weight_bytes_tiled = Arranger(ranges, all_views, all_sites).arrange(placement.commands);
    placement.operands.reserve(all_views.size());
    for (const View& view : all_views) {
        placement.operands.push_back(bind(ranges, view, all_sites[view.buffer]));
    }
    return placement;
}

}  // namespace npu::tensix

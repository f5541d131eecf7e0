// The parts of a card's DRAM that are tiled in place, and the host's reads and writes through them. Tiling only
// permutes bytes, so the host sees what it wrote, whatever the offset and size.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/memory/range.h"
#include "runtime/target.h"
#include "targets/tensix/device/plan.h"

namespace npu::tensix {

/// DRAM by linear address, at any alignment. A write changes only its own bytes.
class RawDram {
public:
    RawDram() = default;
    RawDram(const RawDram&) = delete;
    RawDram& operator=(const RawDram&) = delete;
    virtual ~RawDram() = default;

    virtual void write(uint64_t address, ConstBytes data) = 0;
    virtual void read(uint64_t address, Bytes data) = 0;
};

/// Whole bands of 16 rows.
struct TiledRange : Range {
    uint32_t pitch = 0;  // bytes of a row, a multiple of 64

    [[nodiscard]] uint64_t band_bytes() const { return uint64_t{pitch} * kFaceSide; }

    /// Whether the bands of one continue those of the other.
    [[nodiscard]] bool shares_grid_with(const TiledRange& other) const {
        return pitch == other.pitch && begin % band_bytes() == other.begin % band_bytes();
    }
};

/// Permutes whole bands of rows of `pitch` bytes. The two spans have one size, and lie apart.
void tilize(ConstBytes rows, uint32_t pitch, Bytes faces);
void untilize(ConstBytes faces, uint32_t pitch, Bytes rows);

/// Any thread may call anything, but `tile` and `untile` not while a program runs. If one of those two throws, a part
/// may have been converted, and no byte is lost.
class TiledRanges {
public:
    explicit TiledRanges(RawDram& dram) : dram_(dram) {}

    void write(uint64_t address, ConstBytes data);
    void read(uint64_t address, Bytes data);

    /// Makes one range of `wanted` and of those that it overlaps, which must share its grid. Returns how many bytes
    /// were plain before.
    uint64_t tile(TiledRange wanted);

    /// Makes a range plain again.
    void untile(TiledRange range);

    /// For an allocation that is freed.
    void forget(const Range& addresses);

    /// Finishes a conversion that failed. The device may not touch DRAM before this has returned.
    void settle();

    /// In order of address.
    [[nodiscard]] std::vector<TiledRange> overlapping(const Range& addresses) const;

    /// How often a range that started here was untiled.
    [[nodiscard]] uint32_t times_untiled(uint64_t address) const;

    /// Changes whenever bytes move.
    [[nodiscard]] uint64_t generation() const { return generation_; }

private:
    [[nodiscard]] std::vector<TiledRange> find(const Range& addresses) const;
    template <class Visit>
    void for_each_part(const Range& addresses, Visit visit) const;
    void write_tiled(const TiledRange& range, uint64_t address, ConstBytes data);
    void read_tiled(const TiledRange& range, uint64_t address, Bytes data);
    template <class Permute>
    void stage(const TiledRange& bands, Permute permute);
    void write_staged();

    RawDram& dram_;
    std::atomic<uint64_t> generation_ = 0;

    mutable std::mutex mutex_;
    std::map<uint64_t, TiledRange> ranges_;  // by their end
    std::map<uint64_t, uint32_t> times_untiled_;
    // Converted bytes that `ranges_` already describes, kept until DRAM is known to hold them.
    uint64_t staged_address_ = 0;
    std::vector<std::byte> staged_;
};

}  // namespace npu::tensix

// Memory on a device, as a host sees it: plain bytes. Underneath, a weight may have been packed, in place or into an
// allocation of its own. Reads still give the bytes that were written, and a write moves the weight back.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/device.h"
#include "runtime/memory/range.h"
#include "runtime/memory/uses.h"

namespace npu {

/// Repeated, this byte is a NaN in every float type and block scale, and -1 in every integer type.
inline constexpr std::byte kPoison{0xff};

/// `rows` pieces of `size` bytes, `pitch` bytes apart.
struct Region {
    uint64_t offset = 0;
    uint64_t size = 0;
    uint64_t rows = 1;
    uint64_t pitch = 0;
};

class Buffer {
public:
    /// Throws if the device has no room.
    Buffer(std::shared_ptr<Device> device, uint64_t size);

    [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }
    [[nodiscard]] uint64_t size() const { return memory_->size(); }
    UseList& uses() { return uses_; }

    /// The range that a region spans. Throws if that is not inside the buffer.
    Range check(const Region& region) const;  // NOLINT(modernize-use-nodiscard): some callers want only the check

    // These act at once. A caller that is not a queue first waits for the jobs in its way, with `wait_to_*`.
    void write(const Region& region, const std::byte* data, uint64_t pitch);
    void fill(const Region& region, std::byte value);
    /// If it fails, it leaves poison in `data`.
    void read(const Region& region, std::byte* data, uint64_t pitch);
    /// If the source fails, it leaves poison here.
    void copy_from(Buffer& source, uint64_t source_offset, uint64_t offset, uint64_t size);

    void wait_to_read(const Region& region) { uses_.wait_for_conflicts({.reads = RangeSet({check(region)})}); }
    void wait_to_write(const Region& region) { uses_.wait_for_conflicts({.writes = RangeSet({check(region)})}); }

    /// A buffer is lost when a reset wipes it or a write to it fails. It then reads as poison, and graphs that use it
    /// fail.
    [[nodiscard]] bool is_lost() const { return lost_ || epoch_ != device_->memory_epoch(); }
    void lose() { lost_ = true; }
    void throw_if_lost() const;

    // For binding programs, by a caller that holds the device's turn.

    /// Changes whenever a weight moves.
    [[nodiscard]] uint64_t generation() const { return generation_; }
    /// The buffer's own memory, with every weight that overlaps `range` moved back into it.
    Memory& plain(const Range& range);
    /// A dense weight's packed memory, or null if it has to stay plain. Only a worthwhile packing is made anew.
    Memory* packed(const View& weights, const Packing& packing);

private:
    struct PackedWeight {
        View view;
        Range range;
        Layout layout;
        std::unique_ptr<Memory> memory;  // null if it is packed in place
    };
    using PackedWeights = std::map<uint64_t, PackedWeight>;  // by their end

    PackedWeights::iterator first_overlap(const Range& range);
    Memory& memory_of(const PackedWeight& weight) { return weight.memory != nullptr ? *weight.memory : *memory_; }
    void restore(const PackedWeight& weight);
    void unpack(const Range& range, bool is_overwritten);
    void read_row(uint64_t offset, Bytes data);
    template <class WriteRow>
    void write_rows(const Region& region, WriteRow write_row);
    bool copy_directly(Buffer& source, const Range& from, const Range& to);

    std::shared_ptr<Device> device_;
    uint64_t epoch_;
    std::unique_ptr<Memory> memory_;
    UseList uses_;
    std::atomic<bool> lost_ = false;
    std::atomic<uint64_t> generation_ = 0;

    std::mutex mutex_;
    PackedWeights packed_;
    std::map<uint64_t, uint32_t> times_unpacked_;  // by offset
};

using Buffers = std::vector<std::shared_ptr<Buffer>>;

}  // namespace npu

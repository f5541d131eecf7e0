// Reads and writes a buffer around its packed weights.
#include "runtime/memory/buffer.h"

#include <algorithm>

#include "runtime/error.h"

namespace npu {
namespace {

/// Transfers that pass through the host do so in pieces of this size.
constexpr uint64_t kStagingBytes = uint64_t{1} << 20;

/// A tensor that is rewritten this often is no weight, and packing it again would cost more than it saves.
constexpr uint32_t kMostUnpackings = 4;

/// Calls `body(done, piece)` with a staging area for each piece of `size` bytes.
template <class Body>
void for_each_piece(uint64_t size, std::byte initial, Body body) {
    std::vector<std::byte> staging(std::min(size, kStagingBytes), initial);
    for (uint64_t done = 0; done < size; done += staging.size()) {
        body(done, Bytes(staging).first(std::min<uint64_t>(staging.size(), size - done)));
    }
}

bool is_same_weight(const View& a, const View& b) {
    return a.offset == b.offset && a.type == b.type && std::ranges::equal(a.shape, b.shape);
}

}  // namespace

Buffer::Buffer(std::shared_ptr<Device> device, uint64_t size)
    : device_(std::move(device)), epoch_(device_->memory_epoch()), memory_(device_->target().allocate(size)) {}

Range Buffer::check(const Region& region) const {
    uint64_t end = 0;
    if (__builtin_mul_overflow(std::max<uint64_t>(region.rows, 1) - 1, region.pitch, &end) ||
        __builtin_add_overflow(end, region.size, &end) || __builtin_add_overflow(end, region.offset, &end) ||
        end > size()) {
        throw Error("{} rows of {} bytes at offset {} do not fit a buffer of {} bytes on {}", region.rows, region.size,
                    region.offset, size(), device_->name());
    }
    return {region.offset, end};
}

void Buffer::throw_if_lost() const {
    if (is_lost()) {
        throw Error("a buffer on {} was lost in a fault; load the model again", device_->name());
    }
}

template <class WriteRow>
void Buffer::write_rows(const Region& region, WriteRow write_row) {
    const Range range = check(region);
    throw_if_lost();
    const std::scoped_lock lock(mutex_);
    try {
        unpack(range, region.rows == 1);
        for (uint64_t row = 0; row < region.rows; ++row) {
            write_row(row, region.offset + row * region.pitch);
        }
    } catch (...) {
        lose();
        throw;
    }
    device_->stats().bytes_in += region.rows * region.size;
}

void Buffer::write(const Region& region, const std::byte* data, uint64_t pitch) {
    write_rows(region,
               [&](uint64_t row, uint64_t offset) { memory_->write(offset, {data + row * pitch, region.size}); });
}

void Buffer::fill(const Region& region, std::byte value) {
    write_rows(region, [&](uint64_t, uint64_t offset) {
        if (value != std::byte{0} || !memory_->clear(offset, region.size)) {
            for_each_piece(region.size, value,
                           [&](uint64_t done, Bytes piece) { memory_->write(offset + done, piece); });
        }
    });
}

void Buffer::read(const Region& region, std::byte* data, uint64_t pitch) {
    try {
        check(region);
        throw_if_lost();
        const std::scoped_lock lock(mutex_);
        for (uint64_t row = 0; row < region.rows; ++row) {
            read_row(region.offset + row * region.pitch, {data + row * pitch, region.size});
        }
        throw_if_lost();  // a reset may have come in between
    } catch (...) {
        for (uint64_t row = 0; row < region.rows; ++row) {
            std::fill_n(data + row * pitch, region.size, kPoison);
        }
        throw;
    }
    device_->stats().bytes_out += region.rows * region.size;
}

void Buffer::read_row(uint64_t offset, Bytes data) {
    while (!data.empty()) {
        const auto next = first_overlap({offset, offset + data.size()});
        uint64_t size = data.size();
        if (next != packed_.end() && next->second.range.begin <= offset) {
            const PackedWeight& weight = next->second;
            size = std::min(size, weight.range.end - offset);
            device_->target().read_packed(weight.view, weight.layout, memory_of(weight), offset - weight.range.begin,
                                          data.first(size));
        } else {
            size = next != packed_.end() ? next->second.range.begin - offset : size;
            memory_->read(offset, data.first(size));
        }
        offset += size;
        data = data.subspan(size);
    }
}

void Buffer::copy_from(Buffer& source, uint64_t source_offset, uint64_t offset, uint64_t size) {
    const Range from = source.check({source_offset, size});
    const Range to = check({offset, size});
    if (&source == this && from.overlaps(to) && from.begin != to.begin) {
        throw Error("a copy within a buffer on {} overlaps itself", device_->name());
    }
    try {
        if (!copy_directly(source, from, to)) {
            for_each_piece(size, {}, [&](uint64_t done, Bytes piece) {
                source.read({from.begin + done, piece.size()}, piece.data(), 0);
                write({to.begin + done, piece.size()}, piece.data(), 0);
            });
        }
    } catch (...) {
        fill({offset, size}, kPoison);
        throw;
    }
}

bool Buffer::copy_directly(Buffer& source, const Range& from, const Range& to) {
    std::unique_lock own(mutex_, std::defer_lock);
    std::unique_lock other(source.mutex_, std::defer_lock);
    if (&source == this) {
        own.lock();
    } else {
        std::lock(own, other);
    }
    if (is_lost() || source.is_lost() || source.first_overlap(from) != source.packed_.end()) {
        return false;
    }
    unpack(to, true);
    const bool copied = memory_->copy_from(*source.memory_, from.begin, to.begin, to.size());
    source.throw_if_lost();
    source.device_->stats().bytes_sent += copied && source.device_ != device_ ? to.size() : 0;
    return copied;
}

Buffer::PackedWeights::iterator Buffer::first_overlap(const Range& range) {
    const auto next = packed_.upper_bound(range.begin);
    return next != packed_.end() && next->second.range.overlaps(range) ? next : packed_.end();
}

void Buffer::restore(const PackedWeight& weight) {
    const auto restore_piece = [&](uint64_t done, Bytes piece) {
        device_->target().read_packed(weight.view, weight.layout, memory_of(weight), done, piece);
        memory_->write(weight.range.begin + done, piece);
    };
    if (weight.memory != nullptr) {
        for_each_piece(weight.range.size(), {}, restore_piece);
        return;
    }
    // A piece would overwrite bytes that the next still needs.
    std::vector<std::byte> whole(weight.range.size());
    restore_piece(0, whole);
}

void Buffer::unpack(const Range& range, bool is_overwritten) {
    for (auto next = first_overlap(range); next != packed_.end(); next = first_overlap(range)) {
        const PackedWeight& weight = next->second;
        if (!is_overwritten || !range.contains(weight.range)) {
            restore(weight);
        }
        ++times_unpacked_[weight.range.begin];
        ++generation_;
        packed_.erase(next);
    }
}

Memory& Buffer::plain(const Range& range) {
    const std::scoped_lock lock(mutex_);
    unpack(range, false);
    return *memory_;
}

Memory* Buffer::packed(const View& weights, const Packing& packing) {
    const Range range = extent_of(weights);
    const std::scoped_lock lock(mutex_);
    if (const auto found = first_overlap(range); found != packed_.end() &&
                                                 is_same_weight(found->second.view, weights) &&
                                                 found->second.layout == packing.layout) {
        return &memory_of(found->second);
    }
    const auto unpackings = times_unpacked_.find(range.begin);
    if (!packing.worthwhile || (unpackings != times_unpacked_.end() && unpackings->second >= kMostUnpackings)) {
        return nullptr;
    }
    unpack(range, false);
    // The entry comes first: once the target has packed, the original is gone and nothing may fail.
    const auto entry = packed_.emplace(range.end, PackedWeight{weights, range, packing.layout, nullptr}).first;
    try {
        entry->second.memory = packing.is_in_place ? nullptr : device_->target().allocate(packing.size);
        device_->target().pack(weights, packing.layout, *memory_, memory_of(entry->second));
    } catch (const std::exception&) {
        packed_.erase(entry);
        return nullptr;  // the plain weight is slower, and as right
    }
    ++generation_;
    device_->stats().bytes_packed += range.size();
    return &memory_of(entry->second);
}

}  // namespace npu

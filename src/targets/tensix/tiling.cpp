// The permutation of a band, and the conversion of ranges by way of the host.
#include "targets/tensix/tiling.h"

#include <algorithm>
#include <cstring>

#include "program/sizes.h"

namespace npu::tensix {
namespace {

/// The host holds about this much of a range at a time.
constexpr uint64_t kStagingBytes = uint64_t{4} << 20;

uint64_t staging_bytes(const TiledRange& range) {
    return round_up(kStagingBytes, range.band_bytes());
}

/// Where the byte that lies `offset` into plain rows lies in their bands.
uint64_t tiled_offset(uint64_t offset, uint32_t pitch) {
    const uint64_t row = offset / pitch;
    const uint64_t column = offset % pitch;
    return row / kFaceSide * kFaceSide * pitch + column / kFaceRowBytes * kFaceBytes + row % kFaceSide * kFaceRowBytes +
           column % kFaceRowBytes;
}

/// Calls `move(plain, tiled)` with the two offsets of each row of each face.
template <class Move>
void for_each_face_row(uint64_t size, uint32_t pitch, Move move) {
    for (uint64_t row = 0; row < size; row += pitch) {
        uint64_t tiled = tiled_offset(row, pitch);
        for (uint64_t plain = row; plain < row + pitch; plain += kFaceRowBytes, tiled += kFaceBytes) {
            move(plain, tiled);
        }
    }
}

/// Writes some of a band's bytes and no others, since a running program may be writing those. The rows that lie next
/// to each other in a face go together.
void write_part_of_band(RawDram& dram, uint64_t band, uint32_t pitch, uint64_t offset, ConstBytes data) {
    std::vector<std::byte> run;
    uint64_t run_start = 0;
    const uint64_t end = offset + data.size();
    for (uint64_t column = 0; column < pitch; column += kFaceRowBytes) {
        for (uint64_t face_row = offset / pitch * pitch + column; face_row < end; face_row += pitch) {
            const Range part = {std::max(face_row, offset), std::min(face_row + kFaceRowBytes, end)};
            if (part.begin >= part.end) {
                continue;
            }
            const uint64_t place = tiled_offset(part.begin, pitch);
            if (!run.empty() && place != run_start + run.size()) {
                dram.write(band + run_start, run);
                run.clear();
            }
            run_start = run.empty() ? place : run_start;
            const ConstBytes bytes = data.subspan(part.begin - offset, part.size());
            run.insert(run.end(), bytes.begin(), bytes.end());
        }
    }
    dram.write(band + run_start, run);
}

}  // namespace

void tilize(ConstBytes rows, uint32_t pitch, Bytes faces) {
    for_each_face_row(rows.size(), pitch,
                      [&](uint64_t plain, uint64_t tiled) { std::memcpy(&faces[tiled], &rows[plain], kFaceRowBytes); });
}

void untilize(ConstBytes faces, uint32_t pitch, Bytes rows) {
    for_each_face_row(rows.size(), pitch,
                      [&](uint64_t plain, uint64_t tiled) { std::memcpy(&rows[plain], &faces[tiled], kFaceRowBytes); });
}

std::vector<TiledRange> TiledRanges::find(const Range& addresses) const {
    std::vector<TiledRange> found;
    for (auto next = ranges_.upper_bound(addresses.begin); next != ranges_.end() && next->second.overlaps(addresses);
         ++next) {
        found.push_back(next->second);
    }
    return found;
}

/// Calls `visit(part, range)` for the parts in order, with null for those that are plain.
template <class Visit>
void TiledRanges::for_each_part(const Range& addresses, Visit visit) const {
    uint64_t done = addresses.begin;
    for (const TiledRange& range : find(addresses)) {
        if (done < range.begin) {
            visit(Range{done, range.begin}, nullptr);
        }
        const Range part = {std::max(done, range.begin), std::min(addresses.end, range.end)};
        visit(part, &range);
        done = part.end;
    }
    if (done < addresses.end) {
        visit(Range{done, addresses.end}, nullptr);
    }
}

void TiledRanges::write(uint64_t address, ConstBytes data) {
    const std::scoped_lock lock(mutex_);
    write_staged();
    for_each_part({address, address + data.size()}, [&](const Range& part, const TiledRange* range) {
        const ConstBytes bytes = data.subspan(part.begin - address, part.size());
        range != nullptr ? write_tiled(*range, part.begin, bytes) : dram_.write(part.begin, bytes);
    });
}

void TiledRanges::read(uint64_t address, Bytes data) {
    const std::scoped_lock lock(mutex_);
    write_staged();
    for_each_part({address, address + data.size()}, [&](const Range& part, const TiledRange* range) {
        const Bytes bytes = data.subspan(part.begin - address, part.size());
        range != nullptr ? read_tiled(*range, part.begin, bytes) : dram_.read(part.begin, bytes);
    });
}

void TiledRanges::write_tiled(const TiledRange& range, uint64_t address, ConstBytes data) {
    const uint64_t band = range.band_bytes();
    std::vector<std::byte> faces;
    while (!data.empty()) {
        const uint64_t offset = (address - range.begin) % band;
        uint64_t size = std::min<uint64_t>(data.size(), band - offset);
        if (size < band) {
            write_part_of_band(dram_, address - offset, range.pitch, offset, data.first(size));
        } else {
            size = std::min(data.size() / band * band, staging_bytes(range));
            faces.resize(size);
            tilize(data.first(size), range.pitch, faces);
            dram_.write(address, faces);
        }
        address += size;
        data = data.subspan(size);
    }
}

void TiledRanges::read_tiled(const TiledRange& range, uint64_t address, Bytes data) {
    std::vector<std::byte> faces;
    std::vector<std::byte> rows;
    while (!data.empty()) {
        const uint64_t offset = (address - range.begin) % range.band_bytes();
        const uint64_t size = std::min<uint64_t>(data.size(), staging_bytes(range) - offset);
        faces.resize(round_up(offset + size, range.band_bytes()));
        rows.resize(faces.size());
        dram_.read(address - offset, faces);
        untilize(faces, range.pitch, rows);
        std::memcpy(data.data(), &rows[offset], size);
        address += size;
        data = data.subspan(size);
    }
}

template <class Permute>
void TiledRanges::stage(const TiledRange& bands, Permute permute) {
    std::vector<std::byte> before(bands.size());
    std::vector<std::byte> after(bands.size());
    dram_.read(bands.begin, before);
    permute(before, bands.pitch, after);
    staged_address_ = bands.begin;
    staged_ = std::move(after);
    ++generation_;
}

void TiledRanges::write_staged() {
    if (!staged_.empty()) {
        dram_.write(staged_address_, staged_);
        staged_ = {};
    }
}

void TiledRanges::settle() {
    const std::scoped_lock lock(mutex_);
    write_staged();
}

uint64_t TiledRanges::tile(TiledRange wanted) {
    const std::scoped_lock lock(mutex_);
    write_staged();
    uint64_t converted = 0;
    for_each_part(wanted, [&](const Range& part, const TiledRange* range) {
        for (uint64_t begin = part.begin; range == nullptr && begin < part.end; begin += staging_bytes(wanted)) {
            const TiledRange bands = {{begin, std::min(part.end, begin + staging_bytes(wanted))}, wanted.pitch};
            stage(bands, tilize);
            ranges_.emplace(bands.end, bands);
            write_staged();
            converted += bands.size();
        }
    });
    if (const std::vector<TiledRange> parts = find(wanted); parts.size() > 1) {
        const auto last = ranges_.find(parts.back().end);
        last->second.begin = parts.front().begin;
        ranges_.erase(ranges_.find(parts.front().end), last);
        ++generation_;
    }
    return converted;
}

void TiledRanges::untile(TiledRange range) {
    const std::scoped_lock lock(mutex_);
    write_staged();
    ++times_untiled_[range.begin];
    for (auto rest = ranges_.find(range.end); rest != ranges_.end(); rest = ranges_.find(range.end)) {
        range = rest->second;
        const TiledRange bands = {{range.begin, std::min(range.end, range.begin + staging_bytes(range))}, range.pitch};
        stage(bands, untilize);
        rest->second.begin = bands.end;
        if (bands.end == range.end) {
            ranges_.erase(rest);
        }
        write_staged();
    }
}

void TiledRanges::forget(const Range& addresses) {
    const std::scoped_lock lock(mutex_);
    ranges_.erase(ranges_.upper_bound(addresses.begin), ranges_.upper_bound(addresses.end));
    times_untiled_.erase(times_untiled_.lower_bound(addresses.begin), times_untiled_.lower_bound(addresses.end));
    if (addresses.overlaps({staged_address_, staged_address_ + staged_.size()})) {
        staged_.clear();
    }
}

std::vector<TiledRange> TiledRanges::overlapping(const Range& addresses) const {
    const std::scoped_lock lock(mutex_);
    return find(addresses);
}

uint32_t TiledRanges::times_untiled(uint64_t address) const {
    const std::scoped_lock lock(mutex_);
    const auto found = times_untiled_.find(address);
    return found != times_untiled_.end() ? found->second : 0;
}

}  // namespace npu::tensix

// Finds, decodes and evicts weights.
#include "sim/ethosu/operations/weight_cache.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "sim/ethosu/operations/dots.h"

namespace npu::sim::ethosu {
namespace {

/// A reset is noticed between pieces.
constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr size_t kSamples = 1024;
/// In bytes. Weights take little more than one each.
constexpr uint64_t kLongestStream = 2 * WeightCache::kMostWeights;

/// FNV-1a of a sample of the bytes. It only chooses the entry to compare with.
uint64_t digest_of(const WeightShape& shape, const EncodedWeights& encoded) {
    uint64_t digest = 0xcbf29ce484222325;
    const auto mix = [&](uint64_t value) { digest = (digest ^ value) * 0x100000001b3; };
    mix(shape.dense_count());
    mix(shape.ofm_block_depth);
    for (const auto& stream : encoded) {
        mix(stream.size());
        for (size_t i = 0; i < stream.size(); i += stream.size() / kSamples + 1) {
            mix(static_cast<uint64_t>(stream[i]));
        }
    }
    return digest;
}

bool are_equal(std::span<const std::byte> kept, std::span<const std::byte> stream, const Context& context) {
    if (kept.size() != stream.size()) {
        return false;
    }
    for (size_t done = 0; done < kept.size(); done += kPieceBytes) {
        context.poll();
        if (std::memcmp(&kept[done], &stream[done], std::min(kPieceBytes, kept.size() - done)) != 0) {
            return false;
        }
    }
    return true;
}

std::vector<std::byte> copy_of(std::span<const std::byte> stream, const Context& context) {
    std::vector<std::byte> copy;
    copy.reserve(stream.size());
    while (copy.size() < stream.size()) {
        context.poll();
        const auto piece = stream.subspan(copy.size(), std::min(kPieceBytes, stream.size() - copy.size()));
        copy.insert(copy.end(), piece.begin(), piece.end());
    }
    return copy;
}

}  // namespace

const int16_t* WeightCache::dense(const WeightShape& shape, const EncodedWeights& encoded, Context& context) {
    // The same work is counted with and without an entry, so that a stream's fate does not depend on those before it.
    for (uint32_t core = 0; core < shape.cores; ++core) {
        require(shape.stream_count(core) <= kMostWeights / shape.cores &&
                    encoded[core].size() <= kLongestStream / shape.cores,
                "an operation with more than 2^27 weights, or 256 MiB of them, is not modelled");
        context.spend({shape.stream_count(core) + encoded[core].size()});
    }
    const uint64_t digest = digest_of(shape, encoded);
    if (const auto found = by_digest_.find(digest); found != by_digest_.end()) {
        const auto entry = found->second;
        if (entry->shape == shape && are_equal(entry->encoded[0], encoded[0], context) &&
            are_equal(entry->encoded[1], encoded[1], context)) {
            entries_.splice(entries_.begin(), entries_, entry);
            return entry->dense.get();
        }
        drop(entry);
    }
    Entry entry = decode(shape, encoded, context);
    entry.digest = digest;
    while (!entries_.empty() && bytes_ + entry.bytes > kCapacity) {
        drop(std::prev(entries_.end()));
    }
    entries_.push_front(std::move(entry));
    bytes_ += entries_.front().bytes;
    by_digest_[digest] = entries_.begin();
    return entries_.front().dense.get();
}

WeightCache::Entry WeightCache::decode(const WeightShape& shape, const EncodedWeights& encoded,
                                       const Context& context) {
    const uint64_t count = shape.dense_count();
    Entry entry;
    entry.shape = shape;
    // The copy is what gets decoded, because a client can write to the original meanwhile.
    entry.encoded = {copy_of(encoded[0], context), copy_of(encoded[1], context)};
    entry.dense = std::make_unique_for_overwrite<int16_t[]>(count + kDotStep);
    entry.bytes = sizeof entry + encoded[0].size() + encoded[1].size() + (count + kDotStep) * sizeof(int16_t);
    std::fill_n(&entry.dense[count], kDotStep, 0);
    try {
        for (uint32_t core = 0; core < std::min(shape.cores, shape.ofm_depth); ++core) {
            read_weights(shape, core, entry.encoded[core], {entry.dense.get(), count}, [&] { context.poll(); });
        }
    } catch (const WeightError& error) {
        throw Fault(error.what(), Cause::Weights);
    }
    return entry;
}

void WeightCache::drop(Entries::iterator entry) {
    bytes_ -= entry->bytes;
    by_digest_.erase(entry->digest);
    entries_.erase(entry);
}

}  // namespace npu::sim::ethosu

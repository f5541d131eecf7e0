// Encodes MLW. The format's facts are from Vela's mlw_codec, and the names in capitals are its fields'.
//
// Each slice takes the Golomb-Rice divisor, or the fixed width, that makes it shortest. Palettes and runs of zeros are
// not used: they gain nothing on rows that were scaled to fill 8 bits.
#include "targets/ethosu/weights/encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "program/sizes.h"
#include "runtime/error.h"

namespace npu::ethosu {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The format allows 32768. At this size a header costs a weight under 0.005 bits, and a slice stays in the L1 cache.
constexpr size_t kSliceWeights = 8192;
constexpr uint32_t kHeaderBits = 36;
constexpr int kLargestWeight = 255;
/// A code is a weight's magnitude above its sign.
constexpr uint32_t kCodeBits = 9;
constexpr uint32_t kLeastFixedBits = 2;
constexpr uint32_t kMostRemainderBits = 5;
constexpr uint32_t kLargestQuotient = 31;
/// A chunk has this many places for quotients.
constexpr uint32_t kPlaces = 12;

// Values of ZDIV and WDIV.
constexpr uint32_t kNoRuns = 6;
constexpr uint32_t kEndOfStream = 7;
constexpr uint32_t kFixedWidth = 7;

constexpr uint64_t low_bits(uint32_t count) {
    return (uint64_t{1} << count) - 1;
}

/// Fills bytes from their lowest bit. It stores whole words, so it needs 8 bytes of room beyond the last bit.
class BitWriter {
public:
    explicit BitWriter(std::byte* start) : next_(start) {}

    /// At most 56 bits, with none set above them.
    void put(uint64_t value, uint32_t count) {
        pending_ |= value << pending_bits_;
        pending_bits_ += count;
        std::memcpy(next_, &pending_, sizeof pending_);
        next_ += pending_bits_ / 8;
        pending_ >>= pending_bits_ / 8 * 8;
        pending_bits_ %= 8;
    }

    /// The low `count` bits, of which there may be 63.
    void put_long(uint64_t value, uint32_t count) {
        const uint32_t half = count / 2;
        put(value & low_bits(half), half);
        put(value >> half & low_bits(count - half), count - half);
    }

    [[nodiscard]] size_t bits_since(const std::byte* start) const {
        return static_cast<size_t>(next_ - start) * 8 + pending_bits_;
    }

private:
    std::byte* next_;
    uint64_t pending_ = 0;
    uint32_t pending_bits_ = 0;
};

struct Coding {
    bool is_fixed_width = true;
    uint32_t bits = 0;  // of a whole code, or of a remainder
};

Coding shortest_coding(std::span<const uint16_t> codes) {
    std::array<uint32_t, 1U << kCodeBits> counts{};
    for (const uint16_t code : codes) {
        ++counts[code];
    }
    uint32_t largest = counts.size() - 1;
    while (counts[largest] == 0) {
        --largest;
    }

    Coding best{true, std::max(kLeastFixedBits, static_cast<uint32_t>(std::bit_width(largest)))};
    uint64_t best_size = codes.size() * best.bits;
    for (uint32_t bits = 0; bits <= kMostRemainderBits; ++bits) {
        if (largest >> bits > kLargestQuotient) {
            continue;
        }
        uint64_t size = kPlaces;  // the most that pads the last chunk
        for (uint32_t code = 0; code <= largest; ++code) {
            size += uint64_t{counts[code]} * ((code >> bits) + 1 + bits);
        }
        if (size < best_size) {
            best = {false, bits};
            best_size = size;
        }
    }
    return best;
}

/// A quotient takes a place for each two that it holds, and a last place for the rest. A place has a bit in WUNARY0,
/// set if it holds anything. Each that does has a bit in WUNARY1 too, set if it holds two.
struct Unary {
    uint64_t ones = 0;
    uint64_t twos = 0;
    uint32_t places = 0;
    uint32_t filled_places = 0;

    constexpr void append(const Unary& other) {
        ones |= other.ones << places;
        twos |= other.twos << filled_places;
        places += other.places;
        filled_places += other.filled_places;
    }
};

constexpr auto kQuotients = [] {
    std::array<Unary, kLargestQuotient + 1> table{};
    for (uint32_t quotient = 0; quotient < table.size(); ++quotient) {
        const uint32_t filled = (quotient + 1) / 2;
        table[quotient] = {low_bits(filled), low_bits(quotient / 2), quotient / 2 + 1, filled};
    }
    return table;
}();

/// A chunk holds twelve places, and then the remainders of the quotients that ended in the chunk before.
BitWriter put_chunks(BitWriter writer, std::span<const uint16_t> codes, uint32_t bits) {
    Unary unary;
    uint64_t remainders = 0;
    uint32_t remainder_bits = 0;
    uint64_t due = 0;
    uint32_t due_bits = 0;
    auto code = codes.begin();
    while (code != codes.end() || unary.places != 0) {
        for (; unary.places < kPlaces && code != codes.end(); ++code) {
            unary.append(kQuotients[*code >> bits]);
            remainders |= (*code & low_bits(bits)) << remainder_bits;
            remainder_bits += bits;
        }
        // Only the last quotient can spill over, and its filled places come first.
        const uint32_t filled = unary.filled_places - static_cast<uint32_t>(std::bit_width(unary.ones >> kPlaces));
        const bool spills = unary.places > kPlaces;
        writer.put((unary.ones & low_bits(kPlaces)) | (unary.twos & low_bits(filled)) << kPlaces, kPlaces + filled);
        writer.put_long(due, due_bits);

        unary = {unary.ones >> kPlaces, unary.twos >> filled, std::max(unary.places, kPlaces) - kPlaces,
                 unary.filled_places - filled};
        due = remainders;
        due_bits = spills ? remainder_bits - bits : remainder_bits;
        remainders >>= due_bits;
        remainder_bits -= due_bits;
    }
    writer.put_long(due, due_bits);
    return writer;
}

BitWriter put_slice(BitWriter writer, std::span<const uint16_t> codes) {
    const Coding coding = shortest_coding(codes);
    writer.put(kNoRuns, 3);                                            // ZDIV
    writer.put(codes.size() - 1, 15);                                  // SLICELEN
    writer.put(coding.is_fixed_width ? kFixedWidth : coding.bits, 3);  // WDIV
    writer.put(0, 1);                                                  // WTRUNC
    // An empty palette, so that an index is a code. The width of its entries is the fixed width.
    writer.put(1, 1);                                                                    // NEWPAL
    writer.put(0, 5);                                                                    // DIROFS
    writer.put(0, 5);                                                                    // PALSIZE
    writer.put((coding.is_fixed_width ? coding.bits : kCodeBits) - kLeastFixedBits, 3);  // PALBITS

    if (!coding.is_fixed_width) {
        return put_chunks(writer, codes, coding.bits);
    }
    for (const uint16_t code : codes) {
        writer.put(code, coding.bits);
    }
    return writer;
}

void find_codes(std::span<const int16_t> weights, std::vector<uint16_t>& codes) {
    int16_t least = weights.front();
    int16_t most = weights.front();
    for (const int16_t weight : weights) {  // unlike std::ranges::minmax, this has no branch
        least = std::min(least, weight);
        most = std::max(most, weight);
    }
    if (least < -kLargestWeight || most > kLargestWeight) {
        throw Error("an Ethos-U's weights lie between -255 and 255, and these run from {} to {}", least, most);
    }
    codes.resize(weights.size());
    std::ranges::transform(weights, codes.begin(), [](int16_t weight) {
        return static_cast<uint16_t>(std::abs(weight) * 2 + (weight < 0 ? 1 : 0));
    });
}

}  // namespace

std::vector<std::byte> encode_weights(std::span<const int16_t> weights) {
    if (weights.empty()) {
        return {};
    }
    // No slice is longer than at the widest fixed width. The end mark, its padding and the writer need the rest.
    const size_t most_bits = weights.size() * kCodeBits + divide_up(weights.size(), kSliceWeights) * kHeaderBits;
    std::vector<std::byte> stream(most_bits / 8 + size_t{2} * kWeightAlignment);

    BitWriter writer(stream.data());
    std::vector<uint16_t> codes;
    for (size_t at = 0; at < weights.size(); at += kSliceWeights) {
        find_codes(weights.subspan(at, std::min(kSliceWeights, weights.size() - at)), codes);
        writer = put_slice(writer, codes);
    }
    writer.put(kEndOfStream, 3);
    while (writer.bits_since(stream.data()) % (size_t{kWeightAlignment} * 8) != 0) {
        writer.put(1, 1);
    }
    stream.resize(writer.bits_since(stream.data()) / 8);
    return stream;
}

}  // namespace npu::ethosu

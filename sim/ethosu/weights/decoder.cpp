// Decodes MLW. The format's facts are from Vela's mlw_codec, and the names in capitals are its fields'.
//
// A stream is a row of slices, read from each byte's lowest bit. A slice has a header and two lanes of Golomb-Rice
// numbers: indices, which a palette turns into weights, and optionally the length of the run of zeros after each
// weight. The lanes advance together, a chunk at a time. A chunk holds the quotients of the next few numbers of each
// lane, and then the remainders that belong to the chunk before.
#include "sim/ethosu/weights/decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

namespace npu::sim::ethosu {
namespace {

static_assert(std::endian::native == std::endian::little);

// Values of ZDIV and WDIV. The small ones are the bits in a remainder.
constexpr uint32_t kMostRunBits = 3;
constexpr uint32_t kNoRuns = 6;
constexpr uint32_t kEndOfStream = 7;
constexpr uint32_t kMostIndexBits = 5;
constexpr uint32_t kFixedWidth = 7;

/// A code is a weight's magnitude above its sign, in 9 bits.
constexpr uint32_t kCodes = 512;
/// A chunk has this many places for a lane's quotients, or fewer if the remainders are wide.
constexpr uint32_t kPlaces = 12;
constexpr uint32_t kFewerPlaces = 8;
/// Indices wait while they are this far ahead of the runs.
constexpr uint32_t kMostLead = 8;

class Bits {
public:
    explicit Bits(std::span<const std::byte> bytes) : bytes_(bytes) {}

    /// At most 56 bits. Those past the end are zeros, until `check` is called.
    uint64_t take(uint32_t count) {
        const uint64_t at = position_ / 8;
        uint64_t word = 0;
        if (at + sizeof word <= bytes_.size()) {
            std::memcpy(&word, &bytes_[at], sizeof word);
        } else {
            word = last_bytes(bytes_, at);
        }
        word >>= position_ % 8;
        position_ += count;
        return word & ((uint64_t{1} << count) - 1);
    }

    uint32_t field(uint32_t count) { return static_cast<uint32_t>(take(count)); }
    void skip_to_byte() { position_ += -position_ % 8; }
    [[nodiscard]] bool is_at_end() const { return position_ == bytes_.size() * 8; }

    void check() const {
        if (position_ > bytes_.size() * 8) {
            throw WeightError("the weight stream is cut short");
        }
    }

    [[noreturn]] void refuse(const std::string& what) const {
        check();
        throw WeightError("the weight stream has " + what + " before byte " + std::to_string((position_ + 7) / 8));
    }

private:
    static uint64_t last_bytes(std::span<const std::byte> bytes, uint64_t at) {
        uint64_t word = 0;
        if (at < bytes.size()) {
            std::memcpy(&word, &bytes[at], bytes.size() - at);
        }
        return word;
    }

    std::span<const std::byte> bytes_;
    uint64_t position_ = 0;
};

/// One lane of a slice. A number first holds its quotient, and is whole once its remainder has come.
struct Lane {
    std::vector<uint64_t> numbers;
    uint32_t wanted = 0;
    uint32_t remainder_bits = 0;
    uint32_t begun = 0;  // may pass `wanted`, since the last chunk is padded
    uint32_t whole = 0;
    uint64_t quotient = 0;  // so far, of one that goes on in the next chunk

    void start(uint32_t count, uint32_t bits) {
        numbers.resize(std::max<size_t>(numbers.size(), count + kPlaces));
        wanted = count;
        remainder_bits = bits;
        begun = whole = 0;
        quotient = 0;
    }

    /// A place adds one to the quotient if its bit in `ones` is set, and ends it if not.
    void add_unary(uint64_t ones, uint32_t places) {
        for (uint32_t place = 0; place < places; ++place, ones >>= 1) {
            const uint64_t one = ones & 1;
            numbers[begun] = quotient;
            begun += static_cast<uint32_t>(1 - one);
            quotient = (quotient + 1) * one;
        }
    }

    /// A place that is set in `ones` adds one, and one more if the next bit of `twos` is set. Only a place that adds
    /// two lets the quotient go on, and not even that if quotients are truncated.
    void add_paired_unary(uint64_t ones, uint64_t twos, bool is_truncated) {
        const uint64_t may_go_on = is_truncated ? 0 : 1;
        uint64_t* next = &numbers[begun];
        uint64_t sum = quotient;
        for (uint32_t place = 0; place < kPlaces; ++place, ones >>= 1) {
            const uint64_t one = ones & 1;
            const uint64_t two = twos & one;
            const uint64_t goes_on = two & may_go_on;
            twos >>= one;
            sum += one + two;
            *next = sum;
            next += 1 - goes_on;
            sum &= -goes_on;
        }
        begun = static_cast<uint32_t>(next - numbers.data());
        quotient = sum;
    }

    void add_zero_quotients(uint32_t count) {
        std::fill_n(&numbers[begun], count, 0);
        begun += count;
    }

    void read_remainders(Bits& stream, uint32_t until) {
        Bits bits = stream;  // a copy stays in registers
        const uint32_t width = remainder_bits;
        const uint32_t end = std::min(until, wanted);
        for (uint64_t& number : std::span(numbers).subspan(whole, end - whole)) {
            number = number << width | bits.take(width);
        }
        whole = end;
        stream = bits;
    }
};

/// Indices below its size choose an entry, and the rest count up from a first code.
struct Palette {
    std::array<int16_t, kCodes> weights{};
    uint32_t indices = 0;  // that give a weight
    uint32_t fixed_width = 0;

    void read(Bits& bits) {
        const uint32_t first_code = bits.field(5);      // DIROFS
        const uint32_t last_entry = bits.field(5);      // PALSIZE
        const uint32_t entry_bits = bits.field(3) + 2;  // PALBITS
        const uint32_t entries = last_entry == 0 ? 0 : last_entry + 1;
        fixed_width = entries == 0 ? entry_bits : static_cast<uint32_t>(std::bit_width(last_entry));
        indices = std::min(kCodes, kCodes + entries - first_code);
        for (uint32_t index = 0; index < entries; ++index) {
            weights[index] = weight_of(bits.field(entry_bits));
        }
        for (uint32_t index = entries; index < indices; ++index) {
            weights[index] = weight_of(index - entries + first_code);
        }
    }

    static int16_t weight_of(uint32_t code) {
        const auto magnitude = static_cast<int32_t>(code / 2);
        return static_cast<int16_t>(code % 2 == 0 ? magnitude : -magnitude);
    }
};

class Decoder {
public:
    Decoder(std::span<const std::byte> stream, uint64_t most) : bits_(stream), most_(most) {
        // Only runs of zeros take less than a bit a weight.
        weights_.reserve(std::min<uint64_t>(most, stream.size() * 8));
    }

    std::vector<int16_t> decode(const Poll& poll) && {
        // The padding after an end mark reads as more end marks.
        while (has_palette_ || !bits_.is_at_end()) {
            const uint32_t run_bits = bits_.field(3);  // ZDIV
            if (run_bits == kEndOfStream) {
                bits_.skip_to_byte();
                has_palette_ = false;
            } else {
                read_header(run_bits);
                read_chunks();
                expand();
                poll();
            }
            bits_.check();
        }
        return std::move(weights_);
    }

private:
    void read_header(uint32_t run_bits) {
        const uint32_t count = bits_.field(15) + 1;       // SLICELEN
        const uint32_t index_bits = bits_.field(3);       // WDIV
        is_truncated_ = bits_.field(1) != 0;              // WTRUNC
        const bool is_palette_new = bits_.field(1) != 0;  // NEWPAL
        const bool has_runs = run_bits != kNoRuns;
        is_fixed_width_ = index_bits == kFixedWidth;

        if (has_runs && run_bits > kMostRunBits) {
            bits_.refuse("a reserved ZDIV");
        }
        if (!is_fixed_width_ && index_bits > kMostIndexBits) {
            bits_.refuse("a reserved WDIV");
        }
        if (is_palette_new) {
            palette_.read(bits_);
        } else if (!has_palette_) {
            bits_.refuse("a first slice with no palette");
        } else if (has_runs != (runs_.wanted != 0)) {
            bits_.refuse("zero runs switched on or off with no new palette");
        }
        has_palette_ = true;

        indices_.start(count, is_fixed_width_ ? palette_.fixed_width : index_bits);
        // With a new palette, one more run comes before the first weight.
        const uint32_t runs = is_palette_new ? count + 1 : count;
        runs_.start(has_runs ? runs : 0, run_bits);
    }

    void read_chunks() {
        const uint32_t run_places = runs_.remainder_bits < kMostRunBits ? kPlaces : kFewerPlaces;
        const uint32_t fixed_places = indices_.remainder_bits <= kMostIndexBits ? kPlaces : kFewerPlaces;
        while (indices_.whole < indices_.wanted || runs_.whole < runs_.wanted) {
            const uint32_t indices_before = indices_.begun;
            const uint32_t runs_before = runs_.begun;
            const bool indices_wait = runs_.wanted != 0 && indices_before >= runs_before + kMostLead;
            const bool has_indices = indices_before < indices_.wanted && !indices_wait;
            const bool has_runs = runs_before < runs_.wanted && runs_before <= indices_before;

            const uint64_t ones = has_indices && !is_fixed_width_ ? bits_.take(kPlaces) : 0;  // WUNARY0
            if (has_runs) {
                runs_.add_unary(bits_.take(run_places), run_places);  // ZUNARY
            }
            if (has_indices && is_fixed_width_) {
                indices_.add_zero_quotients(fixed_places);
            } else if (has_indices) {
                const uint64_t twos = bits_.take(static_cast<uint32_t>(std::popcount(ones)));  // WUNARY1
                indices_.add_paired_unary(ones, twos, is_truncated_);
            }
            indices_.read_remainders(bits_, indices_before);  // WREMAIN
            runs_.read_remainders(bits_, runs_before);        // ZREMAIN
            bits_.check();
        }
    }

    /// Appends the slice's weights and zeros.
    void expand() {
        const std::span<const uint64_t> indices(indices_.numbers.data(), indices_.wanted);
        std::span<const uint64_t> runs(runs_.numbers.data(), runs_.wanted);
        if (std::ranges::max(indices) >= palette_.indices) {
            bits_.refuse("a weight of more than 9 bits");
        }

        uint64_t count = indices.size();
        for (const uint64_t run : runs) {
            count += run;
        }
        if (count > most_ - weights_.size()) {
            bits_.refuse("more than " + std::to_string(most_) + " weights");
        }
        uint64_t at = weights_.size();
        weights_.resize(at + count);

        if (runs.size() > indices.size()) {
            at += runs.front();
            runs = runs.subspan(1);
        }
        for (size_t i = 0; i < indices.size(); ++i) {
            weights_[at] = palette_.weights[indices[i]];
            at += runs.empty() ? 1 : 1 + runs[i];
        }
    }

    Bits bits_;
    uint64_t most_;
    std::vector<int16_t> weights_;
    Palette palette_;
    bool has_palette_ = false;  // from the first slice until an end mark
    bool is_fixed_width_ = false;
    bool is_truncated_ = false;
    Lane indices_;
    Lane runs_;
};

}  // namespace

std::vector<int16_t> decode_weights(std::span<const std::byte> stream, uint64_t most, const Poll& poll) {
    return Decoder(stream, most).decode(poll);
}

}  // namespace npu::sim::ethosu

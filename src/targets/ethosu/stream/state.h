// What the validator knows of the NPU at a point in a stream. It starts by knowing nothing, since the registers and
// the memories inside the NPU hold whatever an earlier job left there, which may have been another client's.
//
// A broken rule is thrown as an `Error`, to which `validate` adds the offset and the command.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "runtime/error.h"
#include "targets/ethosu/stream/dialect.h"
#include "targets/ethosu/stream/validator.h"

namespace npu::ethosu {

inline constexpr int64_t kAddressLimit = int64_t{1} << kAddressBits;

/// Out of line, so that a check costs its caller only a branch.
template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(fmt::format_string<const Arguments&...> rule,
                                                   Arguments... arguments) {
    throw Error(rule, std::as_const(arguments)...);
}

constexpr int64_t sign_extend(uint64_t value, uint32_t bits) {
    return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

/// The costly parts of checking an operation. What each finds follows from the registers alone.
enum class Part : uint8_t {
    MixedIfm,
    SeparateIfm,
    Operand,
    SecondOperand,
    Accumulators,
    Weights,
    WeightsInIfm2,
    Resize,
    Ofm
};

/// Each holds its command's parameter, followed by the payload if there is one: an address is thus whole.
class Registers {
public:
    explicit Registers(const Dialect& dialect) : dialect_(dialect) { values_.fill(kUnset); }

    void set(Code code, uint64_t value) {
        values_[slot_of(code)] = value;
        checked_parts_ = 0;
    }
    void forget(Code code) { set(code, kUnset); }

    /// True only the first time that it is asked after a register was set. This keeps a stream that has an operation in
    /// every word from costing many times more than any other.
    [[nodiscard]] bool is_unchecked(Part part) {
        const uint32_t bit = 1U << static_cast<uint32_t>(part);
        return (std::exchange(checked_parts_, checked_parts_ | bit) & bit) == 0;
    }

    /// Refuses a register that this stream has not set.
    uint64_t operator[](Code code) const {
        const uint64_t value = values_[slot_of(code)];
        if (value == kUnset) {
            refuse_unset(code);
        }
        return value;
    }

    /// For those that move no address, but on which the result depends.
    template <class... Codes>
    void need(Codes... codes) const {
        if ((values_[slot_of(codes)] | ...) == kUnset) {
            (static_cast<void>((*this)[codes]), ...);
        }
    }

    /// Of a register that holds a count less one.
    [[nodiscard]] int64_t count(Code code) const { return static_cast<int64_t>((*this)[code]) + 1; }
    [[nodiscard]] int64_t stride(Code code) const { return sign_extend((*this)[code], kAddressBits); }

private:
    static constexpr uint64_t kUnset = UINT64_MAX;  // no command has more than 48 bits

    [[noreturn, gnu::cold, gnu::noinline]] void refuse_unset(Code code) const {
        throw Error("it depends on {}, which this stream has not given", dialect_.name(code));
    }

    const Dialect& dialect_;
    std::array<uint64_t, kSlots> values_;
    uint32_t checked_parts_ = 0;
};

/// Which slots of the look-up tables hold this stream's own data. A transfer counts only once it must have ended.
class Tables {
public:
    /// A bit for each slot from `first` up to `end`.
    static constexpr uint8_t slots(uint64_t first, uint64_t end) {
        return first < end ? static_cast<uint8_t>((1U << end) - (1U << first)) : 0;
    }

    /// Every transfer comes here, even one that fills no slot, since it pushes older ones out of the DMA's queue.
    void start_transfer(uint8_t filled, uint32_t queue_length) {
        under_way_ = (under_way_ << 8) | filled;
        wait_until(queue_length);
    }

    void wait_until(uint32_t transfers_left) {
        for (uint64_t ended = under_way_ >> (8 * transfers_left); ended != 0; ended >>= 8) {
            loaded_ |= static_cast<uint8_t>(ended);
        }
        under_way_ &= (uint64_t{1} << (8 * transfers_left)) - 1;
    }

    [[nodiscard]] bool hold(uint8_t wanted) const { return (loaded_ & wanted) == wanted; }

private:
    uint64_t under_way_ = 0;  // a byte of slots for each transfer, the newest lowest
    uint8_t loaded_ = 0;
};

struct Shape {
    int64_t height = 0;
    int64_t width = 0;
    int64_t depth = 0;

    bool operator==(const Shape&) const = default;
};

/// What a U85's last operation left inside it for the next one.
struct Handover {
    Shape shape;  // of its OFM
    Shape block;
    uint32_t chain_buffers = 0;  // a bit for each that the open chain has filled
    bool has_accumulators = false;
    uint32_t accumulator = 0;  // their type
};

struct State {
    explicit State(const Chip& npu) : chip(npu), is_u85(npu.product() == Product::U85), registers(Dialect::of(npu)) {}

    /// Notes that `what` touches the bytes from `first` up to `end` of a region.
    void touch(const char* what, uint64_t region, int64_t first, int64_t end, bool is_written) {
        if (first < 0) {
            refuse("{} would reach {} bytes before the start of region {}", what, -first, region);
        }
        if (end > kAddressLimit) {
            refuse("{} would reach past the {} bits of an address", what, kAddressBits);
        }
        RegionUse& use = footprint[region];
        use.bytes = std::max(use.bytes, static_cast<uint64_t>(end));
        use.is_written |= is_written;
    }

    Chip chip;
    bool is_u85;
    Registers registers;
    Tables tables;
    Handover handover;
    Footprint footprint;
};

/// OP_DMA_START.
void check_transfer(State& state);

}  // namespace npu::ethosu

// Which commands a chip has, what they are called, and which of their bits and values mean something.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "targets/ethosu/chip.h"
#include "targets/ethosu/stream/commands.h"

namespace npu::ethosu {

/// Every code of either chip is made of these bits.
inline constexpr uint32_t kNumberBits = 0x1ff;
inline constexpr uint32_t kSlots = 2 * (kNumberBits + 1);

/// A code's place in a table of `kSlots`.
constexpr uint32_t slot_of(Code code) {
    return (static_cast<uint32_t>(code) & kNumberBits) + (has_payload(code) ? kSlots / 2 : 0);
}

/// A field of which only some values are defined.
struct Choice {
    Field field{0, 0};
    uint64_t values = 0;  // a bit for each
    const char* name = nullptr;
};

struct Syntax {
    Code code = Code::Stop;
    const char* name = nullptr;
    uint32_t plain_bits = 0;  // of the parameter, in which any value is defined
    std::array<Choice, 4> choices{};
    uint32_t payload_bits = UINT32_MAX;
};

class Dialect {
public:
    /// The U85's, or else the U65's.
    static const Dialect& of(const Chip& chip);

    struct Entry {
        const Syntax* syntax = nullptr;
        uint32_t parameter_bits = 0;  // plain ones, and those of the choices
    };

    /// Its syntax is null if the chip has no such command.
    [[nodiscard]] Entry find(Code code) const {
        return (static_cast<uint32_t>(code) & ~(kNumberBits | kPayloadBit)) == 0 ? entries_[slot_of(code)] : Entry{};
    }
    [[nodiscard]] std::string name(Code code) const;

private:
    explicit Dialect(Product product);

    std::array<Entry, kSlots> entries_{};
};

}  // namespace npu::ethosu

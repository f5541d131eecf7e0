// The configuration registers that are modelled, by what they do. A card keeps the values of its last user, so reading
// one that was never written is a hazard.
#pragma once

#include <array>
#include <cstdint>

namespace npu::sim::tensix {

/// Those that WRCFG writes. Where there are several, the unpacker's or packer's number is added to the first.
namespace shared {
enum : uint8_t {
    kFormatOverride = 0,
    kFormats = kFormatOverride + 1,
    kZeroFlags = kFormats + 1,
    kDstAccess = kZeroFlags + 1,
    kDescriptor = kDstAccess + 1,
    kDimensions = kDescriptor + 2,
    kUnpackMode = kDimensions + 2,
    kUnpackContext = kUnpackMode + 2,
    kUnpackBase = kUnpackContext + 2,
    kUnpackStridesZw = kUnpackBase + 2,
    kUnpackStridesXy = kUnpackStridesZw + 2,
    kUnpackAddsCounters = kUnpackStridesXy + 1,
    kUnpackOutput = kUnpackAddsCounters + 1,
    kUnpackLine = kUnpackOutput + 1,
    kUnpackOffset = kUnpackLine + 1,
    kPackStridesXy = kUnpackOffset + 1,
    kPackStridesZw = kPackStridesXy + 1,
    kPackOutputStridesXy = kPackStridesZw + 1,
    kPackOutputStridesZw = kPackOutputStridesXy + 1,
    kPackOutputBase = kPackOutputStridesZw + 1,
    kPackRead = kPackOutputBase + 1,
    kEdgeRows = kPackRead + 1,
    kEdgeMask = kEdgeRows + 1,
    kPackCounters = kEdgeMask + 1,
    kPackSections = kPackCounters + 4,
    kPackAddress = kPackSections + 4,
    kPackFormats = kPackAddress + 4,
    kPackAccumulate = kPackFormats + 4,
    kPackRow = kPackAccumulate + 4,
    kUnpackZeros = kPackRow + 4,  ///< Of all that may only be 0, and are taken to be so until written.
};
}  // namespace shared

/// A thread's own, which SETC16 writes. An address mode's number is added to the first of its kind.
namespace own {
enum : uint8_t {
    kState = 0,
    kDstOffset = kState + 1,
    kExplicitFormatA = kDstOffset + 1,
    kExplicitFormatB = kExplicitFormatA + 1,
    kModeBank = kExplicitFormatB + 1,
    kSourceASet = kModeBank + 1,
    kKeepBanks = kSourceASet + 1,
    kFidelityBase = kKeepBanks + 1,
    kUnpackContexts = kFidelityBase + 1,
    kSourceMode = kUnpackContexts + 1,
    kDstMode = kSourceMode + 8,
    kBiasMode = kDstMode + 8,
    kPackMode = kBiasMode + 8,
    kZero = kPackMode + 4,  ///< It may only be 0, and is taken to be so until written.
};
}  // namespace own

struct RegisterForm {
    const char* name = nullptr;
    uint32_t bits = 0;  ///< Any other selects something that is not modelled.
    uint16_t index = 0;
    uint8_t role = 0;
    uint8_t readers = 0;  ///< A bit for each `Unit`.
};

struct RegisterMap {
    std::array<RegisterForm, 256> by_index{};
    uint64_t roles = 0;  ///< A bit for each that the chip has.
};

class Registers {
public:
    enum class Kind { Shared, Own };

    Registers(Kind kind, bool blackhole);

    /// Refuses a register or a value that is not modelled.
    [[nodiscard]] const RegisterForm& form_for(uint32_t index, uint32_t value) const;

    [[nodiscard]] bool holds(unsigned role, uint32_t value) const { return is_defined(role) && values_[role] == value; }

    void write(unsigned role, uint32_t value) {
        values_[role] = value;
        defined_ |= uint64_t{1} << role;
    }

    /// One that the chip lacks is 0.
    uint32_t operator[](unsigned role) const {
        require(role);
        return values_[role];
    }

    /// For registers that may only be 0, but still have to be written.
    template <class... Roles>
    void require(Roles... roles) const {
        const uint64_t missing = (... | (uint64_t{1} << roles)) & ~defined_;
        if (missing != 0) [[unlikely]] {
            report_undefined(missing);
        }
    }

private:
    [[nodiscard]] bool is_defined(unsigned role) const { return (defined_ >> role & 1) != 0; }
    [[noreturn]] void report_undefined(uint64_t roles) const;

    const RegisterMap* map_;
    const char* title_;
    uint64_t defined_;
    std::array<uint32_t, 64> values_{};
};

/// As registers number them.
enum class Format : uint8_t { Fp32 = 0, Fp16 = 1, Tf32 = 4, Bf16 = 5, Bfp8 = 6 };

constexpr uint32_t bytes_of(Format format) {
    return 4U >> (static_cast<uint32_t>(format) & 3);
}

/// Refuses a format that is not modelled.
Format format_from(uint32_t number);

}  // namespace npu::sim::tensix

// The Dst register in its 32-bit view (Dst.md), and who last used each part of it.
#pragma once

#include "sim/tensix/coprocessor/fault.h"
#include "sim/tensix/coprocessor/lanes.h"
#include "sim/tensix/coprocessor/ordering.h"

namespace npu::sim::tensix {

inline constexpr uint32_t kColumns = 16;

struct alignas(64) Row {
    Words halves[2];
};

class Dst {
public:
    static constexpr uint32_t kRows = 512;
    static constexpr uint32_t kAddresses = 1024;
    static constexpr uint32_t kBlockRows = 8;  ///< What the matrix unit takes at once.

    /// Its contents at power-on are unpredictable. A NaN shows where they are used.
    Dst() {
        rows_.fill({{splat(kQuietNan), splat(kQuietNan)}});
        cleared_.fill(false);
    }

    /// The upper half of the addresses reaches the upper half of the rows, twice.
    static constexpr uint32_t row_at(uint32_t address) {
        return address % kAddresses < kRows ? address % kRows : address % (kRows / 2) + kRows / 2;
    }

    [[nodiscard]] const Row& read(uint32_t row) const { return cleared_[row] ? kZeros : rows_[row]; }

    /// Columns that are then left unwritten have what they had before any `clear`.
    Row& write(uint32_t row) {
        cleared_[row] = false;
        return rows_[row];
    }

    /// The same for several rows. Gives row 0.
    Row* write(uint32_t first, uint32_t count) {
        std::fill_n(&cleared_[first], count, false);
        return rows_.data();
    }

    void clear(uint32_t first, uint32_t count) { std::fill_n(&cleared_[first], count, true); }

    /// Notes an access. This is stricter than a card, which would hold a few of these back by itself.
    void use(Unit unit, bool writes, uint32_t first, uint32_t count, uint64_t epoch, const Epochs& known) {
        for (uint32_t group = first / kGroupRows; group <= (first + count - 1) / kGroupRows; ++group) {
            Uses& uses = uses_[group];
            if (uses.writer != unit && uses.written > known[uses.writer]) [[unlikely]] {
                report(group, uses.writer, "writing");
            }
            if (!writes) {
                (unit == kPacker ? uses.packed : uses.loaded) = epoch;
                continue;
            }
            if (uses.packed > known[kPacker]) [[unlikely]] {
                report(group, kPacker, "reading");
            }
            if (unit != kVector && uses.loaded > known[kVector]) [[unlikely]] {
                report(group, kVector, "reading");
            }
            uses.writer = unit;
            uses.written = epoch;
        }
    }

private:
    static constexpr uint32_t kGroupRows = 4;
    static constexpr Row kZeros{};

    /// Epochs. Only the packer and the vector unit read without writing.
    struct Uses {
        uint64_t written = 0;
        uint64_t packed = 0;
        uint64_t loaded = 0;
        Unit writer = kMatrix;
    };

    [[noreturn]] static void report(uint32_t group, Unit other, const char* doing) {
        hazard("it uses Dst rows {} to {}, which {} may still be {}: nothing has waited for it", group * kGroupRows,
               (group + 1) * kGroupRows - 1, kUnitNames[other], doing);
    }

    std::array<Row, kRows> rows_;
    std::array<bool, kRows> cleared_;
    std::array<Uses, kRows / kGroupRows> uses_{};
};

}  // namespace npu::sim::tensix

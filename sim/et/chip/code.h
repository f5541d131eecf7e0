// The instructions around a launch's entry point, each decoded when a hart first reaches it.
#pragma once

#include <vector>

#include "sim/et/chip/chip.h"
#include "sim/et/chip/sparse_array.h"
#include "sim/et/chip/state.h"

namespace npu::sim::et {

class Code {
public:
    static constexpr uint64_t window_bytes = uint64_t{16} << 20;

    explicit Code(Dram& dram) : dram_(dram) {}

    /// Forgets all that was decoded, and says so, if the entry point or any of those instructions has changed.
    bool refresh(uint64_t entry);

    [[nodiscard]] const Op* at(uint64_t address) {
        const uint64_t offset = address - origin_;
        if (offset < window_bytes && offset % 4 == 0 && ops_[offset / 4].run != nullptr) {
            return &ops_[offset / 4];
        }
        return reach(address);
    }

    [[nodiscard]] uint64_t address_of(const Op* op) const { return origin_ + 4 * static_cast<uint64_t>(op - &ops_[0]); }

    [[nodiscard]] const Op* first() const { return &ops_[0]; }
    [[nodiscard]] uint32_t word_of(const Op* op) const { return words_[op - first()]; }

    /// The handler of an instruction that is not decoded yet. It decodes it, and gives the same instruction.
    static const Op* decode_first(Hart& hart, const Op* op);
    /// For an instruction that no hart may ever reach. False if it can't be decoded.
    bool decode_ahead(const Op* op);

private:
    [[nodiscard]] uint32_t fetch(uint64_t address) const;
    const Op* reach(uint64_t address);
    void decode(uint64_t address);

    Dram& dram_;
    SparseArray<Op> ops_{window_bytes / 4};
    SparseArray<uint32_t> words_{window_bytes / 4};
    std::vector<uint32_t> reached_;
    uint64_t origin_ = 0;
};

}  // namespace npu::sim::et

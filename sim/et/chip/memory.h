// The address map that a hart sees: DRAM and the shires' scratchpads, behind the checker and the timing model.
#pragma once

#include "sim/et/chip/chip.h"
#include "sim/et/chip/coherence.h"

namespace npu::sim::et {

class Timing;

class Memory {
public:
    Memory(Engine& engine, Dram& dram, const ChipOptions& options);

    /// `timing` may be null.
    void start(Timing* timing);

    [[nodiscard]] Place locate(const Hart& hart, uint64_t address) {
        const uint64_t offset = address - Dram::base;
        if (offset < Dram::size) {
            return {address, dram_ + offset, static_cast<LineNumber>(offset / line_bytes)};
        }
        const uint64_t named = (address - scratchpad_base) / scratchpad_stride;
        const uint64_t shire = named == own_scratchpad ? hart.shire() : named;
        if (shire >= shire_count || address % scratchpad_stride >= scratchpad_bytes) [[unlikely]] {
            return nowhere(address);
        }
        const uint64_t index = shire * scratchpad_stride + address % scratchpad_stride;
        const auto line = static_cast<LineNumber>(first_scratchpad_line + index / line_bytes);
        if (coherence.untouched(line)) [[unlikely]] {
            fill_with_junk(line);
        }
        return {address, &scratchpads_[index], line};
    }

    /// The bytes for an access that stays inside one line. Traps outside memory.
    template <Path path, Access access>
    [[nodiscard]] std::byte* reach(Hart& hart, uint64_t address);

    /// A plain load or store, which may cross into the next line.
    void load(Hart& hart, uint64_t address, void* to, uint32_t bytes);
    void store(Hart& hart, uint64_t address, const void* from, uint32_t bytes);

    /// Ends an asynchronous load, and objects if its source was written in the meantime.
    void land(const Hart& hart, Flight& flight);

    Coherence coherence;

private:
    static Place nowhere(uint64_t address);
    void fill_with_junk(LineNumber line);

    std::byte* dram_;
    SparseArray<std::byte> scratchpads_{shire_count * scratchpad_stride};
    Timing* timing_ = nullptr;
    ChipOptions options_;
};

}  // namespace npu::sim::et

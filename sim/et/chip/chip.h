// The compute array of a simulated ET-SoC-1: 32 shires of 64 harts, which run machine code out of the card's memory.
// Include paths in sim/ are written from the repository's root. docs/et-simulator.md says what is modelled and checked.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace npu::sim::et {

/// The card's memory, at its real addresses. It starts as zeros, and costs the host only the pages that are touched.
class Dram {
public:
    static constexpr uint64_t base = 0x80'0000'0000;
    static constexpr uint64_t size = uint64_t{32} << 30;

    /// Throws std::system_error if the host refuses the address space.
    Dram();
    ~Dram();
    Dram(const Dram&) = delete;
    Dram& operator=(const Dram&) = delete;

    [[nodiscard]] static constexpr bool contains(uint64_t address, uint64_t count) {
        return address - base <= size && count <= size - (address - base);
    }

    /// Throws std::out_of_range unless all the bytes exist. Another thread may read them during a launch.
    [[nodiscard]] std::span<std::byte> bytes(uint64_t address, uint64_t count);

private:
    std::byte* data_;
};

struct ChipOptions {
    /// Decides the order of the harts, and the junk in registers and scratchpads.
    uint64_t seed = 0;
    /// Runs the timing model, which is several times slower.
    bool timing = false;
    /// Memory behaves as if the caches were coherent: the memory checker objects to nothing, and scratchpads start as
    /// zeros. Only for measuring other people's kernels, which race on purpose.
    bool coherent_memory = false;
};

struct Range {
    uint64_t address = 0;
    uint64_t bytes = 0;
};

struct Launch {
    uint64_t entry = 0;
    uint64_t arguments = 0;    ///< Arrives in a0.
    uint64_t environment = 0;  ///< Arrives in a1.
    uint32_t shire_mask = 1;
    /// Hart h owns the `stack_bytes` below stack_base - h * stack_bytes, and starts with sp 32 below that address.
    /// Both are multiples of 64.
    uint64_t stack_base = 0;
    uint64_t stack_bytes = 0;
    /// For timing only: memory that starts in the L3, as what the launch before has used would. The rest is in DRAM.
    std::span<const Range> warm = {};
};

struct LaunchResult {
    enum class Kind {
        Done,
        Failed,     ///< A hart returned a negative result, which is in `value`. The other harts ran on.
        Trapped,    ///< `cause` and `value` are the hart's mcause and mtval.
        Violation,  ///< A checker objected, or the code needs something that is not modelled. `value` is the address.
        Deadlock,
        Aborted,
    };

    Kind kind = Kind::Done;
    uint32_t hart = 0;  ///< 64 * shire + 2 * minion + thread.
    uint64_t pc = 0;
    uint64_t cause = 0;
    uint64_t value = 0;
    std::string message;  ///< Empty when done. Otherwise a sentence that names the hart and the pc.
    uint64_t cycles = 0;  ///< Modelled, from the first instruction to the last return. 0 without timing.
    uint64_t instructions = 0;
};

class Engine;

class Chip {
public:
    static constexpr uint32_t shires = 32;
    static constexpr uint32_t harts_per_shire = 64;
    static constexpr uint64_t cycles_per_second = 600'000'000;

    /// Throws std::runtime_error on a CPU without AVX2, FMA and F16C.
    Chip(Dram& dram, ChipOptions options);
    ~Chip();
    Chip(const Chip&) = delete;
    Chip& operator=(const Chip&) = delete;

    /// Starts every hart of the chosen shires in U-mode, and runs until all have returned, one goes wrong or `abort` is
    /// set. The caches are then empty, as the firmware leaves them. One launch at a time.
    [[nodiscard]] LaunchResult run(const Launch& launch, const std::atomic<bool>& abort);

private:
    Dram& dram_;
    ChipOptions options_;
    std::unique_ptr<Engine> engine_;
};

}  // namespace npu::sim::et

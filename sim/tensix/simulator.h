// A simulated Tenstorrent card, seen as a process sees /dev/tenstorrent/N. This is the only header that src/ may
// include.
//
// Behind these calls stand a model of the kernel driver, tt-kmd (board/), and the chip (chip/, coprocessor/). Simulated
// time moves only inside `advance`. Any thread may call any function; calls take turns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace npu::sim::tensix {

enum class Card : uint8_t {
    P100a,      ///< Blackhole: 12 columns of 10 cores, 7 DRAM banks.
    P150,       ///< Blackhole: 12 columns of 10 cores, 8 DRAM banks.
    N150,       ///< Wormhole: 9 rows of 8 cores, 6 DRAM banks.
    N300,       ///< Its first chip. Wormhole: 8 rows of 8 cores, 6 DRAM banks.
    Grayskull,  ///< Answers the two ioctls for information, and nothing else.
    Unknown,    ///< Likewise, with a PCI device id that no card has.
};

/// A part of the card that does not work, for tests of what the host then says.
enum class Defect : uint8_t {
    None,
    Telemetry,  ///< The ARC has published no table: its pointers are zero.
    L1,         ///< The host reads the defective core's L1 with the low bit of every word stuck at 1.
    Dram,       ///< Likewise the defective bank.
    Boot,       ///< The defective core's RISC-Vs never leave reset.
    Matrix,     ///< MVMUL adds nothing to Dst, on all cores.
    Multicast,  ///< The defective core acknowledges other cores' multicasts, and drops their data.
};

struct DriverVersion {
    uint8_t major = 2;
    uint8_t minor = 10;
    uint8_t patch = 0;
};

struct Options {
    Card card = Card::P150;
    DriverVersion driver = {};

    /// Bit i takes out the i-th Tensix column (Blackhole, of 14) or row (Wormhole, of 10), counted along NoC 0.
    /// Unset: as many as the card has harvested.
    std::optional<uint32_t> harvested_lines = {};
    /// Harvests more, until this many columns (of 10 cores) or rows (of 8) are left. 0: no more. For quick tests.
    uint32_t lines = 0;
    /// Blackhole only: the DRAM bank that is taken out. Unset: one on a p100a, none on a p150.
    std::optional<uint32_t> harvested_bank = {};
    /// Of each DRAM bank; 0 means the card's. Only pages that are touched take host memory.
    uint64_t bank_bytes = 0;
    /// Without an IOMMU, the driver pins only what is physically contiguous: here, a single page.
    bool iommu = true;
    bool knows_power = true;     ///< Older firmware lacks the message, and the ioctl then gives EINVAL.
    uint64_t foreign_locks = 0;  ///< A bit for each of the driver's locks that another process holds.
    /// How many of the first resets give EBUSY, how many then leave the chip as it is and say that they failed, and how
    /// many POST_RESETs come before the chip is back.
    uint32_t refused_resets = 0;
    uint32_t failed_resets = 0;
    uint32_t early_finishes = 0;

    uint64_t seed = 0;    ///< Of random delays to RISC-Vs, NoC transfers and Tensix units. 0: none.
    bool timing = false;  ///< Runs the timing model. Without it, cycles only order events.
    Defect defect = Defect::None;
    uint32_t defective = 0;  ///< A working core, counted row by row, or a working bank, counted by its coordinates.
};

/// Why `advance` returned.
enum class State : uint8_t {
    Running,  ///< The cycles are used up.
    Asleep,   ///< Nothing is in flight, and every RISC-V is in reset or waits. Only the host can change that.
    Faulted,  ///< A hazard, or something that is not modelled: see `fault`. It stays so until the chip is reset.
};

/// Totals since construction. A reset does not clear them.
struct Counters {
    uint64_t cycles = 0;         ///< Stands still while the chip is asleep. The tiles' wall clocks show the same.
    uint64_t instructions = 0;   ///< Of all RISC-Vs, without the turns of a polling loop that were slept through.
    uint64_t matrix_cycles = 0;  ///< In which a matrix unit was busy, summed over the cores.
    uint64_t dram_read_bytes = 0;
    uint64_t dram_written_bytes = 0;
    uint64_t noc_requests = 0;
};

/// What the card is made of, for benchmarks and tests. A driver learns it from the ARC's telemetry.
struct Description {
    uint32_t cores = 0;
    uint32_t banks = 0;
    uint64_t bank_bytes = 0;
    double cycles_per_second = 0;
    double dram_bytes_per_second = 0;  ///< The peak of all banks.
};

class Simulator {
public:
    /// Throws std::invalid_argument if the options are out of range.
    explicit Simulator(Options options);
    ~Simulator();
    Simulator(const Simulator&) = delete;
    Simulator& operator=(const Simulator&) = delete;

    [[nodiscard]] const Options& options() const { return options_; }
    [[nodiscard]] Description description() const;

    /// The system calls, for one opener at a time. An int is the result, or minus the errno. Closing does the
    /// registered NoC write, frees the windows and locks and unpins the pages; the chip keeps its state.
    ///
    /// The ioctls are tt-kmd's numbers 0 (device information), 5 (driver information), 6 (reset), 7 and 10 (pin and
    /// unpin pages), 8 (locks), 11 to 13 (allocate, free and configure a window), 14 (NoC write at close) and 15
    /// (power). As with tt-kmd, an ASIC reset (flags 3 to 5) frees the windows and pins, and POST_RESET (6) must
    /// follow. If that fails, only RESTORE_STATE (0) restores the chip. Until it is restored, any access faults it,
    /// also one at closing.
    [[nodiscard]] int open();
    void close();
    [[nodiscard]] int ioctl(uint32_t request, void* argument);

    /// Loads and stores through a window. `offset` is one of the mmap offsets that allocating the window gave, plus the
    /// place in it. They take effect at once. An access that reaches nothing faults the chip, and reads as all ones.
    void read(uint64_t offset, std::span<std::byte> bytes);
    void write(uint64_t offset, std::span<const std::byte> bytes);

    /// Runs the chip for at most `cycles`. Pinned pages are read and written only in here.
    State advance(uint64_t cycles);
    /// Names the core, the RISC-V, its pc and the hazard. Empty unless faulted.
    [[nodiscard]] std::string fault() const;
    /// Says what the RISC-Vs wait for, the rarest places first: for a caller that did not expect the chip to sleep.
    [[nodiscard]] std::string sleepers() const;
    [[nodiscard]] Counters counters() const;

    /// Stops the RISC-Vs of the `core`-th working core, counted row by row, until the chip is reset.
    void hang(uint32_t core);

private:
    struct Board;

    Options options_;
    std::unique_ptr<Board> board_;
};

}  // namespace npu::sim::tensix

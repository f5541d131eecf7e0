// The Tensix coprocessor of one core, as its RISC-Vs see it.
//
// It has no events of its own. An instruction takes effect as soon as what it waits for has been pushed, and the
// cycle at which it would end on a card is worked out then. That is sound because any access that could tell the
// difference is a hazard, and is flagged by what software has waited for, whatever the times were.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "sim/tensix/coprocessor/fault.h"
#include "sim/tensix/coprocessor/l1.h"

namespace npu::sim::tensix {

class Coprocessor {
public:
    static constexpr unsigned kThreads = 3;
    /// A time that depends on instructions that have not been pushed yet. Ask again after a push on another thread.
    static constexpr uint64_t kNever = ~uint64_t{0};

    struct Options {
        bool blackhole = true;
        uint64_t seed = 0;           ///< Of the units' random delays. With 0 there are none.
        bool broken_matrix = false;  ///< A defect, for tests of diagnostics: MVMUL adds nothing.
        bool portable = false;       ///< Leaves the host's AVX2 unused. Results are the same.
    };

    struct Counters {
        uint64_t instructions = 0;   ///< After replay.
        uint64_t matrix_cycles = 0;  ///< One an MVMUL.
        uint64_t vector_cycles = 0;
        uint64_t unpacked_bytes = 0;
        uint64_t packed_bytes = 0;
    };

    Coprocessor(const Options& options, L1& l1);
    ~Coprocessor();
    Coprocessor(const Coprocessor&) = delete;
    Coprocessor& operator=(const Coprocessor&) = delete;

    /// Offers an instruction (opcode in the top byte) at cycle `now`. Gives the cycle at which the thread's FIFO
    /// takes it, until which the RISC-V stalls; or `kNever`, and then it was not taken. Throws a `CoreFault`, which
    /// may be about another thread that this instruction released.
    uint64_t push(unsigned thread, uint32_t instruction, uint64_t now);

    /// The load that waits for a thread to finish all that it was given. Gives the cycle at which the load returns,
    /// and counts that work as waited for; or `kNever`, and then nothing has changed.
    uint64_t drain(unsigned thread, uint64_t now);

    /// What a thread that gave `kNever` waits for, for the report of a deadlock. Empty if it is not blocked.
    [[nodiscard]] std::string blocked_on(unsigned thread) const;

    /// As at power-on: nothing is queued, no configuration counts as written, and L1 is not in use. The counters stay.
    void reset();

    [[nodiscard]] const Counters& counters() const { return counters_; }

private:
    class Frontend;

    Options options_;
    L1& l1_;
    Counters counters_;
    std::unique_ptr<Frontend> frontend_;  ///< Made for the first instruction, since most runs leave cores idle.
};

}  // namespace npu::sim::tensix

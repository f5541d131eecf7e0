// Fetches commands and carries them out, each to its end before the next.
#pragma once

#include <cstdint>

#include "sim/ethosu/checks/hazards.h"
#include "sim/ethosu/context.h"
#include "sim/ethosu/operations/weight_cache.h"
#include "sim/ethosu/settings.h"

namespace npu::sim::ethosu {

/// QBASE and QSIZE.
struct Queue {
    uint64_t address = 0;
    uint32_t size = 0;
};

enum class Signal : uint8_t { None, Interrupt, Stop };

struct Step {
    uint32_t next = 0;  // the offset of the next command
    Signal signal = Signal::None;
    uint32_t mask = 0;  // of the signal
};

class Sequencer {
public:
    explicit Sequencer(uint32_t cores) : cores_(cores) {}

    /// Only a reset clears the settings and SHRAM: they pass from one stream to the next.
    void reset();
    /// Before a stream's first command, when nothing is in flight.
    void begin() { hazards_ = {}; }
    /// Carries out the command at that offset. Throws a `Fault`, or `Interrupted`.
    Step step(Bus& bus, const Queue& queue, uint32_t position, Context& context);

    [[nodiscard]] Shram& shram() { return shram_; }

private:
    void operate(Kind kind, uint32_t mode, Context& context);

    uint32_t cores_;
    Settings settings_;
    Shram shram_{};
    Hazards hazards_;
    WeightCache weights_;
};

}  // namespace npu::sim::ethosu

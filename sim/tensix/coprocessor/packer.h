// The packers, which move rows of Dst to L1 (PACR.md and Packers/). Wormhole has four. Blackhole has one, which reads
// up to four rows at once.
#pragma once

#include "sim/tensix/coprocessor/state.h"

namespace npu::sim::tensix {

class Packers {
public:
    /// What the registers say, but for addresses.
    struct Setup {
        Format output;
        bool accumulates;
        uint32_t y_stride;  ///< In elements of Dst.
        uint32_t z_stride;
        uint32_t w_stride;
    };

    explicit Packers(Backend& backend) : backend_(backend) {}

    void pack(Thread& thread, uint32_t instruction);

private:
    /// What one instruction takes.
    struct Shape {
        unsigned packers;
        uint32_t count;  ///< Elements, for each packer.
        uint32_t first_row;
        uint32_t row_step;
    };

    [[nodiscard]] Setup read_setup() const;
    [[nodiscard]] Shape shape_of(const Thread& thread, uint32_t instruction) const;
    void start_output(const Thread& thread, unsigned packers);
    void move(Thread& thread, unsigned packer, const Shape& shape);

    Backend& backend_;
    Setup setup_{};
    /// Until an instruction says that it is the last, the next continues its output, whatever the registers say.
    unsigned open_packers_ = 0;
    std::array<uint32_t, 4> addresses_{};
    uint64_t start_ = 0;  ///< The cycles in which the last instruction writes.
    uint64_t end_ = 0;
};

}  // namespace npu::sim::tensix

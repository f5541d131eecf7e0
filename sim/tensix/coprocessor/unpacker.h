// The two unpackers, which move data from L1 to SrcA, SrcB or Dst (UNPACR_Regular.md).
#pragma once

#include "sim/tensix/coprocessor/state.h"

namespace npu::sim::tensix {

class Unpackers {
public:
    /// What an unpacker's registers say, but for its base address.
    struct Setup {
        Format input;
        Format output;
        bool to_dst;
        bool transposes;
        uint32_t line;            ///< Input elements from one Y to the next,
        uint32_t plane;           ///< one Z,
        uint32_t volume;          ///< and one W.
        uint32_t exponent_bytes;  ///< That come before a BFP8 tile's mantissas.
        uint32_t gather_bytes;    ///< In tileize mode, from one run of the input to the next. Otherwise 0.
        uint32_t first_output;    ///< In elements, as are the strides.
        uint32_t output_y;
        uint32_t output_z;
        uint32_t speed_shift;  ///< It reads 2^this bytes a cycle.
    };

    explicit Unpackers(Backend& backend) : backend_(backend) {}

    /// False if it has to wait for a bank.
    bool unpack(Thread& thread, uint32_t instruction);

private:
    struct Unpacker {
        Setup setup{};
        uint64_t start = 0;  ///< The cycles in which its last instruction reads L1.
        uint64_t end = 0;
    };

    [[nodiscard]] Setup read_setup(unsigned which) const;
    void move(Thread& thread, unsigned which, uint32_t count);
    [[nodiscard]] uint32_t first_output_row(const Thread& thread, unsigned which, uint32_t count) const;
    uint64_t schedule(Thread& thread, unsigned which, uint32_t bytes, uint64_t bank_free);

    Backend& backend_;
    Unpacker unpackers_[2];
};

}  // namespace npu::sim::tensix

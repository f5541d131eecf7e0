// The matrix unit (MatrixUnit.md), with a 32-bit Dst.
#pragma once

#include "sim/tensix/coprocessor/products.h"
#include "sim/tensix/coprocessor/state.h"

namespace npu::sim::tensix {

class MatrixUnit {
public:
    explicit MatrixUnit(Backend& backend) : backend_(backend) {}

    /// These two give false if they have to wait for a bank.
    bool multiply(Thread& thread, uint32_t instruction);
    bool move_to_dst(Thread& thread, uint32_t instruction);

    void clear_dst(Thread& thread, uint32_t instruction);
    void set_counters(Thread& thread, uint32_t instruction);
    void add_to_counters(Thread& thread, uint32_t instruction) const;

private:
    [[nodiscard]] Source::Bank& bank(unsigned which) const;
    void receive_bank(Thread& thread, unsigned which);
    void release_banks(Thread& thread, uint32_t instruction);
    [[nodiscard]] Format format_of(const Thread& thread, unsigned which) const;
    [[nodiscard]] uint32_t address_mode(uint32_t instruction) const;
    uint32_t write_block(Thread& thread, uint32_t instruction, bool reads);
    void issue(Thread& thread);

    Backend& backend_;
    uint64_t free_ = 0;  ///< The first cycle in which it takes another instruction.
    /// Of the banks that it has now, with a bit for each part that has been taken apart.
    uint32_t ready_[2] = {};
    FactorsA a_[kSourceRows / kColumns];
    FactorsB b_[kSourceRows / Dst::kBlockRows];
};

}  // namespace npu::sim::tensix

// A Tensix tile: L1, five RISC-Vs, the coprocessor, two NIUs, and the registers that join them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/tensix/chip/agenda.h"
#include "sim/tensix/coprocessor/coprocessor.h"
#include "sim/tensix/noc/niu.h"
#include "sim/tensix/riscv/hart.h"

namespace npu::sim::tensix {

class Chip;

class Core {
public:
    Core(Chip& chip, uint32_t index);

    [[nodiscard]] const Architecture& architecture() const;
    [[nodiscard]] Chip& chip() { return chip_; }
    [[nodiscard]] uint32_t index() const { return index_; }
    [[nodiscard]] L1& l1() { return l1_; }
    [[nodiscard]] Instruction* code();
    [[nodiscard]] Niu& niu(uint32_t noc) { return nius_[noc]; }
    [[nodiscard]] const Coprocessor& coprocessor() const { return coprocessor_; }
    [[nodiscard]] const std::array<Hart, kRiscvs>& harts() const { return harts_; }
    /// "core (1,2)", in translated coordinates.
    [[nodiscard]] std::string name() const;
    /// "core (1,2), TRISC1, pc 0x1f4".
    [[nodiscard]] std::string name(Riscv riscv, uint32_t pc) const;
    /// "TRISC1 at pc 0x1f4 polls 0x100". Empty for a RISC-V that is not asleep.
    [[nodiscard]] std::string wait_of(const Hart& hart) const;

    /// Gives a RISC-V its turn, and the number of instructions that it executed.
    uint64_t run(Hart& hart);
    /// As at power-on, but for L1's bytes.
    void reset();
    void hang() { hung_ = true; }

    /// A RISC-V's accesses outside memory. Those that give a cycle hold it up until then; with `Coprocessor::kNever`
    /// it is blocked, and tries again when it is woken.
    uint32_t load_register(uint32_t address, uint64_t time);
    uint64_t store_register(Hart& hart, uint32_t address, uint32_t value, uint64_t time);
    uint64_t push(Hart& hart, uint32_t instruction, uint64_t time);
    uint64_t drain(Hart& hart, uint64_t time);
    /// The debug registers, which the host reaches too.
    uint32_t load_control(uint32_t address, uint64_t time);
    void store_control(uint32_t address, uint32_t value, uint64_t time);

    /// Until one of the RISC-V's last `loads` addresses changes. False if one is the clock, which always does.
    bool sleep(Hart& hart, uint32_t loads);
    void changed(uint32_t address, uint32_t bytes, uint64_t time) {
        if (address < watched_end_ && address + bytes > watched_start_) {
            wake_pollers(address, bytes, time);
        }
    }
    void register_changed(uint32_t address);

    /// For the timing model: a RISC-V that is behind must not see what another stored in its future.
    void note_store(uint32_t address, uint64_t time) { stores_[address / 4 % stores_.size()] = {address / 4, time}; }
    [[nodiscard]] uint64_t stored_at(uint32_t address) const {
        const Store& store = stores_[address / 4 % kStores];
        return store.word == address / 4 ? store.time : 0;
    }

private:
    static constexpr size_t kStores = 64;
    struct Store {
        uint32_t word = 0;
        uint64_t time = 0;
    };

    uint64_t push_to(Hart& hart, uint32_t thread, uint32_t instruction, uint64_t time);
    void block(Hart& hart, uint32_t thread);
    void schedule(Hart& hart);
    void wake_pollers(uint32_t address, uint32_t bytes, uint64_t time);
    void gather_watches();
    void set_soft_reset(uint32_t value, uint64_t time);
    void start(Hart& hart, uint64_t time);

    Chip& chip_;
    uint32_t index_;
    L1 l1_;
    Coprocessor coprocessor_;
    std::array<Niu, kNocs> nius_;
    std::array<Hart, kRiscvs> harts_;

    uint32_t watched_start_ = 0;  ///< The span of L1 in which sleeping RISC-Vs watch words.
    uint32_t watched_end_ = 0;
    bool watches_registers_ = false;
    bool any_blocked_ = false;
    bool hung_ = false;
    uint32_t soft_reset_ = 0;
    std::array<uint32_t, 6> starts_{};  ///< The registers that override where the RISC-Vs start.
    uint32_t clock_high_ = 0;
    std::array<Store, kStores> stores_{};
};

}  // namespace npu::sim::tensix

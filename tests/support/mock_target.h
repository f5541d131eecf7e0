// A device that a test steps by hand and breaks at will. It wraps a real target, which does the arithmetic.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/target.h"

namespace npu::test {

enum class Mishap : uint8_t {
    Hang,              // the run does nothing, and waits for a reset
    Trap,              // the run writes all its results, and then reports a trap
    LostDevice,        // the run fails, and the reset turns all memory to zeros
    FailedAllocation,  // the next allocation or preparation throws
    LateCompletion,    // the run ends well, but only after the reset
};

class MockTarget final : public Target {
public:
    /// Without `copies_directly`, it is a device that no other can reach.
    MockTarget(std::unique_ptr<Target> inner, bool copies_directly);

    /// From now on each run and each transfer waits for a step.
    void hold();
    /// Lets the one that is waiting go, once there is one.
    void step();
    void release();
    /// Returns once a run or a transfer is waiting for a step, or a run for a reset.
    void wait_until_stuck();

    void arrange(Mishap mishap);
    void show_progress();
    [[nodiscard]] size_t live_allocations() const;

    [[nodiscard]] Description describe() const override { return inner_->describe(); }
    [[nodiscard]] bool supports(const Command& command, std::span<const View> views) const override {
        return inner_->supports(command, views);
    }
    [[nodiscard]] std::string objection(const Command& command, std::span<const View> views) const override {
        return inner_->objection(command, views);
    }
    [[nodiscard]] Packing packing(const Command& command, uint32_t slot, std::span<const View> views) const override {
        return inner_->packing(command, slot, views);
    }
    std::unique_ptr<Memory> allocate(uint64_t size) override;
    void pack(const View& weights, Layout layout, Memory& original, Memory& packed) override;
    void read_packed(const View& weights, Layout layout, const Memory& packed, uint64_t offset,
                     Bytes data) const override;
    std::unique_ptr<Executable> prepare(BoundProgram program) override;
    Outcome run(Executable& executable, const RunOptions& options) override;
    [[nodiscard]] uint64_t progress() const override;
    AfterReset reset() override;
    std::shared_ptr<Exchange> open_exchange(std::span<Target* const> ranks, uint64_t bytes) override;

private:
    class MockExchange;
    class MockMemory;

    void pass_gate();
    bool take(Mishap mishap);
    void wait_for_reset();

    std::unique_ptr<Target> inner_;
    bool copies_directly_;
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    bool is_held_ = false;
    uint32_t stuck_ = 0;
    uint32_t steps_ = 0;
    uint64_t progress_ = 0;
    uint64_t resets_ = 0;
    uint64_t wipes_ = 0;
    bool is_lost_ = false;
    size_t allocations_ = 0;
    std::optional<Mishap> mishap_;
};

}  // namespace npu::test

// A Tenstorrent card, as the runtime sees it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/target.h"
#include "targets/tensix/memory.h"
#include "targets/tensix/placement.h"
#include "targets/tensix/planner/planner.h"

namespace npu::tensix {

class CardTarget final : public Target {
public:
    explicit CardTarget(std::shared_ptr<Card> card) : dram_(std::make_shared<Dram>(std::move(card))) {}

    [[nodiscard]] Card& card() const { return dram_->card(); }
    [[nodiscard]] GridSize grid() const;
    [[nodiscard]] TiledRanges& tiled_ranges() const { return dram_->ranges(); }
    /// How often a program's tasks were written to the card. A replay writes none.
    [[nodiscard]] uint64_t programs_uploaded() const { return programs_uploaded_; }

    [[nodiscard]] Description describe() const override;
    [[nodiscard]] Limits limits(const Settings& settings) const override;
    [[nodiscard]] bool supports(const Command& command, std::span<const View> views) const override;
    [[nodiscard]] std::string objection(const Command& command, std::span<const View> views) const override;

    std::unique_ptr<Memory> allocate(uint64_t size) override;
    void expect_allocations(uint64_t total) override { dram_->expect(total); }

    [[nodiscard]] Packing packing(const Command& command, uint32_t slot, std::span<const View> views) const override;
    void pack(const View& weights, Layout layout, Memory& original, Memory& packed) override;
    void read_packed(const View& weights, Layout layout, const Memory& packed, uint64_t offset,
                     Bytes data) const override;

    std::unique_ptr<Executable> prepare(BoundProgram program) override;
    Outcome run(Executable& executable, const RunOptions& options) override;
    [[nodiscard]] uint64_t progress() const override;
    AfterReset reset() override { return card().reset(); }

private:
    struct Program;

    void bring_up_to_date(Program& program);
    void upload(Program& program, const Placement& placement);

    std::shared_ptr<Dram> dram_;
    std::atomic<uint64_t> programs_uploaded_ = 0;
    std::mutex mutex_;  // held during a run, when no bytes may be tiled, and for what follows
    /// The largest so far. A program keeps the one that it was planned for.
    std::weak_ptr<CardMemory> workspace_;
    uint64_t uncounted_weight_bytes_ = 0;  // tiled since the last run
};

}  // namespace npu::tensix

// An ET-SoC-1 card as a target. It is the same on silicon and on the simulators, which differ only below `Card`.
#pragma once

#include <memory>
#include <string>

#include "runtime/target.h"
#include "targets/et/image.h"
#include "targets/et/memory.h"
#include "targets/et/planner/schedule.h"

namespace npu::et {

struct Options {
    bool launches_per_op = false;
    Tuning tuning = swept_tuning();
    ConstBytes image = std::as_bytes(device_image());
};

class CardTarget final : public Target {
public:
    /// Loads the device code.
    CardTarget(std::string name, std::shared_ptr<Card> card, const Options& options = {});

    [[nodiscard]] Description describe() const override;
    [[nodiscard]] Limits limits(const Settings& settings) const override;
    [[nodiscard]] bool supports(const Command& command, std::span<const View> views) const override;
    std::unique_ptr<Memory> allocate(uint64_t size) override;
    [[nodiscard]] Packing packing(const Command& command, uint32_t slot, std::span<const View> views) const override;
    void pack(const View& weights, Layout layout, Memory& original, Memory& packed) override;
    void read_packed(const View& weights, Layout layout, const Memory& packed, uint64_t offset,
                     Bytes data) const override;
    std::unique_ptr<Executable> prepare(BoundProgram program) override;
    Outcome run(Executable& executable, const RunOptions& options) override;
    [[nodiscard]] uint64_t progress() const override;
    AfterReset reset() override;

private:
    [[nodiscard]] Scene scene(std::span<const View> views, std::span<const Place> places = {}) const;
    [[nodiscard]] Status read_status() const;

    std::string name_;
    std::shared_ptr<Card> card_;
    CardInfo info_;  // as it was at the start
    Options options_;
    CardMemory code_;
    CardMemory status_;
    CardMemory scratch_;
    bool status_is_clean_ = false;
};

}  // namespace npu::et

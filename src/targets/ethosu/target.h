// An Ethos-U65 as a device for ggml. It multiplies by weights, and declines every other op.
//
// The NPU has no floats, so tensors stay in this process's memory, and only whole numbers cross to its buffers.
#pragma once

#include <atomic>

#include "targets/ethosu/products/multiplier.h"

namespace npu::ethosu {

class NpuTarget final : public Target {
public:
    /// Throws unless the client's NPU is a U65.
    NpuTarget(std::shared_ptr<Client> client, const DeviceName& name, const Settings& settings);

    [[nodiscard]] Description describe() const override;
    [[nodiscard]] Limits limits(const Settings& settings) const override;
    [[nodiscard]] bool supports(const Command& command, std::span<const View> views) const override;
    [[nodiscard]] std::string objection(const Command& command, std::span<const View> views) const override;
    std::unique_ptr<Memory> allocate(uint64_t size) override;
    [[nodiscard]] Packing packing(const Command& command, uint32_t slot, std::span<const View> views) const override;
    void pack(const View& weights, npu::Layout layout, Memory& original, Memory& packed) override;
    void read_packed(const View& weights, npu::Layout layout, const Memory& packed, uint64_t offset,
                     Bytes data) const override;
    std::unique_ptr<Executable> prepare(BoundProgram program) override;
    Outcome run(Executable& executable, const RunOptions& options) override;
    [[nodiscard]] uint64_t progress() const override { return progress_; }
    AfterReset reset() override;

private:
    void multiply(const Command& command, const BoundProgram& program);
    void note_progress();

    DeviceName name_;
    Chip chip_;
    Multiplier multiplier_;
    std::atomic<uint64_t> progress_ = 0;
    std::atomic<bool> is_stopping_ = false;
};

}  // namespace npu::ethosu

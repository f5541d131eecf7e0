// The HOST devices: some or all of this machine's cores.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "runtime/target.h"
#include "targets/host/cpu.h"
#include "targets/host/thread_team.h"

namespace npu::host {

class HostTarget final : public Target {
public:
    HostTarget(std::string name, const InstructionSet& set, Placement placement);
    /// The device is number `part` of the `parts` among which the cores, the memory and the host's threads are divided.
    HostTarget(std::string name, const InstructionSet& set, uint32_t part = 0, uint32_t parts = 1);

    /// Only between runs.
    void retune(const Tuning& tuning) { set_.tuning = tuning; }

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
    std::string name_;
    InstructionSet set_;
    Placement placement_;
    uint32_t cores_;
    std::string summary_;
    mutable std::mutex team_mutex_;  // for replacing the team, and for reaching it from outside a run
    std::unique_ptr<ThreadTeam> team_;
};

}  // namespace npu::host

// Runs programs on a team of threads.
#include "targets/host/target.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/peaks.h"
#include "runtime/system.h"
#include "targets/host/weights.h"

namespace npu::host {
namespace {

constexpr uint32_t kMostWorkers = 512;

uint8_t* address_of(const Memory& memory) {
    return dynamic_cast<const HostMemory&>(memory).data();
}

struct HostExecutable final : Executable {
    explicit HostExecutable(BoundProgram bound) : program(std::move(bound)) {
        for (const Memory* memory : program.memories) {
            addresses.push_back(address_of(*memory));
        }
        image = {program.commands.data(), static_cast<uint32_t>(program.commands.size()), program.views.data(),
                 addresses.data()};
    }

    BoundProgram program;
    std::vector<uint8_t*> addresses;
    Image image = {};
    uint32_t workers = 0;  // for which the staging was sized
    uint64_t staging_bytes = 0;
};

}  // namespace

HostTarget::HostTarget(std::string name, const InstructionSet& set, Placement placement)
    : name_(std::move(name)),
      set_(set),
      placement_(std::move(placement)),
      cores_(static_cast<uint32_t>(placement_.node.cores.size())),
      summary_(fmt::format("{}, {} core{}{}, {}", processor_name(), cores_, cores_ == 1 ? "" : "s",
                           placement_.node.memory ? fmt::format(" of node {}", *placement_.node.memory) : "",
                           set.name)) {}

HostTarget::HostTarget(std::string name, const InstructionSet& set, uint32_t part, uint32_t parts)
    : HostTarget(std::move(name), set, place({{usable_cores()}}, part, parts)) {}

Description HostTarget::describe() const {
    const MemorySizes memory = memory_sizes();
    return {name_, "cpu", summary_, memory.total / placement_.parts, memory.available / placement_.parts};
}

Limits HostTarget::limits(const Settings& /*settings*/) const {
    return measure_peaks(std::max(cores_, 1U), [&](uint32_t core) {
        if (core < cores_) {
            confine_to({placement_.node.cores[core]});
        }
    });
}

bool HostTarget::supports(const Command& command, std::span<const View> /*views*/) const {
    return (command.flags & command_flag::kOverwritesInput) == 0 || set_.kernels->staging_bytes != nullptr;
}

std::unique_ptr<Memory> HostTarget::allocate(uint64_t size) {
    try {
        auto memory = std::make_unique<HostMemory>(size);
        if (placement_.node.memory) {
            prefer_node(*placement_.node.memory, memory->data(), size);
        }
        return memory;
    } catch (const Error& error) {
        throw Error("{} {}", name_, error.what());
    }
}

Packing HostTarget::packing(const Command& command, uint32_t slot, std::span<const View> views) const {
    return choose_packing(set_, command, slot, views);
}

void HostTarget::pack(const View& weights, Layout layout, Memory& original, Memory& packed) {
    pack_weights(*set_.kernels, weights, layout, dynamic_cast<HostMemory&>(original), address_of(packed), cores_);
}

void HostTarget::read_packed(const View& weights, Layout layout, const Memory& packed, uint64_t offset,
                             Bytes data) const {
    read_packed_weights(*set_.kernels, weights, layout, address_of(packed), offset, data);
}

std::unique_ptr<Executable> HostTarget::prepare(BoundProgram program) {
    return std::make_unique<HostExecutable>(std::move(program));
}

Outcome HostTarget::run(Executable& executable, const RunOptions& options) {
    auto& program = dynamic_cast<HostExecutable&>(executable);
    const uint32_t workers = std::clamp(
        options.threads != 0 ? std::min(options.threads, 1U << 16) * placement_.share / placement_.of : cores_, 1U,
        kMostWorkers);
    if (team_ == nullptr || team_->size() != workers) {
        const std::scoped_lock lock(team_mutex_);
        team_ = nullptr;
        team_ = std::make_unique<ThreadTeam>(workers, placement_.node.cores,
                                             placement_.parts > 1 || cores_ < usable_cores().size());
    }
    if (program.workers != workers && set_.kernels->staging_bytes != nullptr) {
        program.staging_bytes = set_.kernels->staging_bytes(program.image, workers);
        program.workers = workers;
    }
    return team_->run(set_, program.image, program.staging_bytes, options.start_times);
}

uint64_t HostTarget::progress() const {
    const std::scoped_lock lock(team_mutex_);
    return team_ != nullptr ? team_->busy_time() : 0;
}

AfterReset HostTarget::reset() {
    const std::scoped_lock lock(team_mutex_);
    if (team_ != nullptr) {
        team_->stop();
    }
    return AfterReset::MemoryKept;
}

}  // namespace npu::host

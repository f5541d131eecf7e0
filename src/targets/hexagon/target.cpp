// Lays planned programs out in shared memory, and submits them.
#include "targets/hexagon/target.h"

#include <algorithm>

#include "program/sizes.h"
#include "runtime/error.h"
#include "targets/hexagon/exchange.h"
#include "targets/hexagon/floats/choice.h"
#include "targets/hexagon/planner/planner.h"
#include "targets/hexagon/weights.h"

namespace npu::hexagon {
namespace {

constexpr uint32_t kSimulatorSlowness = 60;

struct Prepared final : Executable {
    std::unique_ptr<SharedMemory> memory;
    Submission submission;
    uint64_t workspace_bytes = 0;
};

template <class T>
uint32_t padded_bytes(const std::vector<T>& array) {
    return round_up(static_cast<uint32_t>(array.size() * sizeof(T)), kLineBytes);
}

}  // namespace

HexagonTarget::HexagonTarget(std::shared_ptr<Session> session, CapacityOptions capacity)
    : session_(std::move(session)), heap_(std::make_shared<Heap>(session_)), capacity_(session_, std::move(capacity)) {}

Description HexagonTarget::describe() const {
    const Domain& domain = session_->options().domain;
    const Resources& resources = session_->resources();
    const bool is_simulated = session_->library().is_simulated;
    const bool has_floats = session_->options().module.data() == floats_module().data();
    const MemorySizes memory = capacity_.memory();
    return {.name = session_->options().device,
            .runs_on = is_simulated ? "sim" : "chip",
            .summary = fmt::format("Hexagon{} at {}, {} threads, {}, {}, {}{}",
                                   domain.architecture != 0 ? fmt::format(" v{}", domain.architecture) : "",
                                   domain.name, resources.workers, has_floats ? "HVX floats" : "integer HVX",
                                   resources.vtcm_bytes != 0 ? "VTCM" : "no VTCM",
                                   session_->uses_queue() ? "dspqueue" : "plain calls",
                                   is_simulated ? ", on our simulator" : ""),
            .total_memory = memory.total,
            .free_memory = memory.available,
            .slowness = is_simulated ? kSimulatorSlowness : 1,
            .largest_buffer = capacity_.largest_buffer()};
}

Limits HexagonTarget::limits(const Settings& /*settings*/) const {
    return {.timing = session_->library().is_simulated ? Timing::None : Timing::Host,
            .source = "the plugin has no figures for a Hexagon's clock or memory"};
}

bool HexagonTarget::supports(const Command& command, std::span<const View> views) const {
    capacity_.note_question();
    return can_plan(command, views);
}

std::unique_ptr<SharedMemory> HexagonTarget::allocate_shared(uint64_t size) {
    try {
        return heap_->allocate(size);
    } catch (const NoRoom& error) {
        throw NoRoom("{}", capacity_.explain_refusal(size, error));
    }
}

std::unique_ptr<Memory> HexagonTarget::allocate(uint64_t size) {
    std::unique_ptr<Memory> memory = allocate_shared(size);
    capacity_.note_allocation(size);
    return memory;
}

Packing HexagonTarget::packing(const Command& command, uint32_t slot, std::span<const View> views) const {
    return choose_packing(command, slot, views);
}

void HexagonTarget::pack(const View& weights, Layout /*layout*/, Memory& /*original*/, Memory& packed) {
    pack_weights(weights, dynamic_cast<SharedMemory&>(packed).data() + weights.offset);
}

void HexagonTarget::read_packed(const View& weights, Layout /*layout*/, const Memory& packed, uint64_t offset,
                                Bytes data) const {
    read_packed_weights(weights, dynamic_cast<const SharedMemory&>(packed).data() + weights.offset, offset, data);
}

// A run keeps its own share, so the workspace may be replaced meanwhile.
std::shared_ptr<SharedMemory> HexagonTarget::workspace(uint64_t size) {
    const std::scoped_lock lock(workspace_mutex_);
    if (workspace_ == nullptr || workspace_->size() < size) {
        workspace_ = nullptr;
        workspace_ = allocate_shared(size);
    }
    return workspace_;
}

std::unique_ptr<Executable> HexagonTarget::prepare(BoundProgram program) {
    const Plan plan = plan_program(program.commands, program.views);
    // The DSP's table of mappings then serves every program as its bindings.
    for (View& view : program.views) {
        const Place place = dynamic_cast<const SharedMemory&>(*program.memories[view.buffer]).place();
        view.buffer = place.mapping;
        view.offset += place.offset;
    }
    auto prepared = std::make_unique<Prepared>();
    Submission& submission = prepared->submission;
    submission.command_count = static_cast<uint32_t>(program.commands.size());
    submission.tasks_offset = padded_bytes(program.commands);
    submission.views_offset = submission.tasks_offset + padded_bytes(plan.tasks);
    prepared->memory = allocate_shared(submission.views_offset + padded_bytes(program.views));
    prepared->memory->write(0, std::as_bytes(std::span(program.commands)));
    prepared->memory->write(submission.tasks_offset, std::as_bytes(std::span(plan.tasks)));
    prepared->memory->write(submission.views_offset, std::as_bytes(std::span(program.views)));
    submission.program = prepared->memory->place();
    prepared->workspace_bytes = plan.workspace_bytes;
    workspace(plan.workspace_bytes);  // now, so that a lack of room is not taken for a broken device
    return prepared;
}

Outcome HexagonTarget::run(Executable& executable, const RunOptions& /*options*/) {
    if (const auto* const reduction = dynamic_cast<const PreparedReduction*>(&executable)) {
        return submit(reduction->submission);
    }
    const auto& prepared = dynamic_cast<const Prepared&>(executable);
    const std::shared_ptr<SharedMemory> room = workspace(prepared.workspace_bytes);
    Submission submission = prepared.submission;
    submission.workspace = room->place();
    return submit(submission);
}

Outcome HexagonTarget::submit(const Submission& submission) {
    try {
        const Reply reply = session_->submit(submission);
        if (reply.is_waiting != 0) {
            return {Outcome::Kind::Waiting};
        }
        return reply.bad_index == kAbsent ? Outcome{} : Outcome{Outcome::Kind::BadIndex, reply.bad_index};
    } catch (const Error& error) {
        return {Outcome::Kind::Broken, kAbsent, error.what()};
    }
}

uint64_t HexagonTarget::progress() const {
    const volatile Status& status = session_->status();
    return uint64_t{__atomic_load_n(&status.started, __ATOMIC_RELAXED)} << 32 |
           __atomic_load_n(&status.progress, __ATOMIC_RELAXED);
}

// A process that is idle and answers has nothing to stop. Shared memory is the host's, so it is kept even if no session
// opens, unless the old process may still write to it.
AfterReset HexagonTarget::reset() {
    try {
        if (!session_->is_at_rest()) {
            session_->reopen();
        }
    } catch (const Error& error) {
        if (!session_->is_lost()) {  // which the session has said
            report(fmt::format("{} did not open again, and its next graph will try once more: {}",
                               session_->options().device, error.what()));
        }
    }
    return session_->is_lost() ? AfterReset::MemoryLost : AfterReset::MemoryKept;
}

std::shared_ptr<Exchange> HexagonTarget::open_exchange(std::span<Target* const> ranks, uint64_t bytes) {
    std::vector<std::shared_ptr<Session>> sessions;
    for (const Target* rank : ranks) {
        const auto* const peer = dynamic_cast<const HexagonTarget*>(rank);
        if (peer == nullptr || &peer->session_->library() != &session_->library()) {
            return nullptr;
        }
        sessions.push_back(peer->session_);
    }
    return std::make_shared<SharedExchange>(sessions, bytes);
}

}  // namespace npu::hexagon

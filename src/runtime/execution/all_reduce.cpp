// Queues the copies and the sums. What orders them is the bytes that they share.
#include "runtime/execution/all_reduce.h"

#include <algorithm>

#include "runtime/error.h"

namespace npu {
namespace {

/// For a device that can't add. The result is the sum of the command's sources, of which there are none, one or two.
std::shared_ptr<const HostCall> sum_on_host(const Device& device, const Command& command, std::span<const View> views) {
    const View& result = views[command.destination];
    const auto add = [elements = result.shape[0]](std::span<std::byte* const> operands) {
        const auto floats = [&](size_t operand) { return reinterpret_cast<float*>(operands[operand]); };
        for (uint32_t i = 0; i < elements; ++i) {
            const float first = operands.size() > 1 ? floats(1)[i] : 0;
            floats(0)[i] = operands.size() > 2 ? first + floats(2)[i] : first;
        }
    };
    HostCall call = {{extent_of(result)}, add};
    for (uint32_t slot = 0; has(command, slot); ++slot) {
        call.operands.push_back(extent_of(views[command.source[slot]]));
    }
    if (device.trace() != nullptr) {
        call.refusal = {device.objection(command, views), fmt::format("f32[{}]", result.shape[0])};
    }
    return std::make_shared<HostCall>(std::move(call));
}

}  // namespace

AllReduce::AllReduce(const std::vector<Queue*>& queues) : direct_(queues) {
    for (Queue* queue : queues) {
        ranks_.push_back({queue, ProgramCache(queue->device()), nullptr});
    }
}

void AllReduce::make_room(uint64_t bytes) {
    constexpr uint64_t kAlignment = 128;
    slot_bytes_ = std::max(slot_bytes_, (bytes + kAlignment - 1) / kAlignment * kAlignment);
    const uint64_t size = 2 * ranks_.size() * slot_bytes_;
    for (Rank& rank : ranks_) {
        if (rank.inbox == nullptr || rank.inbox->size() < size || rank.inbox->is_lost()) {
            rank.inbox = std::make_shared<Buffer>(rank.queue->device(), size);
        }
    }
}

std::shared_ptr<const Program> AllReduce::summation(size_t rank, std::span<const Part> parts, uint32_t elements) {
    Draft draft = {.steps = {}, .views = {}, .buffers = {parts[rank].buffer, ranks_[rank].inbox}};
    const auto add_view = [&](uint32_t buffer, uint64_t offset) {
        make_dense(draft.views.emplace_back(View{.buffer = buffer, .offset = offset, .shape = {elements, 1, 1, 1}}));
        return static_cast<uint32_t>(draft.views.size() - 1);
    };
    const uint32_t own = add_view(0, parts[rank].offset);
    const uint32_t running_sum = add_view(1, slot_of(rank));  // no part arrives in a device's own slot
    std::vector<uint32_t> terms;
    for (size_t sender = 0; sender < parts.size(); ++sender) {
        if (parts[sender].has_data) {
            terms.push_back(sender == rank ? own : add_view(1, slot_of(sender)));
        }
    }
    const auto add_step = [&](Op op, uint32_t destination, uint32_t first, uint32_t second) {
        Command command = {.op = op, .destination = destination};  // zero parameters add, or fill with zeros
        command.source[0] = first;
        command.source[1] = second;
        draft.steps.push_back({.name = "ALL_REDUCE", .command = command, .is_output = destination == own});
        if (const Device& device = *ranks_[rank].queue->device(); !device.supports(command, draft.views)) {
            draft.steps.back().host_call = sum_on_host(device, command, draft.views);
        }
    };
    if (terms.size() < 2) {
        add_step(terms.empty() ? Op::Fill : Op::Copy, own, terms.empty() ? kAbsent : terms[0], kAbsent);
    }
    for (size_t term = 1; term < terms.size(); ++term) {
        add_step(Op::Binary, term + 1 == terms.size() ? own : running_sum, term == 1 ? terms[0] : running_sum,
                 terms[term]);
    }
    return ranks_[rank].programs.get(draft).program;
}

void AllReduce::run(std::span<const Part> parts, uint32_t elements) {
    if (parts.size() != ranks_.size()) {
        throw Error("an all-reduce over {} devices was given {} parts", ranks_.size(), parts.size());
    }
    if (direct_.run(parts, elements)) {
        return;
    }
    const uint64_t bytes = uint64_t{elements} * sizeof(float);
    make_room(bytes);
    turn_ = 1 - turn_;
    std::vector<std::shared_ptr<const Program>> sums;
    sums.reserve(ranks_.size());
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
        sums.push_back(summation(rank, parts, elements));
    }
    for (size_t sender = 0; sender < ranks_.size(); ++sender) {
        for (size_t distance = 1; parts[sender].has_data && distance < ranks_.size(); ++distance) {
            ranks_[sender].queue->copy(parts[sender].buffer, parts[sender].offset,
                                       ranks_[(sender + distance) % ranks_.size()].inbox, slot_of(sender), bytes);
        }
    }
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
        ranks_[rank].queue->append(sums[rank]);
    }
}

}  // namespace npu

// Turns a draft into a program.
#include "runtime/compiler/program.h"

#include <algorithm>
#include <map>

#include "runtime/compiler/barriers.h"
#include "runtime/compiler/fusion.h"
#include "runtime/compiler/validator.h"
#include "runtime/error.h"

namespace npu {
namespace {

const char* check_host_step(const Step& step, std::span<const View> views, std::span<const uint64_t> sizes) {
    const auto fits = [&](const Extent& extent) {
        return extent.buffer < sizes.size() && extent.begin < extent.end && extent.end <= sizes[extent.buffer];
    };
    const uint32_t output = step.command.destination;
    const bool output_fits = !step.is_output || (output < views.size() && check_view(views[output]) == nullptr &&
                                                 fits(extent_of(views[output])));
    const std::vector<Extent>& operands = step.host_call->operands;
    return output_fits && !operands.empty() && std::ranges::all_of(operands, fits) ? nullptr
                                                                                   : "a tensor lies outside its buffer";
}

bool has_same_views(const Command& command, std::span<const View> views, std::span<const View> checked) {
    const auto is_same = [&](uint32_t index) {
        return index == kAbsent || (index < views.size() && index < checked.size() && views[index] == checked[index]);
    };
    return !checked.empty() && is_same(command.destination) && std::ranges::all_of(command.source, is_same);
}

/// `checked` are views with which these steps have passed before.
void validate(const Device& device, const Draft& draft, std::span<const View> checked) {
    std::vector<uint64_t> sizes;
    for (const auto& buffer : draft.buffers) {
        if (buffer->device().get() != &device) {
            throw Error("a graph for {} has a tensor on {}", device.name(), buffer->device()->name());
        }
        if (std::ranges::count(draft.buffers, buffer) != 1) {
            throw Error("a graph for {} lists a buffer twice", device.name());
        }
        sizes.push_back(buffer->size());
    }
    for (const Step& step : draft.steps) {
        const char* complaint = nullptr;
        if (step.host_call != nullptr) {
            complaint = check_host_step(step, draft.views, sizes);
        } else {
            if (!has_same_views(step.command, draft.views, checked)) {
                complaint = check_command(step.command, draft.views);
                if (complaint == nullptr && !device.supports(step.command, draft.views)) {
                    complaint = "the device does not support it";
                }
            }
            complaint = complaint != nullptr ? complaint : check_bounds(step.command, draft.views, sizes);
        }
        if (complaint != nullptr) {
            throw Error("{} cannot run {}: {}", device.name(), step.name, complaint);
        }
    }
}

std::vector<Segment> cut_into_segments(std::vector<FusedStep> steps, std::span<const View> views, bool per_op) {
    std::vector<Segment> segments;
    for (FusedStep& step : steps) {
        const auto& host_call = step.last->host_call;
        if (segments.empty() || per_op || host_call != nullptr || segments.back().host_call != nullptr) {
            segments.emplace_back().host_call = host_call;
        }
        segments.back().names.push_back(std::move(step.name));
        if (host_call == nullptr) {
            segments.back().commands.push_back(step.command);
        }
    }
    for (Segment& segment : segments) {
        place_barriers(segment.commands, views);
    }
    return segments;
}

std::vector<std::shared_ptr<const Access>> list_accesses(const Draft& draft) {
    std::vector<std::vector<Range>> reads(draft.buffers.size());
    std::vector<std::vector<Range>> writes(draft.buffers.size());
    const auto add = [](std::vector<std::vector<Range>>& lists, const Extent& extent) {
        // Most operands are the result of the step before, and need no entry of their own.
        if (std::vector<Range>& list = lists[extent.buffer]; list.empty() || !list.back().contains(extent)) {
            list.push_back(extent);
        }
    };
    for (const Step& step : draft.steps) {
        if (step.host_call != nullptr) {
            add(writes, step.host_call->operands.front());
            for (const Extent& operand : step.host_call->operands) {
                add(reads, operand);
            }
            continue;
        }
        add(writes, extent_of(draft.views[step.command.destination]));
        for (const uint32_t source : step.command.source) {
            if (source != kAbsent) {
                add(reads, extent_of(draft.views[source]));
            }
        }
    }
    std::vector<std::shared_ptr<const Access>> accesses;
    accesses.reserve(reads.size());
    for (size_t i = 0; i < reads.size(); ++i) {
        accesses.push_back(
            std::make_shared<Access>(Access{RangeSet(std::move(reads[i])), RangeSet(std::move(writes[i]))}));
    }
    return accesses;
}

/// Done here, so that a replay's trace costs little.
void describe_for_trace(Segment& segment, const Draft& draft) {
    if (segment.host_call != nullptr) {
        segment.fields.push_back(fields_of(segment.host_call->refusal));
    }
    for (const Command& command : segment.commands) {
        segment.fields.push_back(fields_of({&command, 1}, draft.views, draft.names));
    }
}

std::shared_ptr<Program> assemble(const std::shared_ptr<Device>& device, const Draft& draft) {
    const Settings& settings = device->settings();
    auto program = std::make_shared<Program>();
    program->device = device;
    program->segments =
        cut_into_segments(settings.fuse ? fuse(draft.steps, draft.views, device->target()) : leave_unfused(draft.steps),
                          draft.views, settings.per_op);
    if (device->trace() != nullptr) {
        for (Segment& segment : program->segments) {
            describe_for_trace(segment, draft);
        }
    }
    program->views = draft.views;
    program->buffers.assign(draft.buffers.begin(), draft.buffers.end());
    program->accesses = list_accesses(draft);
    for (const Step& step : draft.steps) {
        if (step.is_output) {
            program->outputs.push_back(step.command.destination);
        }
    }
    return program;
}

}  // namespace

std::shared_ptr<const Program> build_program(const std::shared_ptr<Device>& device, const Draft& draft) {
    validate(*device, draft, {});
    const std::shared_ptr<Program> program = assemble(device, draft);
    Stats& stats = device->stats();
    std::map<Counter*, uint32_t> tally;
    for (const Step& step : draft.steps) {
        ++tally[&(step.host_call != nullptr ? stats.fallback_ops : stats.ops)[step.name]];
    }
    program->tally.assign(tally.begin(), tally.end());
    ++stats.programs_built;
    return program;
}

std::shared_ptr<const Program> patch_program(const Program& original, const Draft& draft) {
    validate(*original.device, draft, original.views);
    const std::shared_ptr<Program> program = assemble(original.device, draft);
    program->tally = original.tally;
    ++original.device->stats().programs_patched;
    return program;
}

Buffers lock_buffers(const Program& program) {
    Buffers buffers;
    buffers.reserve(program.buffers.size());
    for (const auto& buffer : program.buffers) {
        if (buffers.emplace_back(buffer.lock()) == nullptr) {
            throw Error("a graph on {} uses a buffer that was freed", program.device->name());
        }
    }
    return buffers;
}

}  // namespace npu

// Runs device segments and host calls, and spoils the outputs of a program that failed.
#include "runtime/execution/run.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/memory/binding.h"

namespace npu {
namespace {

/// An op lasts until the next one starts.
void trace_ops(Trace& trace, const Timeline& track, const Segment& segment, std::span<const Timestamp> times) {
    for (size_t i = 0; i + 1 < times.size(); ++i) {
        if (times[i] != 0 && times[i + 1] >= times[i]) {
            trace.add(track, {"op", segment.names[i], times[i], times[i + 1], 0, segment.fields[i]});
        }
    }
}

/// A target that does not say when each op starts gets one slice for the submission, which may be a single op.
Outcome run_traced(const Program& program, const Segment& segment, const Buffers& buffers, uint32_t threads,
                   const Timeline& track) {
    // A binding that packs no weight and plans nothing is not worth an event.
    constexpr Timestamp kBriefBinding = 50'000;
    Device& device = *program.device;
    Trace& trace = *device.trace();
    std::vector<Timestamp> times(segment.commands.size());
    const Timestamp start = now();
    Executable& executable = segment.binding.update(device, segment.commands, program.views, buffers);
    const Timestamp bound = now();
    Outcome outcome = device.run(executable, {threads, times});
    times.push_back(now());
    if (bound - start > kBriefBinding) {
        trace.add(track, {"prepare", "prepare", start, bound});
    }
    if (times.front() != 0) {
        trace_ops(trace, track, segment, times);
    } else if (outcome.kind == Outcome::Kind::Done) {
        const bool is_one_op = segment.commands.size() == 1;
        std::string fields = is_one_op ? segment.fields.front()
                                       : fmt::format(R"("ops":{},{})", segment.commands.size(),
                                                     fields_of(segment.commands, program.views, {}));
        if (device.traces_own_clock()) {
            fields += fmt::format(R"(,"device_ns":{})", outcome.nanoseconds);
        }
        trace.add(track,
                  {is_one_op ? "op" : "submission", is_one_op ? std::string_view(segment.names.front()) : "submission",
                   bound, times.back(), 0, fields});
    }
    return outcome;
}

void run_on_device(const Program& program, const Segment& segment, const Buffers& buffers, uint32_t threads,
                   const Timeline& track) {
    Device& device = *program.device;
    const auto turn = device.take_turn();
    const Outcome outcome =
        device.trace() != nullptr
            ? run_traced(program, segment, buffers, threads, track)
            : device.run(segment.binding.update(device, segment.commands, program.views, buffers), {threads});
    if (outcome.kind == Outcome::Kind::Done) {
        device.stats().commands += segment.commands.size();
        return;
    }
    throw_failure(device, outcome, outcome.command < segment.names.size() ? segment.names[outcome.command] : "",
                  buffers);
}

/// The host's copy of some bytes of a buffer, at the same place within a cache line.
class Shadow {
public:
    Shadow(Buffer& buffer, const Extent& extent) : extent_(extent), storage_(extent.size() + 2 * kAlignment) {
        const uint64_t misplaced = extent.begin - reinterpret_cast<uintptr_t>(storage_.data());
        skip_ = misplaced % kAlignment;
        buffer.read({extent.begin, extent.size()}, at(extent), 0);
    }

    [[nodiscard]] const Extent& extent() const { return extent_; }
    std::byte* at(const Extent& part) { return storage_.data() + skip_ + (part.begin - extent_.begin); }

private:
    static constexpr uint64_t kAlignment = 64;
    Extent extent_;
    std::vector<std::byte> storage_;
    uint64_t skip_;
};

/// Operands that overlap on the device share a shadow, since an op that works in place relies on that.
std::vector<Shadow> make_shadows(std::vector<Extent> extents, const Buffers& buffers) {
    std::vector<Shadow> shadows;
    for_each_overlapping_group(extents, std::identity(), [&](std::span<const Extent>, const Extent& whole) {
        shadows.emplace_back(*buffers[whole.buffer], whole);
    });
    return shadows;
}

void run_on_host(const HostCall& call, const Buffers& buffers) {
    std::vector<Shadow> shadows = make_shadows(call.operands, buffers);
    std::vector<std::byte*> addresses;
    addresses.reserve(call.operands.size());
    for (const Extent& operand : call.operands) {
        const auto holds_it = [&](const Shadow& shadow) { return shadow.extent().overlaps(operand); };
        addresses.push_back(std::ranges::find_if(shadows, holds_it)->at(operand));
    }
    call.execute(addresses);
    const Extent& result = call.operands.front();
    buffers[result.buffer]->write({result.begin, result.size()}, addresses.front(), 0);
}

/// Leaves the gaps of a strided view alone.
void poison(const View& view, Buffer& buffer) {
    const uint64_t blocks = blocks_in(view.type, view.shape[0]);
    const uint64_t block_bytes = traits(view.type).bytes;
    for (uint64_t matrix = 0; matrix < uint64_t{view.shape[2]} * view.shape[3]; ++matrix) {
        const uint64_t start =
            view.offset + matrix % view.shape[2] * view.stride[2] + matrix / view.shape[2] * view.stride[3];
        if (view.stride[0] == block_bytes) {
            buffer.fill({start, blocks * block_bytes, view.shape[1], view.stride[1]}, kPoison);
            continue;
        }
        for (uint64_t row = 0; row < view.shape[1]; ++row) {
            buffer.fill({start + row * view.stride[1], block_bytes, blocks, view.stride[0]}, kPoison);
        }
    }
}

}  // namespace

void run_program(const Program& program, const Buffers& buffers, uint32_t threads, const Timeline& track) {
    for (const Segment& segment : program.segments) {
        if (segment.host_call == nullptr) {
            run_on_device(program, segment, buffers, threads, track);
            continue;
        }
        const Timestamp start = now();
        run_on_host(*segment.host_call, buffers);
        if (Trace* const trace = program.device->trace()) {
            trace->add(track, {"fallback", segment.names.front(), start, now(), 0, segment.fields.front()});
        }
    }
    for (const auto& [counter, count] : program.tally) {
        *counter += count;
    }
}

void throw_failure(const Device& device, const Outcome& outcome, const std::string& op, const Buffers& buffers) {
    const std::string where = op.empty() ? "" : " in " + op;
    if (outcome.kind == Outcome::Kind::BadIndex) {
        throw Error("a graph failed on {}{}: an index is out of range", device.name(), where);
    }
    if (const AfterReset after = device.last_reset(); after == AfterReset::Needless || after == AfterReset::Failed) {
        throw Error("a graph failed on {}{}: {}. The device {}", device.name(), where, outcome.cause,
                    after == AfterReset::Needless ? "needed no reset" : "could not be reset");
    }
    const bool lost = std::ranges::any_of(buffers, &Buffer::is_lost);
    throw Error("a graph failed on {}{}: {}. The device was reset{}", device.name(), where, outcome.cause,
                lost ? " and lost its memory; load the model again" : "");
}

void poison_outputs(const Program& program, const Buffers& buffers) noexcept {
    for (const uint32_t output : program.outputs) {
        const View& view = program.views[output];
        try {
            poison(view, *buffers[view.buffer]);
        } catch (const std::exception&) {
            buffers[view.buffer]->lose();  // which makes it read as poison
        }
    }
}

}  // namespace npu

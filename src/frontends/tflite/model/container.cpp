// Reads the driver actions and the memory plan that Vela writes.
#include "frontends/tflite/model/container.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace npu::tflite {
namespace {

// The formats are those of Vela's driver_actions.py and tflite_writer.cpp.
constexpr uint32_t kFirstFormat = 0x31504f43;   // "COP1"
constexpr uint32_t kSecondFormat = 0x32504f43;  // "COP2"
enum class Action : uint8_t { Config = 1, Stream = 2, Nothing = 5 };
enum Input : uint8_t { Commands, Constants, Arena, FastScratch, FirstTensor };
constexpr uint32_t kPlanVersion = 0;
constexpr uint64_t kPlanHeaderWords = 3;  // the version, and the counts of subgraphs and of tensors

/// Operators may share a tensor of commands, so the file's size does not bound the work of validating them.
constexpr uint64_t kMostCommandBytes = 4 * ethosu::kLongestStream;

uint32_t word_at(ConstBytes bytes, uint64_t index, std::string_view what) {
    if (index >= bytes.size() / sizeof(uint32_t)) {
        fail_as_corrupt("its {} ends after {} bytes", what, bytes.size());
    }
    uint32_t word = 0;
    std::memcpy(&word, &bytes[index * sizeof(word)], sizeof(word));
    return word;
}

/// The length in words has its high 8 bits in the tag's second byte, and its low 16 in the tag's upper half.
ConstBytes stream_after(uint32_t tag, ConstBytes rest) {
    const uint64_t bytes = sizeof(uint32_t) * (((tag & 0xff00) << 8) | (tag >> 16));
    if (bytes > ethosu::kLongestStream) {
        throw Error(
            "a command stream has {} bytes, and the limit is {}. Split the model, or compile it with "
            "--optimise Performance, which emits fewer commands",
            bytes, ethosu::kLongestStream);
    }
    if (bytes != rest.size()) {
        fail_as_corrupt("a command stream of {} bytes is said to have {}", rest.size(), bytes);
    }
    return rest;
}

void read_actions(ConstBytes actions, Part& part) {
    uint64_t next = 0;
    const auto take = [&] { return word_at(actions, next++, "list of driver actions"); };
    const uint32_t format = take();
    if (format == kSecondFormat) {
        throw Error(
            "the model is in Vela's format COP2. Compile it again without --cop-format and "
            "--separate-io-regions");
    }
    if (format != kFirstFormat) {
        fail_as_corrupt("its driver actions do not start with COP1");
    }
    bool has_chip = false;
    while (true) {
        const uint32_t tag = take();
        const auto action = static_cast<Action>(tag & 0xff);
        if (action == Action::Config) {
            part.chip.config = take();
            part.chip.id = take();
            has_chip = true;
        } else if (action == Action::Stream && has_chip) {
            part.stream = stream_after(tag, actions.subspan(next * sizeof(uint32_t)));
            return;
        } else if (action != Action::Nothing) {
            fail_as_corrupt("driver action {} is unknown or out of place", tag & 0xff);
        }
    }
}

Placement place(const Model& model, int32_t index, uint64_t arena_bytes) {
    const auto word = [&](uint64_t at) { return word_at(model.memory_plan, at, kMemoryPlan); };
    if (word(0) != kPlanVersion) {
        fail_as_corrupt("its {} is of version {}", kMemoryPlan, word(0));
    }
    const Tensor& tensor = model.tensor(index);
    // The first subgraph's tensors come first. The -1 of one that has no place is past every arena.
    const uint32_t offset = word(kPlanHeaderWords + static_cast<uint64_t>(index));
    if (tensor.bytes == 0 || offset + tensor.bytes > arena_bytes) {
        fail_as_corrupt("tensor {} has {} bytes at offset {} of an arena of {}", describe(tensor), tensor.bytes,
                        static_cast<int32_t>(offset), arena_bytes);
    }
    return {.tensor = index, .offset = offset, .bytes = tensor.bytes};
}

Part unpack(const Model& model, size_t position) {
    const Operator& source = model.operators[position];
    if (source.inputs.size() < FirstTensor || std::ranges::count(source.inputs, kNoTensor) != 0) {
        fail_as_corrupt("operator {} lacks an input", position);
    }
    // LiteRT lets an output be absent too.
    if (std::ranges::count(source.outputs, kNoTensor) != 0) {
        fail_as_corrupt("operator {} lacks an output", position);
    }
    Part part;
    part.position = position;
    read_actions(model.tensor(source.inputs[Commands]).data, part);
    part.constants = model.tensor(source.inputs[Constants]).data;
    part.scratch_tensors = {source.inputs[Arena], source.inputs[FastScratch]};
    part.region_bytes[kConstantsRegion] = part.constants.size();
    part.region_bytes[kArenaRegion] = model.tensor(source.inputs[Arena]).bytes;
    part.region_bytes[ethosu::kSramRegion] = model.tensor(source.inputs[FastScratch]).bytes;
    if (std::ranges::max(part.region_bytes) > kLargestTensor) {
        fail_as_corrupt("a region has {} bytes, and the limit is {}", std::ranges::max(part.region_bytes),
                        kLargestTensor);
    }

    for (const int32_t index : std::span(source.inputs).subspan(FirstTensor)) {
        part.inputs.push_back(place(model, index, part.region_bytes[kArenaRegion]));
        if (model.tensor(index).is_variable) {
            part.outputs.push_back(part.inputs.back());
        }
    }
    for (const int32_t index : source.outputs) {
        part.outputs.push_back(place(model, index, part.region_bytes[kArenaRegion]));
    }
    return part;
}

}  // namespace

std::vector<Part> unpack_parts(const Model& model) {
    std::vector<Part> parts;
    uint64_t command_bytes = 0;
    for (size_t position = 0; position < model.operators.size(); ++position) {
        if (model.operators[position].name != kVelaOperator) {
            continue;
        }
        parts.push_back(unpack(model, position));
        command_bytes += model.tensor(model.operators[position].inputs[Commands]).data.size();
        if (command_bytes > kMostCommandBytes) {
            throw Error("the model has more than {} bytes of commands. Split it", kMostCommandBytes);
        }
    }
    return parts;
}

bool is_compiled(const Model& model) {
    return !model.memory_plan.empty() || std::ranges::count(model.operators, kVelaOperator, &Operator::name) != 0;
}

std::vector<std::string> cpu_operators(const Model& model) {
    std::set<std::string> names;
    for (const Operator& entry : model.operators) {
        if (entry.name != kVelaOperator) {
            names.insert(entry.name);
        }
    }
    return {names.begin(), names.end()};
}

std::optional<std::string> find_misfit(const Part& part, const ethosu::Footprint& footprint) {
    for (uint32_t region = 0; region < ethosu::kRegions; ++region) {
        if (footprint[region].bytes > part.region_bytes[region]) {
            return fmt::format("the stream reaches {} bytes of region {}, and the model gives it {}",
                               footprint[region].bytes, region, part.region_bytes[region]);
        }
    }
    if (footprint[kConstantsRegion].is_written) {
        return fmt::format("the stream writes to region {}, which holds the model's constants", kConstantsRegion);
    }
    return std::nullopt;
}

}  // namespace npu::tflite

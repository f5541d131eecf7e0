// Walks a program's products, a matrix at a time.
#include "targets/ethosu/target.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/memory/host_memory.h"
#include "runtime/system.h"
#include "runtime/trace.h"

namespace npu::ethosu {
namespace {

constexpr npu::Layout kEncoded = 1;

/// The model takes seconds for the largest job, where the chip takes tens of milliseconds.
constexpr uint32_t kSimulatorSlowness = 6;

/// A packed weight is an empty one, which holds the NPU's buffers. Encoding loses bits, so the original stays.
struct TensorMemory final : HostMemory {
    using HostMemory::HostMemory;

    std::vector<LoadedMatrix> matrices;
    const uint8_t* original = nullptr;
};

struct Program final : Executable {
    BoundProgram bound;
};

TensorMemory& memory_of(const View& view, const BoundProgram& program) {
    return dynamic_cast<TensorMemory&>(*program.memories[view.buffer]);
}

/// Null if the NPU can run it.
const char* obstacle_to(const Command& command, std::span<const View> views) {
    if (command.op != Op::MatMul) {
        return "an Ethos-U runs only products with weights";
    }
    if (has(command, matmul_slot::kExperts)) {
        return "an Ethos-U runs no products with experts";
    }
    const MatMulParameters& parameters = command.parameters.matmul;
    const auto is_absent = [](uint32_t source) { return source == kAbsent; };
    if (!std::ranges::all_of(std::span(command.source).subspan(matmul_slot::kInput + 1), is_absent) ||
        parameters.activation != Activation::None) {
        return "an Ethos-U fuses nothing into a product";
    }
    const View& weights = views[command.source[matmul_slot::kWeights]];
    if (weights.constant == 0 || !is_dense(weights)) {
        return "the first operand is not a constant, contiguous weight, which an Ethos-U needs encoded beforehand";
    }
    if (weights.shape[0] > kDeepestProduct) {
        static_assert(kDeepestProduct == 65'536);
        return "the weights' rows are longer than the 65,536 elements that an Ethos-U sums";
    }
    // Each matrix takes a buffer of the driver's, and those are counted.
    constexpr uint64_t kMostMatrices = 256;
    if (uint64_t{weights.shape[2]} * weights.shape[3] > kMostMatrices) {
        return "the weights are more than 256 matrices";
    }
    return parameters.exact_input != 0 ? "the graph asks for an exact input, and an Ethos-U rounds it to integers"
                                       : nullptr;
}

std::vector<LoadedMatrix> load_matrices(Multiplier& multiplier, uint8_t* base, const View& weights,
                                        bool is_worth_keeping) {
    std::vector<LoadedMatrix> matrices;
    for (uint32_t i3 = 0; i3 < weights.shape[3]; ++i3) {
        for (uint32_t i2 = 0; i2 < weights.shape[2]; ++i2) {
            matrices.push_back(multiplier.load(Rows::of(base, weights, i2, i3), is_worth_keeping));
        }
    }
    return matrices;
}

}  // namespace

NpuTarget::NpuTarget(std::shared_ptr<Client> client, const DeviceName& name, const Settings& settings)
    : name_(name),
      chip_(client->chip()),
      multiplier_(std::move(client), cache_folder(settings), [this] { note_progress(); }) {
    if (chip_.product() != Product::U65) {
        throw Error("{} is no Ethos-U65, and ggml's products run only on that; npuctl infer runs Vela's models on it",
                    name.text());
    }
}

Description NpuTarget::describe() const {
    const MemorySizes sizes = memory_sizes();
    const bool is_real = name_.transport.empty();
    return {.name = name_.text(),
            .runs_on = is_real ? "chip" : name_.transport,
            .summary = fmt::format("Ethos-U65, {} MACs{}", chip_.macs(), name_.transport == "sim" ? ", simulated" : ""),
            .total_memory = sizes.total,
            .free_memory = sizes.available,
            .slowness = is_real ? 1 : kSimulatorSlowness};
}

// No driver tells the NPU's clock or its memory's speed, so these are those of Vela's Ethos_U65_High_End.
Limits NpuTarget::limits(const Settings& /*settings*/) const {
    constexpr double kHertz = 1e9;
    constexpr double kBytesPerSecond = 3.75e9;
    // A server may have a chip behind it, or the simulator.
    Limits limits = {.timing = name_.transport.empty() ? Timing::Host : Timing::None,
                     .bytes_per_second = kBytesPerSecond,
                     .source = "assumed: this NPU's MACs at 1 GHz, and DRAM as in Vela's profile of a U65"};
    limits.multiply_adds_per_second.fill(kHertz * chip_.macs());
    return limits;
}

bool NpuTarget::supports(const Command& command, std::span<const View> views) const {
    return obstacle_to(command, views) == nullptr;
}

std::string NpuTarget::objection(const Command& command, std::span<const View> views) const {
    const char* const obstacle = obstacle_to(command, views);
    return obstacle != nullptr ? obstacle : "";
}

std::unique_ptr<Memory> NpuTarget::allocate(uint64_t size) {
    return std::make_unique<TensorMemory>(size);
}

Packing NpuTarget::packing(const Command& /*command*/, uint32_t slot, std::span<const View> /*views*/) const {
    return slot == matmul_slot::kWeights ? Packing{kEncoded, 0, true} : Packing{};
}

void NpuTarget::pack(const View& weights, npu::Layout /*layout*/, Memory& original, Memory& packed) {
    uint8_t* const base = dynamic_cast<TensorMemory&>(original).data();
    auto& memory = dynamic_cast<TensorMemory&>(packed);
    memory.matrices = load_matrices(multiplier_, base, weights, true);
    memory.original = base + weights.offset;
}

void NpuTarget::read_packed(const View& /*weights*/, npu::Layout /*layout*/, const Memory& packed, uint64_t offset,
                            Bytes data) const {
    const uint8_t* const original = dynamic_cast<const TensorMemory&>(packed).original;
    std::ranges::copy(std::as_bytes(std::span(original + offset, data.size())), data.begin());
}

std::unique_ptr<Executable> NpuTarget::prepare(BoundProgram program) {
    auto prepared = std::make_unique<Program>();
    prepared->bound = std::move(program);
    return prepared;
}

Outcome NpuTarget::run(Executable& executable, const RunOptions& options) {
    const BoundProgram& program = dynamic_cast<Program&>(executable).bound;
    is_stopping_ = false;
    for (uint32_t index = 0; index < program.commands.size(); ++index) {
        if (!options.start_times.empty()) {
            options.start_times[index] = now();
        }
        try {
            multiply(program.commands[index], program);
        } catch (const Error& error) {
            return {Outcome::Kind::Broken, index, error.what()};
        }
    }
    return {};
}

void NpuTarget::multiply(const Command& command, const BoundProgram& program) {
    const View& weights = program.views[command.source[matmul_slot::kWeights]];
    const View& input = program.views[command.source[matmul_slot::kInput]];
    const View& output = program.views[command.destination];

    // The runtime leaves a weight plain if it is often rewritten.
    TensorMemory& memory = memory_of(weights, program);
    std::vector<LoadedMatrix> for_this_run;
    if (weights.layout == kPlain) {
        for_this_run = load_matrices(multiplier_, memory.data(), weights, false);
    }
    const std::vector<LoadedMatrix>& matrices = weights.layout == kPlain ? for_this_run : memory.matrices;

    View source = input;
    uint8_t* source_base = memory_of(input, program).data();
    std::vector<uint8_t> copy;
    if ((command.flags & command_flag::kOverwritesInput) != 0) {
        const Range range = extent_of(input);
        copy.assign(source_base + range.begin, source_base + range.end);
        source_base = copy.data();
        source.offset = 0;
    }

    for (uint32_t i3 = 0; i3 < input.shape[3]; ++i3) {
        for (uint32_t i2 = 0; i2 < input.shape[2]; ++i2) {
            const uint32_t matrix =
                i3 / (input.shape[3] / weights.shape[3]) * weights.shape[2] + i2 / (input.shape[2] / weights.shape[2]);
            multiplier_.multiply(matrices[matrix], Rows::of(source_base, source, i2, i3),
                                 Rows::of(memory_of(output, program).data(), output, i2, i3));
        }
    }
}

void NpuTarget::note_progress() {
    ++progress_;
    if (is_stopping_) {
        throw Error("it was stopped");
    }
}

// Only the driver can reset the NPU, and it does so for a job that hangs. So the run ends after its present job.
AfterReset NpuTarget::reset() {
    is_stopping_ = true;
    return AfterReset::MemoryKept;
}

}  // namespace npu::ethosu

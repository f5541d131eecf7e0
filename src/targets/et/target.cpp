// Puts planned programs on the card, launches them, and says why one failed.
#include "targets/et/target.h"

#include <algorithm>
#include <bit>

#include "kernels/team.h"
#include "runtime/error.h"
#include "runtime/settings.h"
#include "targets/et/weights.h"

namespace npu::et {
namespace {

/// One stage of a large product takes our simulator minutes, and the vendor's shows no progress within a launch.
constexpr uint32_t kOurSlowness = 60, kVendorSlowness = 720;

/// Weights pass through the host in pieces of about this size.
constexpr uint64_t kPackingBytes = 4 << 20;

/// A shire's multiply-adds in a cycle. 32 shires at 600 MHz peak at 9.8 TFLOPS in F32, 19.7 in F16, and 78.6 TOPS.
constexpr double kF32Rate = 256, kF16Rate = 512, kInt8Rate = 2048;
/// As measured on a card, which is also the timing model's rate.
constexpr double kDramBytesPerSecond = 76e9;

const CardMemory& on_card(const Memory& memory) {
    return dynamic_cast<const CardMemory&>(memory);
}

uint32_t count_shires(const CardInfo& info) {
    return static_cast<uint32_t>(std::popcount(info.shire_mask));
}

struct Launch final : Executable {
    std::unique_ptr<CardMemory> memory;
    Arguments arguments = {};
    uint32_t shire_mask = 0;
    std::vector<uint32_t> commands;  // for each stage: its only one, or kAbsent
};

/// Returns where the array starts, which is at a line.
template <class T>
uint64_t append(std::vector<std::byte>& bytes, const std::vector<T>& array) {
    const uint64_t start = bytes.size();
    const ConstBytes more = std::as_bytes(std::span(array));
    bytes.insert(bytes.end(), more.begin(), more.end());
    bytes.resize(round_up<size_t>(bytes.size(), kLineBytes));
    return start;
}

Outcome explain(const Launch& launch, const LaunchReport& report, const Status& status) {
    const uint32_t command = status.stage < launch.commands.size() ? launch.commands[status.stage] : kAbsent;
    if (status.engine_errors != 0) {
        return {Outcome::Kind::Broken, kAbsent,
                fmt::format("the matrix engine of hart {} reported the errors {:#x}", status.engine_hart,
                            status.engine_errors)};
    }
    if (status.bad_index != 0 && report.result < 0) {
        return {Outcome::Kind::BadIndex, ~status.bad_index};
    }
    return {Outcome::Kind::Broken, command, report.message};
}

}  // namespace

CardTarget::CardTarget(std::string name, std::shared_ptr<Card> card, const Options& options)
    : name_(std::move(name)),
      card_(std::move(card)),
      info_(card_->info()),
      options_(options),
      code_(card_, options.image.size()),
      status_(card_, sizeof(Status)),
      scratch_(card_, uint64_t{count_shires(info_)} * kHarts * kernels::kScratchFloats * sizeof(float),
               Contents::Scratch) {
    if (info_.scratchpad_bytes < kScratchpadBytes) {
        throw Error("{} has {} KB of scratchpad a shire, and needs the firmware's default of {} KB", name_,
                    info_.scratchpad_bytes >> 10, kScratchpadBytes >> 10);
    }
    code_.write(0, options.image);
}

Description CardTarget::describe() const {
    const uint32_t shires = count_shires(info_);
    Description description = {
        name_,
        info_.transport,
        fmt::format("ET-SoC-1, {} shire{}, {} MHz", shires, shires == 1 ? "" : "s", info_.megahertz),
        info_.total_memory,
        card_->info().free_memory,
        options_.launches_per_op};
    if (info_.transport != "chip") {
        const bool is_ours = info_.transport == "sim";
        description.summary += is_ours ? ", on our simulator" : ", on the vendor's simulator";
        description.slowness = is_ours ? kOurSlowness : kVendorSlowness;
    }
    return description;
}

Limits CardTarget::limits(const Settings& settings) const {
    Limits limits = {.timing = Timing::Own,
                     .bytes_per_second = kDramBytesPerSecond,
                     .source =
                         "published figures: DRAM as measured on a card, and the peak of these shires' matrix "
                         "engines at this clock"};
    if (info_.transport != "chip") {
        const bool is_ours = info_.transport == "sim";
        limits.timing = is_ours && settings.et_timing ? Timing::Model : Timing::None;
        limits.timing_setting = is_ours ? "GGML_NPU_ET_TIMING=1" : "";
    }
    const double cycles = 1e6 * info_.megahertz * count_shires(info_);
    limits.multiply_adds_per_second.fill(kInt8Rate * cycles);
    for (const Type type : {Type::F32, Type::F16, Type::BF16}) {
        limits.multiply_adds_per_second[static_cast<size_t>(type)] = (type == Type::F32 ? kF32Rate : kF16Rate) * cycles;
    }
    return limits;
}

Scene CardTarget::scene(std::span<const View> views, std::span<const Place> places) const {
    return {views, places, count_shires(info_), options_.tuning};
}

// Refuses the addends and activations that the hot product lacks, so that they are not fused into it. Shires don't
// wait for each other within a task, so none can overwrite its input.
bool CardTarget::supports(const Command& command, std::span<const View> views) const {
    return command.op != Op::MatMul ||
           ((command.flags & command_flag::kOverwritesInput) == 0 && finishes_matmul(scene(views), command));
}

std::unique_ptr<Memory> CardTarget::allocate(uint64_t size) {
    return std::make_unique<CardMemory>(card_, size);
}

Packing CardTarget::packing(const Command& command, uint32_t slot, std::span<const View> views) const {
    const View& weights = views[command.source[slot]];
    if (!is_real(weights.type)) {
        return {};
    }
    // The original stays, so every command tolerates the packing.
    const bool is_matrix = command.op == Op::MatMul && (slot == matmul_slot::kWeights || slot == matmul_slot::kGate);
    return {kPanels, PackedShape(weights).bytes, is_matrix && plan_matmul(scene(views), command, true).has_value()};
}

void CardTarget::pack(const View& weights, Layout /*layout*/, Memory& original, Memory& packed) {
    const PackedShape shape(weights);
    const uint64_t rows = weights.shape[1];
    const uint64_t panels = shape.bytes / shape.panel_bytes;
    const uint64_t stretch = std::max<uint64_t>(kPackingBytes / shape.panel_bytes, 1);
    const auto start_of = [&](uint64_t panel) {
        return (panel / shape.panels * rows + panel % shape.panels * kPanelRows) * shape.row_bytes;
    };
    std::vector<std::byte> from;
    std::vector<std::byte> to;
    for (uint64_t first = 0; first < panels; first += stretch) {
        const uint64_t end = std::min(first + stretch, panels);
        from.resize(start_of(end) - start_of(first));
        to.assign((end - first) * shape.panel_bytes, {});
        original.read(weights.offset + start_of(first), from);
        for (uint64_t panel = first; panel < end; ++panel) {
            pack_panel(shape,
                       Bytes(from).subspan(start_of(panel) - start_of(first), start_of(panel + 1) - start_of(panel)),
                       to.data() + (panel - first) * shape.panel_bytes);
        }
        packed.write(first * shape.panel_bytes, to);
    }
    dynamic_cast<CardMemory&>(packed).original = on_card(original).address() + weights.offset;
}

void CardTarget::read_packed(const View& /*weights*/, Layout /*layout*/, const Memory& packed, uint64_t offset,
                             Bytes data) const {
    card_->read(on_card(packed).original + offset, data);
}

std::unique_ptr<Executable> CardTarget::prepare(BoundProgram program) {
    std::vector<Place> places;
    std::vector<Address> buffers;
    for (const Memory* bound : program.memories) {
        const CardMemory& memory = on_card(*bound);
        places.push_back(memory.original != 0 ? Place{memory.original, memory.address()} : Place{memory.address()});
        buffers.push_back(places.back().plain);
    }
    const Schedule schedule = plan_program(scene(program.views, places), program.commands);
    if (std::ranges::none_of(schedule.stages, &Stage::evicts)) {
        program.views.clear();
        buffers.clear();
    }
    std::vector<std::byte> bytes;
    const uint64_t stages = append(bytes, schedule.stages);
    const uint64_t tasks = append(bytes, schedule.tasks);
    const uint64_t views = append(bytes, program.views);
    const uint64_t addresses = append(bytes, buffers);

    auto launch = std::make_unique<Launch>();
    launch->memory = std::make_unique<CardMemory>(card_, bytes.size());
    launch->memory->write(0, bytes);
    const Address start = launch->memory->address();
    launch->arguments = {
        start + stages, start + tasks, start + views, start + addresses, scratch_.address(), status_.address(), {}, {}};
    for (uint32_t shire = 0, place = 0; place < schedule.shires; ++shire) {
        if ((info_.shire_mask >> shire & 1) != 0) {
            launch->shire_mask |= 1U << shire;
            launch->arguments.shires[place] = shire;
            launch->arguments.places[shire] = place++;
        }
    }
    uint32_t command = 0;
    for (const Stage& stage : schedule.stages) {
        launch->commands.push_back(stage.tasks == 1 ? command : kAbsent);
        command += stage.tasks;
    }
    return launch;
}

Outcome CardTarget::run(Executable& executable, const RunOptions& /*options*/) {
    const auto& launch = dynamic_cast<const Launch&>(executable);
    if (!std::exchange(status_is_clean_, false)) {
        status_.write(0, std::array<std::byte, sizeof(Status)>{});
    }
    const LaunchReport report =
        card_->launch(code_.address(), std::as_bytes(std::span(&launch.arguments, 1)), launch.shire_mask);
    status_is_clean_ = report.ok;
    Outcome outcome;
    if (!report.ok) {
        try {
            outcome = explain(launch, report, read_status());
        } catch (const Error&) {
            outcome = {Outcome::Kind::Broken, kAbsent, report.message};
        }
    }
    outcome.nanoseconds = report.cycles * 1000 / std::max(info_.megahertz, 1U);
    return outcome;
}

Status CardTarget::read_status() const {
    Status status = {};
    status_.read(0, std::as_writable_bytes(std::span(&status, 1)));
    return status;
}

uint64_t CardTarget::progress() const {
    return read_status().progress;
}

AfterReset CardTarget::reset() {
    return card_->abort() ? AfterReset::MemoryKept : AfterReset::MemoryLost;
}

}  // namespace npu::et

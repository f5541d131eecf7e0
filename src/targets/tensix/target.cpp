// Plans programs, keeps their tasks in the card's DRAM, and replays them.
#include "targets/tensix/target.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/error.h"
#include "runtime/settings.h"
#include "targets/tensix/device/matmul/fidelity.h"
#include "targets/tensix/weights.h"

namespace npu::tensix {
namespace {

/// The simulators run a whole grid on one thread, so a kernel's heartbeats come that much further apart.
constexpr uint32_t kOurSlowness = 12, kVendorSlowness = 120;

/// What packings leave free for tasks and workspaces: this share of the card, up to a limit.
constexpr uint64_t kReserveDivisor = 16, kLargestReserve = uint64_t{1} << 30;

/// The vendor gives 512 GB/s for a p150's eight banks, and 288 for a Wormhole.
constexpr double kBlackholeBankBytesPerSecond = 64e9, kWormholeBytesPerSecond = 288e9;

std::string objection_to_attention(const Command& command, std::span<const View> views) {
    using namespace attention_slot;
    if (has(command, kRows) || has(command, kBiasTable)) {
        return "a Tensix's attention takes no row indices and no table of biases";
    }
    if (has(command, kMask) && views[command.source[kMask]].type == Type::BF16) {
        return "a Tensix's attention takes no mask in bf16";
    }
    return fmt::format("a head of {} elements is too large for a Tensix's registers",
                       std::max(views[command.source[kKeys]].shape[0], views[command.source[kValues]].shape[0]));
}

const CardMemory& on_card(const Memory& memory) {
    return dynamic_cast<const CardMemory&>(memory);
}

}  // namespace

struct CardTarget::Program final : Executable {
    BoundProgram bound;
    std::vector<Site> sites;

    // What the tasks were planned for.
    Placement placement;
    uint64_t generation = 0;
    uint64_t losses = 0;

    std::shared_ptr<CardMemory> workspace;
    std::unique_ptr<CardMemory> tasks;
};

GridSize CardTarget::grid() const {
    const Floorplan& plan = card().floorplan();
    return {static_cast<uint32_t>(plan.columns.size()), static_cast<uint32_t>(plan.rows.size())};
}

Description CardTarget::describe() const {
    const Floorplan& plan = card().floorplan();
    Description description = {card().name(), std::string(card().transport()),
                               fmt::format("Tenstorrent {}, {} x {} cores, {} DRAM banks, {} MHz", name_of(plan.chip),
                                           plan.columns.size(), plan.rows.size(), plan.banks.size(), plan.megahertz),
                               card().allocator().total(), card().allocator().available()};
    if (description.runs_on != "chip") {
        const bool is_ours = description.runs_on == "sim";
        description.summary += is_ours ? ", on our simulator" : ", on the vendor's simulator";
        description.slowness = is_ours ? kOurSlowness : kVendorSlowness;
    }
    return description;
}

Limits CardTarget::limits(const Settings& settings) const {
    const Floorplan& plan = card().floorplan();
    Limits limits = {.timing = Timing::Own,
                     .bytes_per_second = plan.chip == Chip::Wormhole
                                             ? kWormholeBytesPerSecond
                                             : kBlackholeBankBytesPerSecond * static_cast<double>(plan.banks.size()),
                     .source =
                         "the vendor's figures: the peak of DRAM, and of these cores' matrix units at this clock "
                         "and the kernels' phases of fidelity"};
    if (card().transport() != "chip") {
        const bool is_ours = card().transport() == "sim";
        limits.timing = is_ours && settings.tenstorrent_timing ? Timing::Model : Timing::None;
        limits.timing_setting = is_ours ? "GGML_NPU_TT_TIMING=1" : "";
    }
    const double per_cycle = device::multiply_adds_per_cycle(plan.chip == Chip::Blackhole);
    limits.multiply_adds_per_second.fill(per_cycle * 1e6 * plan.megahertz * plan.core_count());
    return limits;
}

bool CardTarget::supports(const Command& command, std::span<const View> views) const {
    return can_plan(command, views);
}

// Only of a command as a host gave it. One that would fuse too much is left unfused, and nobody asks why.
std::string CardTarget::objection(const Command& command, std::span<const View> views) const {
    const View& result = views[command.destination];
    switch (command.op) {
    case Op::MatMul:
        return has(command, matmul_slot::kExperts)
                   ? "a Tensix has no kernel for products with experts"
                   : "the graph asks for an exact input, and a Tensix's matrix unit keeps 11 bits of it";
    case Op::Attention: return objection_to_attention(command, views);
    case Op::Norm:
    case Op::SoftMax: return fmt::format("a row of {} elements does not fit a Tensix's L1", result.shape[0]);
    case Op::Rope: return fmt::format("the rotated part of a head is not whole blocks of {}", traits(result.type).name);
    case Op::Im2col: return "a patch does not fit a Tensix's L1, or the result has 2^31 elements or more";
    case Op::Copy:
    case Op::Fill:
    case Op::GetRows:
    case Op::SetRows: return "a Tensix moves fewer than 2^31 elements at a time";
    default: return "a Tensix has no kernel for this op";
    }
}

std::unique_ptr<Memory> CardTarget::allocate(uint64_t size) {
    return std::make_unique<CardMemory>(dram_, size);
}

Packing CardTarget::packing(const Command& command, uint32_t slot, std::span<const View> views) const {
    return packing_for(command, slot, views);
}

void CardTarget::pack(const View& weights, Layout /*layout*/, Memory& original, Memory& packed) {
    const Allocator& allocator = card().allocator();
    if (allocator.available() < std::min(allocator.total() / kReserveDivisor, kLargestReserve)) {
        throw Error("{}: a packed weight would take the memory that programs need", card().name());
    }
    pack_weights(weights, original, packed);
    dynamic_cast<CardMemory&>(packed).original = on_card(original).address() + weights.offset;
}

void CardTarget::read_packed(const View& /*weights*/, Layout /*layout*/, const Memory& packed, uint64_t offset,
                             Bytes data) const {
    dram_->ranges().read(on_card(packed).original + offset, data);
}

std::unique_ptr<Executable> CardTarget::prepare(BoundProgram program) {
    auto prepared = std::make_unique<Program>();
    for (const Memory* bound : program.memories) {
        const CardMemory& memory = on_card(*bound);
        prepared->sites.push_back({{memory.address(), memory.address() + memory.size()}, memory.original});
    }
    prepared->bound = std::move(program);
    const std::scoped_lock lock(mutex_);
    bring_up_to_date(*prepared);
    return prepared;
}

// Another program may have tiled or untiled what this one touches.
void CardTarget::bring_up_to_date(Program& program) {
    TiledRanges& ranges = dram_->ranges();
    const bool is_on_card = program.tasks != nullptr && program.losses == card().losses();
    if (is_on_card && program.generation == ranges.generation()) {
        return;
    }
    Placement placement = place_program(ranges, program.bound.commands, program.bound.views, program.sites);
    uncounted_weight_bytes_ += placement.weight_bytes_tiled;
    if (!is_on_card || !placement.has_tilings_of(program.placement)) {
        upload(program, placement);
    }
    program.placement = std::move(placement);
    program.generation = ranges.generation();
}

void CardTarget::upload(Program& program, const Placement& placement) {
    program.tasks = nullptr;
    program.workspace = workspace_.lock();
    const auto plan = [&] {
        return plan_program(placement.commands, placement.operands, grid(),
                            program.workspace ? program.workspace->address() : 0);
    };
    PlannedProgram planned = plan();
    if (planned.workspace_bytes > (program.workspace ? program.workspace->size() : 0)) {
        // Doubling keeps all the workspaces that programs hold within twice the largest.
        program.workspace = nullptr;
        program.workspace = std::make_shared<CardMemory>(dram_, std::bit_ceil(planned.workspace_bytes));
        workspace_ = program.workspace;
        planned = plan();
    }
    const ConstBytes bytes = std::as_bytes(std::span(planned.tasks));
    auto tasks = std::make_unique<CardMemory>(dram_, bytes.size());
    program.losses = card().losses();
    tasks->write(0, bytes);
    program.tasks = std::move(tasks);
    ++programs_uploaded_;
}

Outcome CardTarget::run(Executable& executable, const RunOptions& /*options*/) {
    auto& program = dynamic_cast<Program&>(executable);
    const std::scoped_lock lock(mutex_);
    bring_up_to_date(program);
    Outcome outcome = card().run(program.tasks->address(), static_cast<uint32_t>(program.tasks->size() / sizeof(Task)));
    outcome.bytes_packed = std::exchange(uncounted_weight_bytes_, 0);
    return outcome;
}

uint64_t CardTarget::progress() const {
    return card().progress() + dram_->ranges().generation();
}

}  // namespace npu::tensix

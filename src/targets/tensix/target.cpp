// Plans programs, keeps their tasks in the card's DRAM, and replays them.
#include "targets/tensix/target.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/error.h"
#include "runtime/host_only.h"
#include "targets/tensix/weights.h"

namespace npu::tensix {
namespace {

/// The simulators run a whole grid on one thread, so a kernel's heartbeats come that much further apart.
constexpr uint32_t kOurSlowness = 12, kVendorSlowness = 120;

/// What packings leave free for tasks and workspaces: this share of the card, up to a limit.
constexpr uint64_t kReserveDivisor = 16, kLargestReserve = uint64_t{1} << 30;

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

bool CardTarget::supports(const Command& command, std::span<const View> views) const {
    return !is_host_only(command, views) && can_plan(command, views);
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

// Where every hart enters, and how the harts walk the stages of a program in step.
#include "targets/et/device/hart.h"
#include "targets/et/device/lanes.h"

namespace npu::et {
namespace {

// Harts outside a task's crew may already wait for the stage's, so the two need counters of their own.
constexpr uint32_t kStageBarrier = 0;
constexpr uint32_t kTaskBarrier = 1;

NPU_INLINE void wake(uint32_t shire, uint32_t harts) {
    give(Credit::Barrier, shire, 0, (uint64_t{1} << lesser(harts, kMinions)) - 1);
    if (harts > kMinions) {
        give(Credit::Barrier, shire, 1, (uint64_t{1} << (harts - kMinions)) - 1);
    }
}

NPU_INLINE void settle() {
    fence();
    wait(Event::CacheOperations);
}

void meet(uint32_t barrier, uint32_t harts) {
    settle();
    if (harts > 1) {
        if (arrive(barrier, harts)) {
            wake(kOwnShire, harts);
        }
        take(Credit::Barrier);
    }
}

NPU_INLINE bool is_in(const Hart& hart, Crew crew) {
    return hart.slot < crew.harts && hart.shire < crew.shires;
}

/// The last hart of each shire reports it, and the last shire wakes the next stage's crew in the first one. Nobody
/// spins: that would starve the shire that holds the counter.
void end_stage(const Hart& hart, const Stage* stage) {
    settle();
    if (!arrive(kStageBarrier, stage->crew.harts)) {
        return;
    }
    if (stage->evicts) {
        call_firmware(Service::EvictL1AndL2);
    }
    Status& status = hart.status();
    if (stage->crew.shires > 1) {
        if (atomically<Atomic::Add>(status.arrivals, 1) + 1 != stage->crew.shires) {
            return;
        }
        atomically<Atomic::Swap>(status.arrivals, 0);
        fence();
    }
    wake(hart.shire == 0 ? kOwnShire : hart.arguments->shires[0], stage[1].crew.harts);
    const auto number = static_cast<uint32_t>(stage + 1 - pointer_to<const Stage>(hart.arguments->stages));
    atomically<Atomic::Swap>(status.stage, number);
    atomically<Atomic::Add>(status.progress, 1);
}

/// A credit to another shire takes 150 cycles, so the first shire's harts share out the waking of the others.
NPU_INLINE void start_stage(const Hart& hart, Crew crew) {
    take(Credit::Barrier);
    for (uint32_t shire = hart.slot + 1; hart.shire == 0 && shire < crew.shires; shire += crew.harts) {
        wake(hart.arguments->shires[shire], crew.harts);
    }
}

NPU_INLINE void run_task(Hart& hart, const Task& task) {
    hart.task = &task;
    switch (task.kernel) {
    case Kernel::Portable: run_portable(hart, task.portable); break;
    case Kernel::Map: run_map(hart, task.map); break;
    case Kernel::Norm: run_norm(hart, task.norm); break;
    case Kernel::Rope: run_rope(hart, task.rope); break;
    case Kernel::MatMul: run_matmul(hart, task.matmul); break;
    case Kernel::Attention: run_attention(hart, task.attention); break;
    }
}

void run_stages(Hart& hart) {
    const auto* const first = pointer_to<const Stage>(hart.arguments->stages);
    const auto* tasks = pointer_to<const Task>(hart.arguments->tasks);
    for (const Stage* stage = first; stage->tasks != 0; tasks += stage->tasks, ++stage) {
        if (!is_in(hart, stage->crew)) {
            continue;
        }
        if (hart.slot == 0) {
            prefetch(Level::L2, address_of(tasks), stage->tasks * sizeof(Task));
        }
        if (stage != first) {
            start_stage(hart, stage->crew);
        }
        for (const Task* task = tasks; task != tasks + stage->tasks; ++task) {
            if (task->waits_for_scratchpad) {
                meet(kStageBarrier, stage->crew.harts);
            }
            if (is_in(hart, task->crew)) {
                run_task(hart, *task);
            }
        }
        if (stage[1].tasks != 0) {  // after the last, the firmware waits for the harts and evicts their caches
            end_stage(hart, stage);
        }
    }
}

}  // namespace

void Hart::meet_shire() const {
    meet(kTaskBarrier, task->crew.harts);
}

void Hart::report_progress() const {
    if (slot == 0) {
        atomically<Atomic::Add>(status().progress, 1);
    }
}

void Hart::report_bad_index() {
    if (!has_failed) {
        atomically<Atomic::MaximumUnsigned>(status().bad_index, ~task->command);
    }
    has_failed = true;
}

bool Hart::read_index(const Indices& indices, uint32_t i0, uint32_t i1, uint32_t& index, bool may_be_absent) {
    const Address at = indices.address + i0 * indices.stride[0] + i1 * indices.stride[1];
    index = read_word(at);
    if (index < indices.limit && (indices.is_64_bit == 0 || read_word(at + 4) == 0)) {
        return true;
    }
    if (!may_be_absent || index != ~0U) {
        report_bad_index();
    }
    return false;
}

/// The image starts with this function. The firmware has set the stack.
extern "C" [[gnu::section(".text.enter"), gnu::used]] void enter(const Arguments* arguments) {
    const auto id = static_cast<uint32_t>(get<Register::HartId>());
    Hart hart = {arguments->places[id / kHarts], id % 2 * kMinions + id % kHarts / 2, nullptr, arguments, false};
    enable_all_lanes();
    set<Register::EngineErrors>(0);
    if (hart.slot + hart.shire == 0) {
        atomically<Atomic::Swap>(hart.status().stage, 0);
    }
    run_stages(hart);
    // The engine's errors don't trap, and the firmware doesn't look at them.
    if (const auto errors = static_cast<uint32_t>(get<Register::EngineErrors>()); errors != 0) {
        atomically<Atomic::Or>(hart.status().engine_errors, errors);
        atomically<Atomic::Swap>(hart.status().engine_hart, id);
        hart.has_failed = true;
    }
    settle();
    call_firmware(Service::Return, hart.has_failed ? -1 : 0);
    __builtin_unreachable();
}

}  // namespace npu::et

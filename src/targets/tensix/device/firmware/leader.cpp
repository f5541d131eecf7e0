// The leader's life: it waits for a launch, walks the program's tasks, and has core 0 tell the host how it went.
#include "targets/tensix/device/firmware/services.h"
#include "targets/tensix/device/isa/units.h"
#include "targets/tensix/device/isa/waits.h"
#include "targets/tensix/device/plan.h"
#include "targets/tensix/device/tasks.h"

namespace npu::tensix::device {
namespace {

constexpr uint32_t kBlockTasks = kTaskBlockBytes / sizeof(Task);
static_assert(kBlockTasks >= 2 && sizeof(Task) % noc::kReadAlignment == 0);

uint64_t wall_clock() {
    const uint32_t low = word_at(kWallClockLow);
    return uint64_t{word_at(kWallClockHigh)} << 32 | low;
}

void tell_everyone(uint32_t address, uint32_t bytes) {
    noc::multicast({0, 0, core().columns - 1, core().rows - 1}, address, bytes);
}

/// The tasks from `first` on that fit a buffer. Only core 0 fetches and shares them.
struct Block {
    uint64_t tasks;
    uint32_t total;
    uint32_t first = 0;
    uint32_t buffer = 0;

    [[nodiscard]] uint32_t count() const { return total - first < kBlockTasks ? total - first : kBlockTasks; }
    [[nodiscard]] uint32_t address() const { return kTaskBlocks + buffer * kTaskBlockBytes; }
    [[nodiscard]] Block next() const { return {tasks, total, first + count(), buffer ^ 1}; }

    void fetch() const {
        noc::read(address(), tasks + uint64_t{first} * sizeof(Task), count() * sizeof(Task), noc::kTaskTag);
    }

    void share() const {
        noc::wait_for_reads(noc::kTaskTag);
        tell_everyone(address(), count() * sizeof(Task));
    }
};

/// Core 0 fetches the next block during the first task, and shares it during the second.
void run_tasks(const Block& block) {
    const Task* tasks = at<const Task>(block.address());
    const bool has_next = core().index == 0 && block.next().count() != 0;
    if (has_next) {
        block.next().fetch();
    }
    for (uint32_t index = 0; index < block.count(); ++index) {
        if (index != 0 && tasks[index].barrier != 0) {  // a block always follows one
            barrier();
        }
        if (has_next && index == 1) {
            block.next().share();
        }
        control().status.command = tasks[index].command;
        heartbeat();
        if (core().index < tasks[index].workers) {
            run_task(tasks[index]);
        }
    }
    check_guard(kLeaderStack);
}

/// Each block ends with a barrier. By then all cores have the next block, and are done with the buffer of the one
/// after.
void run_program(Block block) {
    for (bool is_last = false; !is_last; block = block.next()) {
        is_last = block.next().count() == 0;
        run_tasks(block);
        if (is_last && control().status.trouble != Trouble::None) {
            noc::increment(0, 0, address_of(&control().troubles));
            noc::wait_for_increments();
        }
        barrier();
    }
}

void direct(uint32_t turn) {
    volatile Control& shared = control();
    wait_for_count<Wait::Order>(shared.launch.number, turn);
    const uint64_t start = wall_clock();
    const Block block = {shared.launch.tasks, shared.launch.task_count};
    block.fetch();
    block.share();
    noc::wait_for_writes();
    shared.announcement.tasks = block.tasks;
    shared.announcement.task_count = block.total;
    shared.announcement.number = turn;
    settle(shared.announcement.number);
    tell_everyone(address_of(&shared.announcement), sizeof(Launch));

    run_program(block);

    noc::wait_for_writes();
    shared.completion.cycles = wall_clock() - start;
    shared.completion.troubled_cores = shared.troubles.value;
    shared.troubles.value = 0;
    settle(shared.troubles.value);
    shared.completion.number = turn;
}

void follow(uint32_t turn) {
    volatile Launch& announcement = control().announcement;
    wait_for_count<Wait::Order>(announcement.number, turn);
    run_program({announcement.tasks, announcement.task_count});
}

}  // namespace

void lead() {
    set_guard(kLeaderStack);
    start_coprocessor();
    control().started.value = kStarted;
    for (uint32_t turn = 1;; ++turn) {
        if (core().index == 0) {
            direct(turn);
        } else {
            follow(turn);
        }
    }
}

}  // namespace npu::tensix::device

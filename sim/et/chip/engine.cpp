// The interpreter's loops, and the two orders in which harts take their turns.
#include "sim/et/chip/engine.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "sim/et/chip/lanes.h"
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

using Kind = LaunchResult::Kind;

/// One turn in eight is short, to find races. The others are long, and a shire gets many in a row, since the state of
/// its harts fits the host's cache and that of the whole chip does not.
constexpr uint32_t short_turn = 64;
constexpr uint32_t long_turn = 1 << 15;
constexpr uint32_t most_turns_in_a_shire = 1024;
constexpr uint32_t most_turns_in_a_row = 64;

/// With timing, minions run at most this far ahead of each other, and the two harts of a minion at most `hart_slack`.
constexpr Ticks window = cycles(1024);
constexpr Ticks hart_slack = cycles(8);
constexpr Ticks never = ~Ticks{0};

[[noreturn, gnu::cold, gnu::noinline]] void report_owned_register(const Hart& hart, const Op* op) {
    const int number = std::countr_zero(op->float_use & hart.owned) % 32;
    violation(number, "missing wait: f{} is used while a tensor operation owns it", number);
}

[[gnu::always_inline]] inline const Op* step(Hart& hart, const Op* op) {
    if ((op->float_use & hart.owned) != 0) [[unlikely]] {
        report_owned_register(hart, op);
    }
    return op->run(hart, op);
}

const char* describe(Status status) {
    switch (status) {
    case Status::AwaitsCredit0: return "waiting for credit 0";
    case Status::AwaitsCredit1: return "waiting for credit 1";
    case Status::AwaitsPartner: return "waiting for the other side of a tensor send or receive";
    default: return "running";
    }
}

}  // namespace

Engine::Engine(Dram& dram, const ChipOptions& options)
    : code(dram), memory(*this, dram, options), options_(options), random_(options.seed) {}

Engine::~Engine() = default;

LaunchResult Engine::run(const Launch& launch, const std::atomic<bool>& abort) {
    const FloatMode mode(Rounding::NearestEven);
    result_ = {};
    current_ = first_ = nullptr;
    try {
        start(launch);
        timing != nullptr ? run_in_time_order(abort) : run_in_seeded_order(abort);
        report_unfinished(abort.load(std::memory_order_relaxed));
    } catch (const Fault& fault) {
        if (current_ != nullptr) {
            blame(fault.kind, *current_, fault.what());
        } else {
            result_.kind = fault.kind;
            result_.hart = std::countr_zero(launch.shire_mask) % shire_count * harts_per_shire;
            result_.pc = launch.entry;
            result_.message = fmt::format("hart {} at pc {:#x}: {}", result_.hart, result_.pc, fault.what());
        }
        result_.cause = fault.cause;
        result_.value = fault.value;
    }
    return result_;
}

void Engine::start(const Launch& launch) {
    running_ = launch.shire_mask;
    timing_model_ = options_.timing ? std::make_unique<Timing>() : nullptr;
    timing = timing_model_.get();
    memory.start(timing);
    for (const Range& range : launch.warm) {
        if (timing != nullptr && Dram::contains(range.address, range.bytes)) {
            timing->warm((range.address - Dram::base) / line_bytes, (range.bytes + line_bytes - 1) / line_bytes);
        }
    }
    for (std::vector<Hart*>& harts : ready_) {
        harts.clear();
    }
    ready_shires_.clear();
    listed_shires_ = 0;
    minion_times_.assign(minion_count, never);
    if (code.refresh(launch.entry)) {
        translator_.forget();
    }
    const Op* entry = code.at(launch.entry);
    for (uint32_t rest = running_; rest != 0; rest &= rest - 1) {
        const uint32_t index = std::countr_zero(rest);
        auto* shire = new (&shires_[index]) Shire;
        for (uint32_t i = 0; i < harts_per_shire; ++i) {
            Hart& hart = shire->harts[i];
            hart.id = index * harts_per_shire + i;
            hart.engine = this;
            hart.tensor = &shire->tensor_units[i / 2];
            hart.next = entry;
            hart.stack_top = launch.stack_base - hart.id * launch.stack_bytes;
            hart.stack_bottom = hart.stack_top - launch.stack_bytes;
            hart.x[2] = hart.stack_top - 32;
            hart.x[10] = launch.arguments;
            hart.x[11] = launch.environment;
            make_ready(hart);
        }
    }
}

void Engine::make_ready(Hart& hart) {
    if (timing != nullptr) {
        minion_times_[hart.minion()] = 0;
        return;
    }
    ready_[hart.shire()].push_back(&hart);
    if (field(listed_shires_, hart.shire(), 1) == 0) {
        listed_shires_ |= 1U << hart.shire();
        ready_shires_.push_back(hart.shire());
    }
}

void Engine::wake(Hart& hart, Status reason, bool first) {
    if (hart.status != reason) {
        return;
    }
    hart.status = Status::Ready;
    uncount_instruction();  // It runs the instruction that blocked it again.
    // The two harts of a minion share much of their data, so they mostly follow each other.
    if (timing == nullptr && first_ == nullptr &&
        (first || (hart.id == (current_->id ^ 1) && random_.below(16) != 0))) {
        first_ = &hart;
    } else {
        make_ready(hart);
    }
}

const Op* Engine::retire(Hart& hart, const Op* op, int64_t value, bool gave_up) {
    block(hart, op, Status::Returned);
    if ((value < 0 || gave_up) && result_.kind == Kind::Done) {
        blame(Kind::Failed, hart, fmt::format("the kernel returned {}", value));
        result_.value = value;
    }
    if (timing != nullptr) {
        result_.cycles = std::max(result_.cycles, timing->finish(hart) / ticks_per_cycle);
    }
    return nullptr;
}

void Engine::run_turn(Hart& hart, int64_t budget) {
    current_ = &hart;
    result_.instructions += budget;
    const Op* op = hart.next;
    try {
        while (op != nullptr && budget > 0) {
            const int64_t before = budget;
            op = translator_.run(hart, op, budget);
            // A block that the translator declines is interpreted.
            for (bool straight = budget == before; straight;) {
                const Op* last = hart.next = op;
                --budget;
                op = step(hart, op);
                straight = op == last + 1 && !Translator::ends_block(*last);
            }
        }
    } catch (const Fault&) {
        result_.instructions -= budget;
        throw;
    }
    hart.next = op != nullptr ? op : hart.next;
    result_.instructions -= budget;
}

void Engine::visit_shire(uint32_t index, const std::atomic<bool>& abort) {
    std::vector<Hart*>& ready = ready_[index];
    for (uint32_t turns = 1 + random_.below(most_turns_in_a_shire); turns != 0 && !ready.empty(); --turns) {
        if (abort.load(std::memory_order_relaxed)) {
            return;
        }
        Hart* hart = random_.take(ready);
        // Two harts that keep waking each other give way in the end too.
        for (uint32_t chain = 0; hart != nullptr; hart = std::exchange(first_, nullptr)) {
            if (++chain > most_turns_in_a_row) {
                make_ready(*hart);
                break;
            }
            run_turn(*hart, 1 + random_.below(random_.below(8) == 0 ? short_turn : long_turn));
            if (hart->status == Status::Ready) {
                make_ready(*hart);
            }
        }
    }
}

void Engine::run_in_seeded_order(const std::atomic<bool>& abort) {
    while (!ready_shires_.empty() && !abort.load(std::memory_order_relaxed)) {
        const uint32_t index = random_.take(ready_shires_);
        visit_shire(index, abort);
        if (ready_[index].empty()) {
            listed_shires_ &= ~(1U << index);
        } else {
            ready_shires_.push_back(index);
        }
    }
}

void Engine::run_timed_turn(Hart& hart, Ticks until) {
    current_ = &hart;
    Pipeline pipeline = timing->pipeline(hart);
    for (const Op* op = hart.next; op != nullptr; ++result_.instructions) {
        hart.next = op;
        if (op->run == Code::decode_first) [[unlikely]] {
            op->run(hart, op);
            continue;
        }
        if (!pipeline.issue(*op, until)) {
            return;
        }
        const Op* next = step(hart, op);
        pipeline.retire(*op, next != op + 1);
        op = next;
    }
}

/// Gives the time at which the minion can go on.
Ticks Engine::run_minion(uint32_t minion, Ticks until) {
    Hart* harts = &hart(2 * minion);
    const auto time_of = [&](const Hart& hart) { return hart.status == Status::Ready ? timing->now(hart) : never; };
    while (true) {
        const Ticks times[] = {time_of(harts[0]), time_of(harts[1])};
        const uint32_t earlier = times[1] < times[0] ? 1 : 0;
        if (times[earlier] >= until) {
            return times[earlier];
        }
        run_timed_turn(harts[earlier], std::min(until - hart_slack, times[1 - earlier]) + hart_slack);
    }
}

void Engine::run_in_time_order(const std::atomic<bool>& abort) {
    Ticks until = 0;
    while (!abort.load(std::memory_order_relaxed)) {
        const Ticks earliest = std::ranges::min(minion_times_);
        if (earliest == never) {
            return;
        }
        until = earliest < until ? until : earliest + window;
        // Who comes first in a window gets the bandwidth first, so the order changes every time.
        const uint32_t shuffle = random_.below(minion_count);
        for (uint32_t i = 0; i < minion_count; ++i) {
            if (const uint32_t minion = i ^ shuffle; minion_times_[minion] < until) {
                minion_times_[minion] = run_minion(minion, until);
            }
        }
    }
}

void Engine::blame(Kind kind, const Hart& hart, const std::string& text) {
    result_.kind = kind;
    result_.hart = hart.id;
    result_.pc = code.address_of(hart.next);
    result_.message = fmt::format("hart {} at pc {:#x}: {}", hart.id, result_.pc, text);
}

void Engine::report_unfinished(bool aborted) {
    struct Group {
        const Hart* first;
        uint32_t count;
    };
    constexpr size_t most_groups = 8;
    std::map<std::pair<const Op*, Status>, Group> places;
    for (uint32_t id = 0; id < hart_count; ++id) {
        if (is_running(id / harts_per_shire) && hart(id).status != Status::Returned) {
            ++places.try_emplace({hart(id).next, hart(id).status}, Group{&hart(id), 0}).first->second.count;
        }
    }
    // A hart that failed and left is the reason why the others wait.
    if (places.empty() || (result_.kind == Kind::Failed && !aborted)) {
        return;
    }
    // Harts that still run, and then the smallest groups, are the likeliest to be at fault.
    std::multimap<std::pair<bool, uint32_t>, Group> groups;
    for (const auto& [place, group] : places) {
        groups.emplace(std::pair(place.second != Status::Ready, group.count), group);
    }
    std::string text = aborted ? "aborted" : "deadlock";
    size_t shown = 0;
    for (const auto& [rank, group] : groups) {
        if (shown++ == most_groups) {
            text += fmt::format("; and harts in {} more places", groups.size() - most_groups);
            break;
        }
        text += fmt::format("; hart {}{} {} at pc {:#x}", group.first->id,
                            group.count > 1 ? fmt::format(" and {} more", group.count - 1) : "",
                            describe(group.first->status), code.address_of(group.first->next));
    }
    blame(aborted ? Kind::Aborted : Kind::Deadlock, *groups.begin()->second.first, text);
}

}  // namespace npu::sim::et

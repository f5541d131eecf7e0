// Runs a launch: sets the harts up as the firmware does, takes them in turns, and says how it ended.
#pragma once

#include <memory>
#include <vector>

#include "sim/et/chip/code.h"
#include "sim/et/chip/memory.h"
#include "sim/et/chip/random.h"
#include "sim/et/chip/translator/translator.h"

namespace npu::sim::et {

class Timing;

class Engine {
public:
    Engine(Dram& dram, const ChipOptions& options);
    ~Engine();
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    [[nodiscard]] LaunchResult run(const Launch& launch, const std::atomic<bool>& abort);

    [[nodiscard]] bool is_running(uint32_t shire) const {
        return shire < shire_count && field(running_, shire, 1) != 0;
    }
    /// Only for shires that are running.
    [[nodiscard]] Shire& shire(uint32_t index) { return shires_[index]; }
    [[nodiscard]] Hart& hart(uint32_t id) { return shires_[id / harts_per_shire].harts[id % harts_per_shire]; }

    /// Lets the hart run again if it waits for this reason. With `first`, it gets the next turn.
    void wake(Hart& hart, Status reason, bool first = false);
    /// The hart returns from the kernel.
    const Op* retire(Hart& hart, const Op* op, int64_t value, bool gave_up);
    void uncount_instruction() { --result_.instructions; }

    Code code;
    Memory memory;
    Timing* timing = nullptr;  ///< Null unless the launch is timed.

private:
    void start(const Launch& launch);
    void run_in_seeded_order(const std::atomic<bool>& abort);
    void visit_shire(uint32_t index, const std::atomic<bool>& abort);
    void make_ready(Hart& hart);
    void run_in_time_order(const std::atomic<bool>& abort);
    uint64_t run_minion(uint32_t minion, uint64_t until);
    void run_turn(Hart& hart, int64_t budget);
    void run_timed_turn(Hart& hart, uint64_t until);
    void blame(LaunchResult::Kind kind, const Hart& hart, const std::string& text);
    void report_unfinished(bool aborted);

    ChipOptions options_;
    Random random_;
    Translator translator_{code};
    SparseArray<Shire> shires_{shire_count, Pages::Huge};
    std::unique_ptr<Timing> timing_model_;
    uint32_t running_ = 0;
    std::array<std::vector<Hart*>, shire_count> ready_;
    std::vector<uint32_t> ready_shires_;
    uint32_t listed_shires_ = 0;  ///< A bit for each in `ready_shires_`, and for the one being visited.
    Hart* first_ = nullptr;
    Hart* current_ = nullptr;
    std::vector<uint64_t> minion_times_;  ///< When each minion can next issue.
    LaunchResult result_;
};

}  // namespace npu::sim::et

// Takes a device through its stages, and survives one that never ends.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "runtime/selftest/stage.h"

namespace npu::selftest {

enum class Verdict : uint8_t { Passed, Failed, Hung, Skipped };

struct Result {
    std::string stage;
    Verdict verdict = Verdict::Skipped;
    std::string detail = {};  // what it found, or why it failed
    std::string advice = {};  // if it failed or hung
    std::chrono::milliseconds time = {};
};

struct Report {
    std::vector<Result> results;  // one a stage
    /// A thread is stuck in the device's code, so the process must end without running static destructors.
    bool has_left_thread = false;

    [[nodiscard]] bool has_passed() const;
};

/// Called on the thread of `run_stages`. A stage that is skipped only ends.
struct Observer {
    std::function<void(const Stage&)> starts = [](const Stage&) {};
    std::function<void(const Result&)> ends = [](const Result&) {};
};

/// For any device that is open.
std::vector<Stage> shared_stages();

/// The driver's own stages, and then the shared ones.
std::vector<Stage> stages_of(const Driver& driver);

/// How long a stage may take. It is longer than the watchdog's timeout, which can say more about a hang.
std::chrono::milliseconds stage_limit(const Subject& subject);

/// Stops at the first that does not pass, and closes the device unless that one hung.
Report run_stages(Subject subject, std::vector<Stage> stages, std::chrono::milliseconds limit,
                  const Observer& observer = {});

}  // namespace npu::selftest

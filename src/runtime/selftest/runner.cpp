// Lists the stages that all targets share, and runs each stage on a thread that can be left behind.
#include "runtime/selftest/runner.h"

#include <algorithm>
#include <future>
#include <thread>

#include "runtime/error.h"
#include "runtime/selftest/checks.h"

namespace npu::selftest {
namespace {

using std::chrono::milliseconds;

constexpr uint32_t kTimeoutsInAStage = 6;
constexpr uint32_t kSimulatorSlowness = 12;

/// Several pages, windows or staging buffers of every target, and a piece of one.
constexpr uint64_t kRoundTripBytes = (4 << 20) + 12;
constexpr uint32_t kWidth = 256, kRows = 64;

constexpr const char* kKernelAdvice = "reset the device and try again; if it fails in the same way, report this output";

Stage plain_opening(const Driver& driver) {
    return {"open", "open the device", "check its name, its driver and your permissions",
            [open = driver.open](Subject& subject) {
                subject.adopt(open(subject.name, {subject.name}, subject.settings));
                return subject.device->summary();
            }};
}

std::string test_memory(Subject& subject) {
    check_round_trip(subject.device, kRoundTripBytes);
    return fmt::format("{} bytes came back as written", kRoundTripBytes);
}

std::string test_op(Subject& subject) {
    if (!can_add(subject.device->target())) {
        return "the device leaves that to the host";
    }
    check_addition(subject.device, kWidth, kRows);
    return fmt::format("{} sums are exact", kWidth * kRows);
}

// Targets have one kernel for few columns and another for many.
std::string test_products(Subject& subject) {
    constexpr uint32_t kManyColumns = 48;
    for (const Type type : {Type::F16, Type::Q8_0}) {
        for (const uint32_t columns : {1U, kManyColumns}) {
            Product product = {type, kWidth, kRows, columns};
            // One that has no floats rounds the weights, and only small ones keep that error far below a term.
            product.largest_weight = can_add(subject.device->target()) ? product.largest_weight : 1;
            check_product(subject.device, product);
        }
    }
    return fmt::format("F16 and Q8_0 weights, times 1 and {} columns, give the known values", kManyColumns);
}

std::string test_reset(Subject& subject) {
    Target& target = subject.device->target();
    const AfterReset after = target.reset();
    if (can_add(target)) {
        test_op(subject);
    } else {
        test_products(subject);
    }
    return after != AfterReset::MemoryLost ? "it computes again" : "it computes again, but a reset loses its memory";
}

std::string test_closing(Subject& subject) {
    subject.device = nullptr;
    return "closed";
}

/// What the stages' threads share. The last to let go of it closes the device.
struct Run {
    Subject subject;
    std::vector<Stage> stages;
};

/// Throws what `work` throws. Returns nothing if it is still at work when the limit has passed.
std::optional<std::string> within(milliseconds limit, std::function<std::string()> work) {
    std::packaged_task<std::string()> task(std::move(work));
    std::future<std::string> answer = task.get_future();
    std::thread thread(std::move(task));
    if (answer.wait_for(limit) != std::future_status::ready) {
        thread.detach();
        return std::nullopt;
    }
    thread.join();
    return answer.get();
}

Result attempt(const std::shared_ptr<Run>& run, size_t index, milliseconds limit) {
    const Stage& stage = run->stages[index];
    Result result = {stage.name};
    const auto start = std::chrono::steady_clock::now();
    try {
        const auto found = within(limit, [run, index] { return run->stages[index].run(run->subject); });
        result.verdict = found ? Verdict::Passed : Verdict::Hung;
        result.detail = found.value_or(fmt::format("it did not end in {} ms", limit.count()));
    } catch (const std::exception& error) {
        result.verdict = Verdict::Failed;
        result.detail = error.what();
    }
    result.time = std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start);
    result.advice = result.verdict == Verdict::Passed ? "" : stage.advice;
    return result;
}

}  // namespace

bool Report::has_passed() const {
    return std::ranges::all_of(results, [](const Result& result) { return result.verdict == Verdict::Passed; });
}

std::vector<Stage> shared_stages() {
    return {{"memory", "write a buffer and read it back",
             "close other programs that use the device, and look for DMA or IOMMU errors in dmesg", test_memory},
            {"op", "add two matrices", kKernelAdvice, test_op},
            {"product", "multiply matrices", kKernelAdvice, test_products},
            {"reset", "ask the idle device to recover, and compute again",
             "the device works, but may not recover from a fault; see dmesg, and report this output", test_reset},
            {"close", "close the device", "see dmesg, and reset the device before it is used again", test_closing}};
}

std::vector<Stage> stages_of(const Driver& driver) {
    std::vector<Stage> stages = driver.stages != nullptr ? driver.stages() : std::vector{plain_opening(driver)};
    std::ranges::copy(shared_stages(), std::back_inserter(stages));
    return stages;
}

milliseconds stage_limit(const Subject& subject) {
    return std::max(subject.settings.timeout, Settings().timeout) * kTimeoutsInAStage *
           (subject.name.transport.empty() ? 1 : kSimulatorSlowness);
}

Report run_stages(Subject subject, std::vector<Stage> stages, milliseconds limit, const Observer& observer) {
    const auto run = std::make_shared<Run>(Run{std::move(subject), std::move(stages)});
    Report report;
    for (size_t index = 0; index < run->stages.size(); ++index) {
        Result result = {run->stages[index].name};
        if (report.has_passed()) {
            observer.starts(run->stages[index]);
            result = attempt(run, index, limit);
        }
        report.has_left_thread = report.has_left_thread || result.verdict == Verdict::Hung;
        observer.ends(report.results.emplace_back(std::move(result)));
    }
    // A device that has failed may hang as it closes, and the stages may hold parts of it.
    report.has_left_thread = report.has_left_thread || !within(limit, [run] {
                                 run->stages.clear();
                                 return test_closing(run->subject);
                             });
    return report;
}

}  // namespace npu::selftest

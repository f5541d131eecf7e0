// Runs programs on a target, and recovers it.
#include "runtime/device.h"

#include "runtime/error.h"
#include "runtime/host_only.h"
#include "runtime/registry.h"

namespace npu {
namespace {

Settings suited_to(const Description& device, Settings settings) {
    settings.per_op = settings.per_op || device.launches_per_op;
    settings.timeout *= settings.timeout_is_set ? 1 : device.slowness;
    return settings;
}

}  // namespace

Device::Device(std::unique_ptr<Target> target, Settings settings, std::shared_ptr<Trace> trace, Clock& clock)
    : target_(std::move(target)),
      description_(target_->describe()),
      is_chip_(description_.runs_on != "cpu"),
      settings_(suited_to(description_, std::move(settings))),
      trace_(std::move(trace)),
      watchdog_(clock, settings_.timeout, [this] { return target_->progress(); }, [this] { reset(); }) {
    if (trace_ != nullptr) {
        introduce_to_trace();
    }
}

void Device::introduce_to_trace() {
    Limits limits;
    try {
        limits = target_->limits(settings_);
    } catch (const std::exception& error) {
        limits.source = fmt::format("they could not be measured: {}", error.what());
    }
    traces_own_clock_ = limits.timing == Timing::Own || limits.timing == Timing::Model;
    trace_->add_device(name(), fields_of(description_, limits, settings_.per_op));
}

bool Device::supports(const Command& command, std::span<const View> views) const {
    return !(is_chip_ && is_host_only(command, views)) && target_->supports(command, views);
}

std::string Device::objection(const Command& command, std::span<const View> views) const {
    return is_chip_ && is_host_only(command, views) ? explain_host_only(command, views)
                                                    : target_->objection(command, views);
}

Outcome Device::run(Executable& executable, const RunOptions& options) {
    ++stats_.submissions;
    watchdog_.arm();
    Outcome outcome;
    try {
        outcome = target_->run(executable, options);
    } catch (const std::exception& error) {
        outcome = {Outcome::Kind::Broken, kAbsent, error.what()};
    }
    stats_.device_nanoseconds += outcome.nanoseconds;
    stats_.bytes_packed += outcome.bytes_packed;
    // A run that ends well just as it is reset can't be trusted either.
    if (watchdog_.disarm()) {
        return {Outcome::Kind::Broken, outcome.command,
                fmt::format("the device made no progress for {} ms (GGML_NPU_TIMEOUT_MS){}{}",
                            settings_.timeout.count(), outcome.cause.empty() ? "" : ": ", outcome.cause)};
    }
    if (outcome.kind == Outcome::Kind::Broken) {
        reset();
    }
    return outcome;
}

void Device::reset() noexcept {
    ++stats_.resets;
    AfterReset after = AfterReset::Failed;
    try {
        after = (*target_).reset();
    } catch (const std::exception& error) {
        report(error.what());
    }
    last_reset_ = after;
    if (after == AfterReset::MemoryLost || after == AfterReset::Failed) {
        ++memory_epoch_;
    }
}

std::vector<std::shared_ptr<Device>> open_devices(const Settings& settings) {
    std::vector<std::unique_ptr<Target>> targets = open_targets(settings);
    const auto trace = settings.trace_file.empty() ? nullptr : std::make_shared<Trace>(settings.trace_file);
    std::vector<std::shared_ptr<Device>> devices;
    devices.reserve(targets.size());
    for (std::unique_ptr<Target>& target : targets) {
        devices.push_back(std::make_shared<Device>(std::move(target), settings, trace));
    }
    return devices;
}

}  // namespace npu

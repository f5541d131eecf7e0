// Registers the HOST devices.
#include <algorithm>

#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/selftest/stage.h"
#include "targets/host/target.h"
#include "targets/host/tuning/file.h"

namespace npu::host {
namespace {

std::vector<DeviceName> discover(const Settings& settings) {
    std::vector<DeviceName> names(std::min<size_t>(usable_nodes(settings).size(), kMostHostDevices), {"HOST"});
    for (uint32_t index = 0; DeviceName & name : names) {
        name.index = index++;
    }
    return names;
}

bool knows(const DeviceName& name) {
    return name.index < kMostHostDevices && !name.unit && name.transport.empty();
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& family, const Settings& settings) {
    if (settings.devices.empty() && settings.host_nodes.empty() && family.size() > 1 && name.index == 0) {
        report(
            fmt::format("each of {} NUMA nodes is a device; GGML_NPU_DEVICES=HOST0 makes one of all", family.size()));
    }
    std::vector<uint32_t> opened(family.size());
    std::ranges::transform(family, opened.begin(), &DeviceName::index);
    return std::make_unique<HostTarget>(name.text(), tuned_instruction_set(settings),
                                        place_device(usable_nodes(settings), opened, name.index));
}

std::vector<selftest::Stage> opening_stages() {
    const auto instructions = [](selftest::Subject& subject) {
        return fmt::format("the {} kernels", choose_instruction_set(subject.settings.host_isa).name);
    };
    const auto cores = [](selftest::Subject& subject) {
        subject.adopt(open(subject.name, {subject.name}, subject.settings));
        return subject.device->summary();
    };
    return {
        {"instructions", "choose the kernels for this CPU", "unset GGML_NPU_HOST_ISA", instructions},
        {"cores", "find the cores that this process may use", "check its affinity, and that /sys is mounted", cores}};
}

const DriverRegistration registration({"HOST", "HOST0 to HOST7", true, discover, knows, open, nullptr, opening_stages});

}  // namespace
}  // namespace npu::host

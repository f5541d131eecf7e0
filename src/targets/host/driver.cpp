// Registers the HOST devices.
#include <algorithm>

#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/selftest/stage.h"
#include "targets/host/target.h"

namespace npu::host {
namespace {

constexpr uint32_t kMostDevices = 8;

std::vector<DeviceName> discover(const Settings& /*settings*/) {
    return {{"HOST", 0}};
}

bool knows(const DeviceName& name) {
    return name.index < kMostDevices && !name.unit && name.transport.empty();
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& family, const Settings& settings) {
    const auto part = std::ranges::count_if(family, [&](const DeviceName& other) { return other.index < name.index; });
    return std::make_unique<HostTarget>(name.text(), choose_instruction_set(settings.host_isa),
                                        static_cast<uint32_t>(part), static_cast<uint32_t>(family.size()));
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

// Opens host devices without the registry.
#include "support/devices.h"

#include "targets/host/target.h"

namespace npu::test {

std::shared_ptr<Device> host_device(const host::InstructionSet& set, const Settings& settings) {
    return std::make_shared<Device>(std::make_unique<host::HostTarget>("HOST0", set), settings);
}

std::shared_ptr<Device> best_device(const Settings& settings) {
    return host_device(host::choose_instruction_set(""), settings);
}

std::shared_ptr<Device> reference_device() {
    Settings settings;
    settings.fuse = false;
    return host_device(host::choose_instruction_set("portable"), settings);
}

}  // namespace npu::test

// Tells npuctl doctor how an Ethos-U shows in Linux.
#include "runtime/doctor.h"

#include "runtime/system.h"

namespace npu::ethosu {
namespace {

/// The NPU's buffers come from there.
doctor::Findings examine_contiguous_memory(const Settings& /*settings*/, bool is_present) {
    if (!is_present) {
        return {};
    }
    const std::string free = read_field("/proc/meminfo", "CmaFree");
    return {{"memory",
             free.empty() ? "the kernel sets no contiguous memory aside" : free + " of contiguous memory are free"}};
}

doctor::Chip describe() {
    return {.name = "Ethos-U",
            .compatible = "arm,ethos-u",
            .foreign_compatible = "arm,ethosu",  // NXP's, through the Cortex-M33
            .module = "ethosu",
            .nodes = "dev/accel/accel*",
            .node_driver = "ethosu",
            .driver_cure =
                "boot a mainline kernel with CONFIG_DRM_ACCEL_ARM_ETHOSU, and run 'sudo modprobe ethosu'; "
                "see docs/ethos-u.md",
            .examine_more = examine_contiguous_memory};
}

const doctor::ChipRegistration registration(describe);

}  // namespace
}  // namespace npu::ethosu

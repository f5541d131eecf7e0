// Tells npuctl doctor how an ET-SoC-1 shows in Linux.
#include "runtime/doctor.h"

namespace npu::et {
namespace {

doctor::Chip describe() {
    return {.name = "ET-SoC-1",
            .pci_vendor = "0x1e0a",
            .module = "et_soc1",
            .nodes = "dev/et*_ops",
            .driver_cure = "install the vendor's et-driver, and run 'sudo modprobe et_soc1'; see docs/et.md"};
}

const doctor::ChipRegistration registration(describe);

}  // namespace
}  // namespace npu::et

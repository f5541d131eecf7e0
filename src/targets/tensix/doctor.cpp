// Tells npuctl doctor how Tenstorrent's cards show in Linux.
#include "runtime/doctor.h"

#include "runtime/error.h"
#include "targets/tensix/card/protocol.h"

namespace npu::tensix {
namespace {

doctor::Chip describe() {
    return {.name = "Tenstorrent",
            .pci_vendor = fmt::format("{:#06x}", kmd::kVendor),
            .module = "tenstorrent",
            .nodes = "dev/tenstorrent/[0-9]*",
            .driver_cure = "install tt-kmd, and run 'sudo modprobe tenstorrent'; see docs/tenstorrent.md"};
}

const doctor::ChipRegistration registration(describe);

}  // namespace
}  // namespace npu::tensix

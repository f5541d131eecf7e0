// A program that counts its runs, and a device on a changed copy of the stand-in.
#pragma once

#include "support/workbench.h"
#include "unit/hexagon/link/rig.h"

namespace npu::test {

/// Each run adds one to every element, so the result counts the runs.
struct Tally : Workbench {
    explicit Tally(const std::shared_ptr<Device>& device)
        : Workbench(device), counts(floats(Type::F32, {1000}, std::vector<float>(1000))) {
        step(Op::Scale, counts, {counts}, scaling(1, 1));
    }

    TensorId counts;
};

inline const hexagon::Library& stand_in() {
    return hexagon::load_library(hexagon::kSimulator, {});
}

/// For runtimes that the stand-in does not play, made by changing one of its functions.
inline std::shared_ptr<Device> open_with(const hexagon::Library& library,
                                         std::chrono::milliseconds patience = std::chrono::seconds(10),
                                         size_t npu = 0) {
    const hexagon::SessionOptions options = {
        .device = "HTP0:0", .domain = hexagon::find_domains(library, "").at(npu), .patience = patience};
    return std::make_shared<Device>(
        std::make_unique<hexagon::HexagonTarget>(std::make_shared<hexagon::Session>(library, options)), Settings{});
}

}  // namespace npu::test

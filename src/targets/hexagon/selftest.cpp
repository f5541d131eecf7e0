// Reaches the DSP a layer at a time, with the build that the simulator tests, and then opens it as a host would.
#include "targets/hexagon/selftest.h"

#include "runtime/error.h"
#include "targets/hexagon/driver.h"

namespace npu::hexagon {

std::vector<selftest::Stage> opening_stages() {
    using selftest::Subject;
    struct Layers {
        const Library* library = nullptr;
        SessionOptions options;
        std::unique_ptr<Session> session;
    };
    const auto layers = std::make_shared<Layers>();
    const auto library = [layers](Subject& subject) {
        layers->library = &load_library(subject.name.transport, subject.settings);
        return fmt::format("{} is loaded", layers->library->is_simulated ? "our stand-in" : "FastRPC");
    };
    const auto domain = [layers](Subject& subject) {
        layers->options = locate(*layers->library, subject.name, subject.settings);
        const Domain& found = layers->options.domain;
        return fmt::format("{}, with the id {}", found.name, found.id);
    };
    const auto image = [layers](Subject& /*subject*/) { return install_module(layers->options.module); };
    const auto session = [layers](Subject& /*subject*/) {
        SessionOptions options = layers->options;
        options.reports_queue_trouble = false;  // the device's own session will
        layers->session = std::make_unique<Session>(*layers->library, options);
        return fmt::format("{} threads have started, and shared memory is coherent",
                           layers->session->resources().workers);
    };
    const auto channel = [layers](Subject& /*subject*/) {
        layers->session->submit({});
        return layers->session->uses_queue() ? "dspqueue answers" : "plain calls answer, but dspqueue does not";
    };
    const auto kernels = [layers](Subject& subject) {
        layers->session = nullptr;
        subject.adopt(open_target(*layers->library, layers->options, subject.settings));
        return subject.device->summary();
    };
    return {{"library", "load FastRPC's library", "follow the steps in docs/hexagon.md", library},
            {"domain", "find the NPU",
             "check that the DSP's firmware is running; GGML_HEXAGON_DOMAIN_PREFIX names the domains", domain},
            {"image", "write our DSP library where FastRPC finds it",
             "set XDG_CACHE_HOME to a folder of yours that has room", image},
            {"session", "start a process on the DSP, with our library in it",
             "close other programs that use the NPU, and read dmesg and the DSP's log", session},
            {"channel", "submit an empty program", "restart the DSP or the board", channel},
            {"kernels", "choose between the HVX-float and the integer kernels",
             "GGML_NPU_HEXAGON_FLOATS=0 skips the check of the HVX floats", kernels}};
}

}  // namespace npu::hexagon

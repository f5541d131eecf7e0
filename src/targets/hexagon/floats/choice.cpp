// Opens a session with each build for the check, and remembers the verdicts.
#include "targets/hexagon/floats/choice.h"

#include <map>

#include "targets/hexagon/floats/check.h"
#include "targets/hexagon/target.h"

namespace npu::hexagon {
namespace {

constexpr uint32_t kFirstWithFloats = 68;

}  // namespace

Module check_module(Module candidate, const Library& library, const SessionOptions& options, const Settings& settings) {
    const auto opener = [&](Module module) {
        return [&, module] {
            SessionOptions own = options;
            own.module = module;
            own.reports_queue_trouble = false;  // the device's own session will
            return std::make_unique<HexagonTarget>(std::make_shared<Session>(library, own));
        };
    };
    const std::optional<std::string> objection = find_objection(opener(candidate), opener(tested_module()), settings);
    if (!objection) {
        return candidate;
    }
    opener(tested_module())();  // if no module opens, this throws the real cause
    report(
        fmt::format("{} will use the integer kernels, since the build for HVX floats failed its check: {}. "
                    "GGML_NPU_HEXAGON_FLOATS=0 skips that check",
                    options.device, *objection));
    return tested_module();
}

Module choose_module(const Library& library, const SessionOptions& options, const Settings& settings) {
    if (!settings.hexagon_floats || options.domain.architecture < kFirstWithFloats) {
        return tested_module();
    }
    static std::mutex mutex;
    static std::map<std::pair<const Library*, int>, Module> verdicts;
    const std::scoped_lock lock(mutex);
    Module& verdict = verdicts[{&library, options.domain.id}];
    if (verdict.empty()) {
        verdict = check_module(floats_module(), library, options, settings);
    }
    return verdict;
}

}  // namespace npu::hexagon

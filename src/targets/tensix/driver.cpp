// Registers the Tenstorrent devices.
#include "targets/tensix/card/open.h"
#include "targets/tensix/selftest.h"
#include "targets/tensix/target.h"

namespace npu::tensix {
namespace {

std::vector<DeviceName> discover(const Settings& /*settings*/) {
    return discover_cards();
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& /*family*/,
                             const Settings& settings) {
    return std::make_unique<CardTarget>(open_card(name, settings));
}

std::vector<selftest::Stage> stages() {
    return opening_stages({});
}

const DriverRegistration registration({"TT", kCardNames, false, discover, is_card_name, open, nullptr, stages});

}  // namespace
}  // namespace npu::tensix

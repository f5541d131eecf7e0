// Registers the ET devices.
#include "targets/et/card/open.h"
#include "targets/et/selftest.h"
#include "targets/et/target.h"

namespace npu::et {
namespace {

std::vector<DeviceName> discover(const Settings& settings) {
    return discover_cards(settings);
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& /*family*/,
                             const Settings& settings) {
    return std::make_unique<CardTarget>(name.text(), open_card(name, settings),
                                        Options{.launches_per_op = !settings.et_uberkernel});
}

std::vector<selftest::Stage> stages() {
    return opening_stages({});
}

const DriverRegistration registration({"ET", kCardNames, false, discover, is_card_name, open, nullptr, stages});

}  // namespace
}  // namespace npu::et

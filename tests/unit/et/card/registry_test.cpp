// Which devices open when some can't, with made-up drivers.
#include "runtime/registry.h"

#include <gmock/gmock.h>

#include "runtime/error.h"

namespace npu::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> opened;

/// The cards are those of ET_DEVICES, and each with an odd number is busy.
std::vector<DeviceName> discover_cards(const Settings& settings) {
    std::vector<DeviceName> names;
    names.reserve(settings.et_devices.size());
    for (const uint32_t number : settings.et_devices) {
        names.push_back({"CARD", number});
    }
    return names;
}

std::vector<DeviceName> discover_spare(const Settings& /*settings*/) {
    return {{"SPARE", 0}};
}

bool knows(const DeviceName& /*name*/) {
    return true;
}

std::unique_ptr<Target> open(const DeviceName& name, const std::vector<DeviceName>& /*family*/,
                             const Settings& /*settings*/) {
    if (name.index % 2 == 1) {
        throw Error("{} is busy", name.text());
    }
    opened.push_back(name.text());
    return nullptr;
}

const DriverRegistration cards({"CARD", "CARDn", false, discover_cards, knows, open});
const DriverRegistration spare({"SPARE", "SPARE0", true, discover_spare, knows, open});

/// Returns what was reported.
std::string open_with(const std::string& setting) {
    opened.clear();
    testing::internal::CaptureStderr();
    const size_t count = open_targets(parse_settings({setting})).size();
    EXPECT_EQ(count, opened.size());
    return testing::internal::GetCapturedStderr();
}

TEST(Discovery, ReportsABusyCardAndOffersTheOthers) {
    EXPECT_THAT(open_with("ET_DEVICES=0,1,2"), HasSubstr("CARD1 is busy; carrying on without CARD1"));
    EXPECT_THAT(opened, ElementsAre("CARD0", "CARD2"));
}

TEST(Discovery, OffersTheLastResortWhenNoCardOpens) {
    EXPECT_THAT(open_with("ET_DEVICES=1"), HasSubstr("CARD1 is busy"));
    EXPECT_THAT(opened, ElementsAre("SPARE0"));
}

TEST(ADeviceThatIsAskedFor, MustOpen) {
    EXPECT_THAT([] { open_targets(parse_settings({"GGML_NPU_DEVICES=SPARE0,CARD1"})); },
                testing::ThrowsMessage<Error>("CARD1 is busy"));
}

}  // namespace
}  // namespace npu::test

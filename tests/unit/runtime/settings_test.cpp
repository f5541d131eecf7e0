// The settings and the list of devices, as users type them.
#include "runtime/settings.h"

#include <gmock/gmock.h>

#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/text.h"
#include "support/property.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> open(const std::string& list) {
    std::vector<std::string> names;
    for (const auto& target : open_targets(parse_settings({"GGML_NPU_DEVICES=" + list}))) {
        names.push_back(target->describe().name);
    }
    return names;
}

TEST(DeviceList, IsHost0WhenUnsetOrEmpty) {
    EXPECT_THAT(open(""), ElementsAre("HOST0"));
    EXPECT_THAT(open("  "), ElementsAre("HOST0"));
}

TEST(DeviceList, IgnoresLetterCaseAndSpacesAndKeepsItsOrder) {
    EXPECT_THAT(open(" host2 ,\tHoSt 0,\r\n"), ElementsAre("HOST2", "HOST0"));
}

TEST(DeviceList, NamesWhatIsWrongAndTheValidDevices) {
    for (const char* wrong :
         {"GPU0", "HOST", "HOST8", "HOST0:1", "HOST0@sim", "HOST0@", "0", "HOST99999999999", "HOST0 HOST1", ","}) {
        EXPECT_THAT([&] { open(wrong); }, ThrowsMessage<Error>(AllOf(HasSubstr(wrong), HasSubstr("HOST0 to HOST7"))));
    }
    EXPECT_THAT([] { open("HOST1,host1"); }, ThrowsMessage<Error>(HasSubstr("HOST1 twice")));
}

TEST(DeviceName, SurvivesBeingWrittenAndParsed) {
    for_all(200, [](uint32_t index, bool has_unit, uint32_t unit) {
        const DeviceName name = {"HTP", index, has_unit ? std::optional(unit) : std::nullopt};
        const DeviceName parsed = parse_device_name(to_lower(name.text()) + " @ SIM").value_or(DeviceName{});
        RC_ASSERT(parsed.text() == name.text());
        RC_ASSERT(parsed.transport == "sim");
    });
}

TEST(Settings, TakeAnyTextOrRefuseItInOneLineThatNamesTheSetting) {
    for_all(2000, [](const std::string& noise) {
        const SettingDeclaration& setting = declared_settings()[below(declared_settings().size())];
        const std::string value =
            one_of<std::string>({"", "HOST", "1", "HOST0,", "avx"}) + noise + one_of<std::string>({"", "0", "@", ":"});
        try {
            RC_ASSERT(!open_targets(parse_settings({fmt::format("{}={}", setting.name, value)})).empty());
        } catch (const Error& error) {
            const std::string_view message = error.what();
            RC_ASSERT(message.starts_with(setting.name));
            RC_ASSERT(message.find('\n') == std::string_view::npos);
        }
    });
}

TEST(Settings, ParseSwitchesAndNumbers) {
    const Settings settings =
        parse_settings({"GGML_NPU_FUSE= Off", "GGML_NPU_PER_OP=1", "GGML_NPU_TIMEOUT_MS=250 ", "PATH=/"});
    EXPECT_FALSE(settings.fuse);
    EXPECT_TRUE(settings.per_op);
    EXPECT_EQ(settings.timeout.count(), 250);
    EXPECT_THAT([] { parse_settings({"GGML_NPU_FUSE=2"}); },
                ThrowsMessage<Error>("GGML_NPU_FUSE cannot be '2'; its values are 0, 1"));
    EXPECT_THROW(parse_settings({"GGML_NPU_TIMEOUT_MS=-5"}), Error);
}

TEST(Settings, ReportAMisspeltNameAndCarryOn) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(parse_settings({"GGML_NPU_DEVICE=HOST1"}).devices, "");
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                AllOf(HasSubstr("'GGML_NPU_DEVICE'"), HasSubstr("GGML_NPU_DEVICES, ")));
}

}  // namespace
}  // namespace npu::test

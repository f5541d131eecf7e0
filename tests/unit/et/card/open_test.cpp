// Finding and opening cards, on a made-up machine whose device nodes lead to simulators.
#include <sys/stat.h>

#include <cerrno>
#include <map>

#include "unit/et/card/rig.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class MadeUpMachine : public testing::Test {
protected:
    /// Card n has n + 1 shires, by which a test knows it.
    void add_card(uint32_t number) {
        const std::string node = fmt::format("dev/et{}_ops", number);
        folder.add(node);
        folder.add(fmt::format("dev/et{}_mgmt", number));
        cards[folder.path / node] = std::make_shared<sim::et::Simulator>(sim::et::Options{number + 1});
    }

    std::vector<std::string> discover() {
        testing::internal::CaptureStderr();
        std::vector<std::string> names;
        for (const DeviceName& name : et::discover_cards(settings, machine)) {
            names.push_back(name.text() + name.transport);
        }
        reported = testing::internal::GetCapturedStderr();
        return names;
    }

    [[nodiscard]] std::shared_ptr<et::Card> open(uint32_t index) const {
        return et::open_card({"ET", index}, settings, machine);
    }
    [[nodiscard]] std::string obstacle(uint32_t index) const {
        return error_of([&] { std::ignore = open(index); });
    }
    void fail_opens_with(int error) {
        machine.open = [error](const auto&) -> std::unique_ptr<et::Port> {
            throw std::system_error(error, std::generic_category());
        };
    }

    ScratchFolder folder;
    std::map<std::filesystem::path, std::shared_ptr<sim::et::Simulator>> cards;
    et::Machine machine = {folder.path / "dev", folder.path / "sys", [this](const std::filesystem::path& node) {
                               return cards.contains(node) ? et::open_simulator_port(cards.at(node))
                                                           : et::open_device_port(node);
                           }};
    Settings settings;
    std::string reported;
};

TEST_F(MadeUpMachine, WithoutACardOffersNoSimulatorAndSaysNothingUntilAsked) {
    folder.add("sys/bus/pci/devices/0000:00:01.0/vendor", "0x8086\n");
    settings.et_sysemu = FAKE_SYSEMU;
    EXPECT_THAT(discover(), IsEmpty());
    EXPECT_EQ(reported, "");
    EXPECT_THAT(obstacle(0), StartsWith("ET0: this machine has no ET-SoC-1 card"));
}

TEST_F(MadeUpMachine, NumbersItsCardsAsTheDriverDoes) {
    add_card(0);
    add_card(2);
    EXPECT_THAT(discover(), ElementsAre("ET0", "ET2"));
    EXPECT_EQ(reported, "");
    const auto first = open(0);
    EXPECT_EQ(open(2)->info().shire_mask, 0b111U);
    EXPECT_EQ(first->info().shire_mask, 0b1U);
    EXPECT_THAT(obstacle(1), AllOf(HasSubstr("there is no card at"), HasSubstr("et0_ops, "), HasSubstr("et2_ops")));
}

TEST_F(MadeUpMachine, ShowsOnlyTheCardsOfEtDevicesInThatOrder) {
    for (const uint32_t number : {0, 1, 2}) {
        add_card(number);
    }
    settings = parse_settings({"ET_DEVICES= 2,1"});
    EXPECT_THAT(discover(), ElementsAre("ET0", "ET1"));
    EXPECT_EQ(open(0)->info().shire_mask, 0b111U);
    EXPECT_EQ(open(1)->info().shire_mask, 0b11U);
    EXPECT_THAT(obstacle(2), HasSubstr("ET_DEVICES has too few cards"));
    settings = parse_settings({"ET_DEVICES=7"});
    EXPECT_THAT(obstacle(0), AllOf(HasSubstr("there is no card at"), HasSubstr("et7_ops")));
}

TEST_F(MadeUpMachine, SaysThatACardLacksItsDriver) {
    folder.add("sys/bus/pci/devices/0000:41:00.0/vendor", "0x1e0a\n");
    EXPECT_THAT(discover(), IsEmpty());
    EXPECT_THAT(reported, HasSubstr("its driver is not loaded"));
    EXPECT_THAT(obstacle(0), HasSubstr("its driver is not loaded"));
}

TEST_F(MadeUpMachine, SaysThatTheDriverIsLoadedButShowsNoOpsDevice) {
    folder.add("sys/module/et_soc1/version", "0.20.0\n");
    EXPECT_THAT(discover(), IsEmpty());
    EXPECT_THAT(reported, AllOf(HasSubstr("loaded but shows no ops device"), HasSubstr("no card is on the PCI bus")));
    folder.add("sys/bus/pci/devices/0000:41:00.0/vendor", "0x1e0a\n");
    EXPECT_THAT(obstacle(0), AllOf(HasSubstr("loaded but shows no ops device"), HasSubstr("container")));

    folder.add("dev/et0_mgmt");
    add_card(1);
    EXPECT_THAT(discover(), ElementsAre("ET1"));
    EXPECT_THAT(reported, AllOf(HasSubstr("ET0: the driver is loaded but shows no ops device"),
                                HasSubstr("firmware has not started")));
}

TEST_F(MadeUpMachine, SaysThatAnotherProcessHoldsACardUntilThatLetsGo) {
    add_card(0);
    auto holder = open(0);
    EXPECT_THAT(obstacle(0), AllOf(StartsWith("ET0: another process holds"), HasSubstr("et0_ops")));
    holder.reset();
    EXPECT_TRUE(Bench(open(0)).launch(Kernel::Report).ok);
}

TEST_F(MadeUpMachine, TellsMissingPermissionFromAReset) {
    add_card(0);
    fail_opens_with(EACCES);
    EXPECT_THAT(obstacle(0), HasSubstr("no permission to read and write"));
    fail_opens_with(EPERM);
    EXPECT_THAT(obstacle(0), HasSubstr("not ready, since it is being reset"));
}

TEST_F(MadeUpMachine, SaysWhyACardIsNotReady) {
    using et::protocol::State;
    for (const State state : {State::NotReady, State::Resetting, State::NotResponding}) {
        machine.open = [state](const auto&) {
            auto port = std::make_unique<TamperedPort>();
            port->intercept = [state](uint32_t request, void* argument) {
                if (request != et::protocol::kGetState) {
                    return -ENODEV;
                }
                *static_cast<State*>(argument) = state;
                return 0;
            };
            return port;
        };
        EXPECT_THAT(obstacle(0), AllOf(StartsWith("ET0: the card is not ready"),
                                       HasSubstr(state == State::Resetting ? "being reset" : "does not respond")));
    }
}

TEST_F(MadeUpMachine, RefusesANodeOfSomeOtherKind) {
    folder.add("dev/et0_ops");
    EXPECT_THAT(obstacle(0), HasSubstr("does not answer as the ET-SoC-1's driver does"));
}

TEST_F(MadeUpMachine, EndsTheKernelAndDropsTheRepliesThatADeadProcessLeft) {
    add_card(0);
    et::protocol::LaunchCommand command;
    {
        const Bench bench(open(0));
        command.entry = bench.code + 256 * static_cast<uint64_t>(Kernel::Count);
        command.arguments_address = bench.data + 64;
        std::memcpy(command.arguments.data(), &bench.data, sizeof bench.data);
    }
    command.header.size = sizeof command;
    {
        const auto port = machine.open(cards.begin()->first);
        // One is refused at once, one runs and one waits. Their tags are those that a new opener takes first.
        for (const uint64_t shire_mask : {0, 1, 1}) {
            command.shire_mask = shire_mask;
            et::protocol::Push push = {&command, sizeof command, 0, et::protocol::Lane::Plain};
            ASSERT_GT(port->control(et::protocol::kPush, &push), 0);
            ++command.header.tag;
        }
    }
    EXPECT_TRUE(Bench(open(0)).launch(Kernel::Report).ok);
}

TEST(DevicePort, MapsItsNodeAndCanBeWokenFromAPoll) {
    const ScratchFolder folder;
    ASSERT_EQ(mkfifo((folder.path / "silent").c_str(), 0600), 0);
    const auto silent = et::open_device_port(folder.path / "silent");
    EXPECT_THAT(silent->map(4096), IsEmpty());
    silent->poll(std::chrono::milliseconds(1));
    auto poll = std::async(std::launch::async, [&] { silent->poll(std::nullopt); });
    silent->interrupt();
    poll.get();

    folder.add("file", "abc");
    EXPECT_EQ(et::open_device_port(folder.path / "file")->map(3).size(), 3U);
}

TEST(EtSettings, HaveDefaultsAndRanges) {
    const Settings defaults = parse_settings({"ET_DEVICES=", "ET_TOOLCHAIN=/opt/et"});
    EXPECT_TRUE(defaults.et_uberkernel && defaults.et_devices.empty() && !defaults.timeout_is_set);
    EXPECT_EQ(defaults.et_shires, 32U);
    const Settings chosen = parse_settings(
        {"GGML_ET_UBERKERNEL=0", "GGML_NPU_ET_SHIRES=1", "GGML_NPU_ET_SEED=77", "GGML_NPU_TIMEOUT_MS=10000"});
    EXPECT_TRUE(!chosen.et_uberkernel && chosen.timeout_is_set);
    EXPECT_EQ(chosen.et_shires, 1U);
    EXPECT_EQ(chosen.et_seed, 77U);
    for (const std::string wrong : {"GGML_NPU_ET_SHIRES=0", "GGML_NPU_ET_SHIRES=33", "GGML_NPU_ET_SEED=-1",
                                    "ET_DEVICES=0,0", "ET_DEVICES=all", "ET_DEVICES=,"}) {
        EXPECT_THAT(error_of([&] { parse_settings({wrong}); }),
                    StartsWith(wrong.substr(0, wrong.find('=')) + " cannot be"));
    }
}

TEST(CardNames, HaveNoUnitAndOneOfThreeTransports) {
    for (const char* name : {"ET0", "et63", "ET1@sim", "ET0@sysemu"}) {
        EXPECT_TRUE(et::is_card_name(parse_device_name(name).value_or(DeviceName{}))) << name;
    }
    for (const char* name : {"ET64", "ET0:0", "ET0@chip", "HOST0"}) {
        EXPECT_FALSE(et::is_card_name(parse_device_name(name).value_or(DeviceName{}))) << name;
    }
}

}  // namespace
}  // namespace npu::test

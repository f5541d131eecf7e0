// Finding and opening cards, and what a user is told about one that can't be used.
#include <gmock/gmock.h>

#include <cerrno>
#include <fstream>
#include <set>
#include <system_error>

#include "runtime/error.h"
#include "support/property.h"
#include "targets/tensix/card/open.h"
#include "targets/tensix/simulation.h"

namespace npu::test {
namespace {

namespace fs = std::filesystem;
using namespace tensix;
using testing::AllOf;
using testing::HasSubstr;

template <class Call>
std::string error_of(Call call) {
    try {
        call();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

std::unique_ptr<Target> open_with(const std::vector<std::string>& environment) {
    return std::move(open_targets(parse_settings(environment)).at(0));
}

std::string summary_of(const std::string& setting, const std::string& other = "GGML_NPU_TT_SEED=0") {
    return open_with({"GGML_NPU_DEVICES=TT0@sim", setting, other})->describe().summary;
}

std::string refusal_of(const sim::tensix::Options& options) {
    return error_of([&] { simulate({.simulator = options, .card = {.columns = 2, .rows = 1}}); });
}

/// A /dev and a /sys of plain files.
class TensixMachine : public testing::Test {
protected:
    TensixMachine() {
        fs::create_directories(machine.devices);
        machine.open = [](const fs::path& node) -> std::unique_ptr<Port> {
            if (!fs::exists(node)) {
                throw std::system_error(ENOENT, std::generic_category());
            }
            return open_simulator_port(std::make_shared<sim::tensix::Simulator>(sim::tensix::Options{.lines = 1}));
        };
    }
    ~TensixMachine() override { fs::remove_all(root); }

    static void put(const fs::path& file, std::string_view text = "") {
        fs::create_directories(file.parent_path());
        std::ofstream(file) << text;
    }

    void plug_in(std::string_view device) const {
        put(machine.sysfs / "bus/pci/devices/0000:01:00.0/vendor", "0x1e52\n");
        put(machine.sysfs / "bus/pci/devices/0000:01:00.0/device", device);
    }

    [[nodiscard]] std::string refusal(uint32_t index = 0) const {
        return error_of([&] { open_card({"TT", index}, {}, machine); });
    }

    fs::path root = fs::temp_directory_path() / fmt::format("npu-tensix-machine-{}", getpid());
    Machine machine = {root / "dev", root / "sys"};
};

TEST_F(TensixMachine, CardsAreFoundAndOpenedWithNothingSet) {
    EXPECT_TRUE(discover_cards(machine).empty());
    put(machine.devices / "0");
    put(machine.devices / "2");
    const std::vector<DeviceName> names = discover_cards(machine);
    ASSERT_EQ(names.size(), 2);
    EXPECT_EQ(names[0].text(), "TT0");
    EXPECT_EQ(open_card(names[1], {}, machine)->name(), "TT2");
    EXPECT_THAT(refusal(1), AllOf(HasSubstr("TT1: there is no card"), HasSubstr("has TT0, TT2")));
}

TEST_F(TensixMachine, AMissingNodeIsExplained) {
    EXPECT_THAT(refusal(), HasSubstr("has no Tenstorrent card"));
    plug_in("0xb140\n");
    EXPECT_THAT(refusal(), HasSubstr("modprobe tenstorrent"));
    put(machine.sysfs / "module/tenstorrent/version");
    EXPECT_THAT(refusal(), HasSubstr("in a container pass"));
    plug_in("0xfaca\n");
    testing::internal::CaptureStderr();
    EXPECT_TRUE(discover_cards(machine).empty());
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("is a Grayskull"));
}

TEST_F(TensixMachine, AMissingPermissionIsNamed) {
    for (const int error : {EACCES, EPERM}) {
        machine.open = [error](const fs::path&) -> std::unique_ptr<Port> {
            throw std::system_error(error, std::generic_category());
        };
        EXPECT_THAT(refusal(), AllOf(HasSubstr("permission"), HasSubstr((machine.devices / "0").string())));
    }
}

TEST_F(TensixMachine, ACardServesOneProcessAtATime) {
    put(machine.devices / "0");
    machine.open = open_device_port;
    auto first = open_device_port(machine.devices / "0");
    EXPECT_THAT(refusal(), HasSubstr("another process holds"));
    first = nullptr;
    EXPECT_THAT(refusal(), HasSubstr("the driver refused to name the card"));  // a plain file has no ioctls
}

TEST_F(TensixMachine, TheDevicePortTouchesOnlyTheBytesThatItIsGiven) {
    constexpr uint64_t kWindow = 65536;
    put(machine.devices / "0", std::string(2 * kWindow, '.'));
    const auto port = open_device_port(machine.devices / "0");
    port->map(kWindow, kWindow);
    port->write(kWindow + 1, std::as_bytes(std::span(std::string_view("abcdefghi"))));
    std::string text(12, ' ');
    const Bytes bytes = std::as_writable_bytes(std::span(text));
    port->read(kWindow, bytes);
    EXPECT_EQ(text, ".abcdefghi..");
    EXPECT_THROW(port->read(0, bytes), Error);
    EXPECT_THROW(port->read(2 * kWindow - 4, bytes), Error);
}

TEST_F(TensixMachine, AResetShowsUntilTheCardIsOnTheBusWithoutItsMark) {
    EXPECT_TRUE(shows_reset(root / "card"));
    put(root / "card/config", "\x52\x1e\x40\xb1\x46\x04");
    EXPECT_TRUE(shows_reset(root / "card"));
    put(root / "card/config", "\x52\x1e\x40\xb1\x06\x04");
    EXPECT_FALSE(shows_reset(root / "card"));
}

TEST(TensixOpening, TheDriversLockKeepsOutAProcessWithAnotherNode) {
    constexpr uint64_t kVendorsLocks = 0xFFFF;
    EXPECT_THAT(refusal_of({.foreign_locks = ~kVendorsLocks}), HasSubstr("another process holds"));
    EXPECT_EQ(refusal_of({.foreign_locks = kVendorsLocks}), "no error");
}

TEST(TensixOpening, FirmwareThatTakesNoRequestForPowerIsReportedAndUsed) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(refusal_of({.knows_power = false}), "no error");
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("tt-flash"));
}

TEST(TensixOpening, AGrayskullOrUnknownCardIsNamed) {
    EXPECT_THAT(error_of([] { summary_of("GGML_NPU_TT_CARD=grayskull"); }), HasSubstr("TT0: this card is a Grayskull"));
    EXPECT_THAT(error_of([] { summary_of("GGML_NPU_TT_CARD=unknown"); }), HasSubstr("unknown, with the PCI id 1e52:"));
}

TEST(TensixOpening, ADriverThatIsTooOldIsNamed) {
    EXPECT_THAT(refusal_of({.driver = {1, 34, 0}}), HasSubstr("too old: tt-kmd 1.34.0; install tt-kmd 2.6"));
    EXPECT_THAT(refusal_of({.driver = {2, 5, 9}}), HasSubstr("too old"));
    EXPECT_EQ(refusal_of({.driver = {2, 6, 0}}), "no error");
}

TEST(TensixOpening, ACardThatDoesNotComeUpSaysWhereItStopped) {
    EXPECT_THAT(refusal_of({.defect = sim::tensix::Defect::Telemetry}), HasSubstr("publishes no telemetry"));
    EXPECT_THAT(refusal_of({.defect = sim::tensix::Defect::Boot}), HasSubstr("core 0 of 2, at x 1 and y 2, did not"));
}

TEST(TensixOpening, TheGridAndTheBanksFollowTheCardAndTheSettings) {
    EXPECT_THAT(summary_of("GGML_NPU_TT_CARD=p150"), HasSubstr("Blackhole, 12 x 10 cores, 8 DRAM banks, 1350 MHz"));
    EXPECT_THAT(summary_of("GGML_NPU_TT_CARD=p100a", "GGML_NPU_TT_GRID=3X2"), HasSubstr("3 x 2 cores, 7 DRAM banks"));
    EXPECT_THAT(summary_of("GGML_NPU_TT_CARD=n150", "GGML_NPU_TT_GRID=1x99"), HasSubstr("Wormhole, 1 x 9 cores, 12"));
    EXPECT_THAT(summary_of("GGML_NPU_TT_CARD=n300", "GGML_NPU_TT_GRID=1x99"), HasSubstr("1 x 8 cores"));
    EXPECT_THAT(summary_of("GGML_NPU_TT_HARVESTED=0,5,13", "GGML_NPU_TT_GRID=99x1"), HasSubstr("11 x 1 cores"));
    EXPECT_THAT(summary_of("GGML_NPU_TT_HARVESTED=none", "GGML_NPU_TT_GRID=99x1"), HasSubstr("14 x 1 cores"));
}

TEST(TensixOpening, MalformedSettingsAreRefused) {
    for (const std::string setting : {"GRID=4", "GRID=0x2", "GRID=2x", "GRID=2x2x2", "CARD=e150", "HARVESTED=14",
                                      "HARVESTED=,", "HARVESTED=1,none", "MIB=0"}) {
        EXPECT_THAT(error_of([&] { parse_settings({"GGML_NPU_TT_" + setting}); }), HasSubstr("GGML_NPU_TT_"))
            << setting;
    }
    EXPECT_THAT(error_of([] { summary_of("GGML_NPU_TT_CARD=n150", "GGML_NPU_TT_HARVESTED=12"); }),
                HasSubstr("the simulator can't start"));
}

TEST(TensixOpening, AModelLargerThanTheCardIsNamed) {
    const auto target = open_with({"GGML_NPU_DEVICES=TT0@sim", "GGML_NPU_TT_GRID=1x1", "GGML_NPU_TT_MIB=64"});
    EXPECT_EQ(target->describe().total_memory, 64 << 20);
    target->expect_allocations(120 << 20);
    const auto first = target->allocate(40 << 20);
    EXPECT_THAT(error_of([&] { target->allocate(40 << 20); }),
                AllOf(HasSubstr("80 MiB are wanted, and 24 of the card's 64 MiB are free"),
                      HasSubstr("larger than the card"), HasSubstr("--n-gpu-layers")));
    EXPECT_THAT(error_of([&] { target->allocate(UINT64_MAX); }), HasSubstr("out of memory"));
    EXPECT_EQ(target->allocate(24 << 20)->size(), 24 << 20);
}

TEST(TensixOpening, TheVendorsSimulatorFailsWithItsOwnWordsAndSparesTheHost) {
    const auto refusal = [](const std::string& path) {
        return error_of([&] { open_with({"GGML_NPU_DEVICES=TT0@ttsim", "GGML_NPU_TTSIM=" + path}); });
    };
    EXPECT_THAT(refusal(""), HasSubstr("libttsim.so in GGML_NPU_TTSIM"));
    EXPECT_THAT(refusal(FAILING_TTSIM ".missing"), HasSubstr("can't be loaded"));
    EXPECT_THAT(refusal(FAILING_TTSIM), HasSubstr("TT0: ttsim stopped: [0] ERROR: UndefinedBehavior: a made-up"));
}

TEST(TensixFloorplan, AnyTelemetryGivesDistinctTilesOrAnError) {
    for_all(200, [] {
        const Chip chip = one_of({Chip::Blackhole, Chip::Wormhole});
        Telemetry telemetry;
        for (const uint16_t tag : {4, 14, 34, 36}) {
            if (below(8) != 0) {
                telemetry[tag] = one_of({0U, UINT32_MAX, below(UINT32_MAX), below(UINT32_MAX)});
            }
        }
        Floorplan plan;
        if (error_of([&] { plan = make_floorplan(chip, telemetry); }) != "no error") {
            return;
        }
        std::set<uint32_t> tiles;
        for (uint32_t index = 0; index < plan.core_count(); ++index) {
            const device::Setup setup = plan.setup_of(index);
            RC_ASSERT((setup.column_tiles[setup.core.column] | setup.row_tiles[setup.core.row]) ==
                      plan.core(index).packed());
            tiles.insert(plan.core(index).packed());
        }
        for (const DramBank& bank : plan.banks) {
            tiles.insert(bank.ports[0].packed());
        }
        RC_ASSERT(tiles.size() == plan.core_count() + plan.banks.size());
        const uint64_t last_page = (plan.bank_bytes * plan.banks.size() >> device::kPageShift) - 1;
        RC_ASSERT((last_page * plan.setup_of(0).bank_reciprocal >> 32) == last_page / plan.banks.size());
    });
}

}  // namespace
}  // namespace npu::test

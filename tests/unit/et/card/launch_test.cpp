// Launches on our simulator, and on the vendor's if GGML_NPU_ET_SYSEMU names it.
#include <thread>

#include "unit/et/card/rig.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Launch : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        Settings settings = settings_from_environment();
        settings.et_shires = 32;
        if (GetParam() == "sysemu" && settings.et_sysemu.empty()) {
            GTEST_SKIP() << "GGML_NPU_ET_SYSEMU does not name the vendor's simulator";
        }
        bench = std::make_unique<Bench>(et::open_card({"ET", 0, {}, GetParam()}, settings));
    }

    std::unique_ptr<Bench> bench;
};

INSTANTIATE_TEST_SUITE_P(On, Launch, testing::Values("sim", "sysemu"), [](const auto& test) { return test.param; });

TEST_P(Launch, GivesEachHartOfItsShiresTheArgumentsTheEnvironmentAndAStack) {
    const et::LaunchReport report = bench->launch(Kernel::Report, 1234, 0b10);
    ASSERT_TRUE(report.ok) << report.message;
    EXPECT_EQ(bench->card->info().transport, GetParam());
    EXPECT_EQ(bench->word(63, 1), 0U);
    for (uint64_t hart = 64; hart < 128; ++hart) {
        EXPECT_EQ(bench->word(hart, 0), hart);
        EXPECT_EQ(bench->word(hart, 1), 1234U);
        EXPECT_EQ(bench->word(hart, 2), 0b10U);
        EXPECT_EQ(bench->word(64, 3) - bench->word(hart, 3), (hart - 64) * 4160);
    }
}

TEST_P(Launch, RunsOnAllShiresBesideALargeModel) {
    std::ignore = bench->card->allocate(uint64_t{64} << 20, et::Contents::Scratch);
    constexpr uint64_t kModelBytes = uint64_t{300} << 20;
    const uint64_t model = bench->card->allocate(kModelBytes);
    bench->data = model + kModelBytes - uint64_t{2048} * 64;
    const et::LaunchReport report = bench->launch(Kernel::Report, 0, UINT32_MAX);
    ASSERT_TRUE(report.ok) << report.message;
    EXPECT_EQ(bench->word(2047), 2047U);
}

TEST_P(Launch, NamesTheHartTheCauseAndThePcOfATrapAndLeavesTheCardUsable) {
    const et::LaunchReport report = bench->launch(Kernel::Divide, 70, 0b11);
    EXPECT_FALSE(report.ok);
    EXPECT_THAT(report.message, AllOf(HasSubstr("hart 70 trapped"), HasSubstr("cause 30"), HasSubstr("float division"),
                                      HasSubstr(fmt::format("pc {:#x} (entry + 0x10)", bench->code + 0x110))));
    EXPECT_TRUE(bench->card->abort());
    EXPECT_TRUE(bench->launch(Kernel::Report).ok);
}

TEST_P(Launch, ReportsANegativeResultAndNotTheTrapOfAnEarlierLaunch) {
    EXPECT_FALSE(bench->launch(Kernel::Divide, 3).ok);
    const et::LaunchReport report = bench->launch(Kernel::Fail, 9);
    EXPECT_EQ(report.message, "hart 9 returned -7");
    EXPECT_EQ(report.result, -7);
}

TEST_P(Launch, FailsWithTheCheckersWordsWhenHartsWriteOneLine) {
    const et::LaunchReport report = bench->launch(Kernel::Crowd);
    EXPECT_FALSE(report.ok);
    EXPECT_THAT(report.message, HasSubstr(GetParam() == "sim" ? "hart" : "Coherency Write Hazard"));
    EXPECT_THAT(bench->launch(Kernel::Fail, 9).message, Not(HasSubstr("its entry")));
}

TEST_P(Launch, NamesAHartThatWaitsForEver) {
    const et::LaunchReport report = bench->launch(Kernel::Starve, 37);
    EXPECT_FALSE(report.ok);
    EXPECT_THAT(report.message, HasSubstr(GetParam() == "sim" ? "art 37" : "H37"));
}

TEST_P(Launch, HandsALineToAnotherShireOnlyAfterTheSystemCallsThatEvict) {
    for (const uint64_t calls : {1, 2}) {
        bench->card->write(bench->data, Message(192));
        const et::LaunchReport report = bench->launch(Kernel::HandOver, calls, 0b11);
        EXPECT_TRUE(report.ok) << report.message;
        EXPECT_EQ(bench->word(2), 42U);
    }
    bench->card->write(bench->data, Message(192));
    EXPECT_FALSE(bench->launch(Kernel::HandOver, 0, 0b11).ok);
}

TEST_P(Launch, EndsWhenItIsAbortedAndLeavesTheCardUsable) {
    auto launch = bench->start(Kernel::Count, 5);
    EXPECT_TRUE(abort_until_ended(*bench->card, launch));
    EXPECT_THAT(launch.get().message, HasSubstr("the launch was aborted"));
    EXPECT_TRUE(bench->launch(Kernel::Report).ok);
}

TEST(RunningLaunch, LetsTransfersPassAndNamesAHartWhenAborted) {
    const Bench bench(open_simulated());
    auto launch = bench.start(Kernel::Count, 5);
    while (bench.word(0) == 0) {
        std::this_thread::yield();
    }
    bench.card->write(bench.data + 640, Message(1, std::byte{9}));
    EXPECT_EQ(bench.word(10), 9U);
    EXPECT_TRUE(bench.card->abort());
    EXPECT_THAT(launch.get().message,
                testing::ContainsRegex("aborted: hart [0-9]+ was still running at pc 0x[0-9a-f]+ .entry"));
}

TEST(Launches, FromSeveralThreadsTakeTurns) {
    const Bench bench(open_simulated());
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (uint64_t hart = 0; hart < 3; ++hart) {
        threads.emplace_back([&, hart] {
            for (int round = 0; round < 30; ++round) {
                EXPECT_EQ(bench.launch(Kernel::Fail, hart).message, fmt::format("hart {} returned -7", hart));
            }
        });
    }
}

TEST(Launches, CarryCyclesOnlyWithTheTimingModel) {
    EXPECT_EQ(Bench(open_simulated()).launch(Kernel::Report).cycles, 0U);
    const Bench timed(et::open_card({"ET", 0, {}, "sim"}, parse_settings({"GGML_NPU_ET_TIMING=1"})));
    EXPECT_GT(timed.launch(Kernel::Report).cycles, 0U);
}

TEST(Launches, AreRefusedWithTooManyArgumentsForeignShiresOrABadEntry) {
    const Bench bench(open_simulated());
    EXPECT_THAT(error_of([&] { std::ignore = bench.card->launch(bench.code, Message(129), 1); }),
                HasSubstr("at most 128 bytes"));
    for (const uint32_t shire_mask : {0, 0b100}) {
        EXPECT_THAT(error_of([&] { std::ignore = bench.launch(Kernel::Report, 0, shire_mask); }),
                    HasSubstr("the card has 0x3"));
    }
    EXPECT_THAT(bench.card->launch(0x1000, {}, 1).message, HasSubstr("refused an address"));
}

}  // namespace
}  // namespace npu::test

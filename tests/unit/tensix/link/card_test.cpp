// A booted card: its memory, the firmware's walk through a program, and recovery.
#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/execution/run.h"
#include "support/property.h"
#include "support/workbench.h"
#include "targets/tensix/card/image.h"
#include "targets/tensix/card/protocol.h"
#include "targets/tensix/simulation.h"

namespace npu::test {
namespace {

using namespace tensix;
using namespace std::chrono_literals;
using Model = sim::tensix::Card;
using sim::tensix::Simulator;
using testing::Each;
using testing::HasSubstr;

constexpr CardOptions kSixCores = {.columns = 3, .rows = 2};

std::vector<std::byte> noise(size_t size, uint32_t seed = 1) {
    std::minstd_rand generator(seed);
    std::vector<std::byte> bytes(size);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(generator() >> 8); });
    return bytes;
}

bool comes_back(Card& card, uint64_t address, const std::vector<std::byte>& bytes) {
    card.write(address, bytes);
    std::vector<std::byte> back(bytes.size());
    card.read(address, back);
    return back == bytes;
}

/// Tasks that no core works on, one in `period` of which starts with a barrier.
Outcome walk(Card& card, uint32_t count, uint32_t period = 3) {
    std::vector<Task> tasks(count);
    for (uint32_t index = 0; index < count; ++index) {
        tasks[index].barrier = index % period == 0 ? 1 : 0;
        tasks[index].command = index;
    }
    const uint64_t address = card.allocator().allocate(count * sizeof(Task)).value_or(0);
    card.write(address, std::as_bytes(std::span(tasks)));
    return card.run(address, count);
}

/// As a card does, it never tells that its chip has stopped for good.
class SilentPort final : public Port {
public:
    explicit SilentPort(std::shared_ptr<Simulator> simulator) : port_(open_simulator_port(std::move(simulator))) {}

    [[nodiscard]] std::string_view transport() const override { return poses_as; }
    void read(uint64_t offset, Bytes data) override { port_->read(offset, data); }
    void write(uint64_t offset, ConstBytes data) override { port_->write(offset, data); }
    [[nodiscard]] uint64_t cycles_per_turn() const override { return port_->cycles_per_turn(); }
    bool is_in_reset() override {
        looks_until_back -= looks_until_back != 0 ? 1 : 0;
        return looks_until_back != 0;
    }

    int control(uint32_t request, void* argument) override {
        if (request == kmd::Lock::kRequest && has_rival) {
            return 0;
        }
        return port_->control(request, argument);
    }

    bool reopen() override {
        EXPECT_EQ(looks_until_back, 0);
        return port_->reopen();
    }

    bool advance() override {
        port_->advance();
        ++turns;
        return true;
    }

    std::atomic<uint64_t> turns = 0;
    std::string_view poses_as = "sim";
    uint32_t looks_until_back = 0;
    bool has_rival = false;  // which takes the lock as soon as it is free

private:
    std::unique_ptr<Port> port_;
};

/// y = 2 x + 1, with every x 1.
struct Tripler : Workbench {
    explicit Tripler(const std::shared_ptr<Device>& device) : Workbench(device) {
        step(Op::Scale, y, {floats(Type::F32, {64, 12}, std::vector(768, 1.0F))}, scaling(2, 1));
    }

    TensorId y = empty(Type::F32, {64, 12});
};

class TensixCard : public testing::TestWithParam<const char*> {
protected:
    void SetUp() override {
        if (is("ttsim") && settings_from_environment().ttsim.empty()) {
            GTEST_SKIP() << "GGML_NPU_TTSIM does not name the vendor's simulator";
        }
    }

    static bool is(std::string_view name) { return GetParam() == name; }

    static Simulation open(CardOptions card = kSixCores) {
        return simulate({.simulator = {.card = is("p100a") ? Model::P100a : Model::N150, .seed = 7},
                         .card = card,
                         .ttsim = is("ttsim") ? settings_from_environment().ttsim : ""});
    }
};

INSTANTIATE_TEST_SUITE_P(On, TensixCard, testing::Values("p100a", "n150", "ttsim"),
                         [](const auto& info) { return std::string(info.param); });

TEST_P(TensixCard, WritesAndReadsOfAnyOffsetAndSizeAreExact) {
    const Simulation simulation = open();
    std::vector<std::byte> expected = noise(70'000);
    const auto memory = simulation.target->allocate(expected.size());
    memory->write(0, expected);
    const auto some_part = [&] {
        const uint32_t size = below(one_of({8, 100, 40'000}));
        return std::pair(below(expected.size() - size), size);
    };
    for_all(60, [&] {
        const auto [start, count] = some_part();
        const std::vector<std::byte> bytes = noise(count, below(1000) + 1);
        memory->write(start, bytes);
        std::ranges::copy(bytes, expected.begin() + start);
        const auto [offset, size] = some_part();
        std::vector<std::byte> back(size);
        memory->read(offset, back);
        RC_ASSERT(std::ranges::equal(back, std::span(expected).subspan(offset, size)));
    });
    std::vector<std::byte> all(expected.size());
    memory->read(0, all);
    EXPECT_TRUE(all == expected);
}

TEST_P(TensixCard, TheCourierBringsALongReadFromTheTopOfMemory) {
    const Simulation simulation = open();
    Card& card = simulation.target->card();
    const std::vector<std::byte> bytes = noise((2 << 20) + 4321);  // more than is pinned
    const uint64_t total = card.allocator().total();
    EXPECT_TRUE(comes_back(card, card.allocator().allocate(total).value_or(0) + total - bytes.size(), bytes));
    EXPECT_EQ(card.bytes_delivered(), bytes.size());
}

TEST_P(TensixCard, EveryCoreWalksEveryTaskOfAnyNumberOfBlocks) {
    constexpr uint32_t kBlock = device::kTaskBlockBytes / sizeof(Task);
    for (const CardOptions grid : {kSixCores, {1, 1}, {1, 4}, {9, 1}}) {
        const Simulation simulation = open(grid);
        Card& card = simulation.target->card();
        for (const uint32_t count : {0U, 1U, kBlock, kBlock + 1, 5 * kBlock - 1}) {
            const uint64_t before = card.progress();
            const Outcome outcome = walk(card, count);
            ASSERT_EQ(outcome.kind, Outcome::Kind::Done) << outcome.cause;
            EXPECT_GT(outcome.nanoseconds, 0);
            EXPECT_EQ(card.progress() - before, count * card.floorplan().core_count());
        }
    }
}

TEST_P(TensixCard, AProgramIsUploadedOnceAndReplayed) {
    Simulation simulation = open();
    const CardTarget& target = *simulation.target;
    Tripler bench(std::make_shared<Device>(std::move(simulation.target), Settings{}));
    const auto program = bench.build();
    for (uint32_t run = 0; run < 3; ++run) {
        bench.write(bench.y, std::vector(768, 0.0F));
        ASSERT_EQ(bench.queue.submit(program).wait(), FenceState::Done);
        EXPECT_THAT(bench.read(bench.y), Each(3));
    }
    EXPECT_EQ(bench.device->stats().submissions, 3);
    EXPECT_EQ(target.programs_uploaded(), 1);
}

TEST(TensixFirmware, WholeHarvestedGridsMeetAtTheirBarriers) {
    for (const Model model : {Model::P100a, Model::N300}) {
        const Simulation simulation =
            simulate({.simulator = {.card = model, .harvested_lines = 0b100100001, .seed = 3}});
        Card& card = simulation.target->card();
        EXPECT_EQ(walk(card, 30).cause, "");
        EXPECT_EQ(card.progress(), 30 * (model == Model::P100a ? 110 : 56));
    }
}

TEST(TensixFirmware, OnAWholeGridATaskCostsUnderAThousandCyclesWithItsBarrier) {
    constexpr uint32_t kTasks = 110;
    const Simulation simulation = simulate({.simulator = {.timing = true}});
    Card& card = simulation.target->card();
    const auto cycles_a_task = [&](uint32_t period) {
        const uint64_t before = simulation.simulator->counters().cycles;
        const Outcome outcome = walk(card, kTasks, period);
        EXPECT_EQ(outcome.cause, "");
        const auto cycles = static_cast<double>(simulation.simulator->counters().cycles - before);
        EXPECT_NEAR(static_cast<double>(outcome.nanoseconds) * 1.35, cycles, 1000);
        return cycles / kTasks;
    };
    EXPECT_LT(cycles_a_task(1), 1000);
    EXPECT_LT(cycles_a_task(kTasks), 300);
}

TEST(TensixFirmware, WithoutAnIommuTheCourierUsesOnePage) {
    const Simulation simulation = simulate({.simulator = {.iommu = false}, .card = kSixCores});
    Card& card = simulation.target->card();
    EXPECT_TRUE(comes_back(card, (1 << 20) + 5, noise(10'000)));
    EXPECT_EQ(card.bytes_delivered(), 10'000);
}

TEST(TensixFirmware, EachMarkNamesAnInstructionThatCanBeTakenOut) {
    for (const Chip chip : {Chip::Blackhole, Chip::Wormhole}) {
        const std::vector<std::byte> whole = device_image(chip);
        std::vector<std::byte> patched = device_image(chip, Wait::Barrier);
        ASSERT_TRUE(patched != whole);
        for (const WaitMark& mark : wait_marks(chip)) {
            ASSERT_LT(mark.address, whole.size());
            if (mark.kind == Wait::Barrier) {
                EXPECT_EQ(whole[mark.address] & std::byte{0x7F}, std::byte{0x63});  // a branch
                std::copy_n(&whole[mark.address], sizeof(uint32_t), &patched[mark.address]);
            }
        }
        EXPECT_TRUE(patched == whole);
    }
}

TEST(TensixRecovery, ACoreThatHangsFailsTheRunAndTheResetChipWorksAgain) {
    for (const Model model : {Model::P150, Model::N150}) {
        const Simulation simulation = simulate({.simulator = {.card = model}, .card = kSixCores});
        Card& card = simulation.target->card();
        EXPECT_EQ(card.reset(), AfterReset::Needless);
        simulation.simulator->hang(1);
        const Outcome outcome = walk(card, 5);
        EXPECT_EQ(outcome.kind, Outcome::Kind::Broken);
        EXPECT_THAT(outcome.cause, HasSubstr("the cores hang"));
        EXPECT_THAT(walk(card, 5).cause, HasSubstr("has not been reset"));
        EXPECT_EQ(card.reset(), AfterReset::MemoryLost);
        EXPECT_EQ(walk(card, 5).kind, Outcome::Kind::Done);
        EXPECT_TRUE(comes_back(card, 1 << 20, noise(5000)));
        EXPECT_EQ(card.bytes_delivered(), 5000);
    }
}

TEST(TensixRecovery, TheWatchdogEndsAHangThatNothingReports) {
    const auto simulator = std::make_shared<Simulator>(sim::tensix::Options{});
    auto card =
        std::make_shared<Card>("TT0", std::make_unique<Bus>(std::make_unique<SilentPort>(simulator)), kSixCores);
    Settings settings;
    settings.timeout = 300ms;
    settings.timeout_is_set = true;
    const auto device = std::make_shared<Device>(std::make_unique<CardTarget>(std::move(card)), settings);
    simulator->hang(2);
    testing::internal::CaptureStderr();
    EXPECT_EQ(Tripler(device).run(), FenceState::Failed);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("made no progress"));
    EXPECT_EQ(device->stats().resets, 1);
    Tripler after(device);
    ASSERT_EQ(after.run(), FenceState::Done);
    EXPECT_THAT(after.read(after.y), Each(3));
}

TEST(TensixRecovery, MemoryCanBeUsedDuringARunAndAResetEndsIt) {
    const auto simulator = std::make_shared<Simulator>(sim::tensix::Options{});
    auto port = std::make_unique<SilentPort>(simulator);
    const std::atomic<uint64_t>& turns = port->turns;
    Card card("TT0", std::make_unique<Bus>(std::move(port)), kSixCores);
    simulator->hang(1);
    const uint64_t before = turns;
    auto outcome = std::async(std::launch::async, [&] { return walk(card, 5); });
    while (turns == before) {
        std::this_thread::yield();
    }
    EXPECT_TRUE(comes_back(card, 64 << 20, noise(50'000)));
    EXPECT_EQ(card.bytes_delivered(), 50'000);
    EXPECT_EQ(card.reset(), AfterReset::MemoryLost);
    EXPECT_EQ(outcome.get().cause, "the card was reset");
}

TEST(TensixRecovery, ReadsGoThroughWindowsWhenTheCourierHangs) {
    const Simulation simulation = simulate({.card = kSixCores});
    simulation.simulator->hang(12 + 2);  // the last of the six, in a grid of 12 columns
    testing::internal::CaptureStderr();
    EXPECT_TRUE(comes_back(simulation.target->card(), (1 << 20) + 1, noise(9000)));
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("does not answer"));
    EXPECT_EQ(simulation.target->card().bytes_delivered(), 0);
}

TEST(TensixRecovery, OnlyACardThatWasLeftInsideAProgramIsResetWhenItIsOpened) {
    const auto simulator = std::make_shared<Simulator>(sim::tensix::Options{});
    const auto use = [&](bool hangs) {
        testing::internal::CaptureStderr();
        Card card("TT0", std::make_unique<Bus>(open_simulator_port(simulator)), kSixCores);
        if (hangs) {
            simulator->hang(1);
        }
        EXPECT_EQ(walk(card, 5).kind, hangs ? Outcome::Kind::Broken : Outcome::Kind::Done);
        return testing::internal::GetCapturedStderr();
    };
    EXPECT_EQ(use(false), "");
    EXPECT_EQ(use(true), "");
    EXPECT_THAT(use(false), HasSubstr("left a program unfinished"));
}

/// Two cores behind a silent port.
struct SilentCard {
    explicit SilentCard(const sim::tensix::Options& options, std::string_view poses_as = "sim")
        : simulator(std::make_shared<Simulator>(options)) {
        auto owned = std::make_unique<SilentPort>(simulator);
        port = owned.get();
        port->poses_as = poses_as;
        card = std::make_shared<Card>("TT0", std::make_unique<Bus>(std::move(owned)), CardOptions{2, 1});
    }

    std::shared_ptr<Simulator> simulator;
    SilentPort* port = nullptr;
    std::shared_ptr<Card> card;
};

/// Hangs a card and resets it. Returns the error, or nothing if the card then works.
std::string error_of_reset(const sim::tensix::Options& options) {
    const Simulation simulation = simulate({.simulator = options, .card = {2, 1}});
    Card& card = simulation.target->card();
    simulation.simulator->hang(1);
    EXPECT_EQ(walk(card, 5).kind, Outcome::Kind::Broken);
    try {
        card.reset();
    } catch (const Error& error) {
        return error.what();
    }
    return walk(card, 5).cause + simulation.simulator->fault();
}

TEST(TensixRecovery, NothingTouchesTheChipBeforeItIsRestoredHoweverLateThatIs) {
    for (const uint32_t early : {0, 1, 3}) {
        EXPECT_EQ(error_of_reset({.lines = 2, .early_finishes = early}), "");
    }
    EXPECT_THAT(error_of_reset({.lines = 2, .early_finishes = 99}), HasSubstr("did not come back"));
}

TEST(TensixRecovery, AResetThatDoesNotStartIsTriedOnceMore) {
    EXPECT_EQ(error_of_reset({.lines = 2, .refused_resets = 1}), "");
    EXPECT_EQ(error_of_reset({.lines = 2, .failed_resets = 1}), "");
    EXPECT_THAT(error_of_reset({.lines = 2, .refused_resets = 2}), HasSubstr("can't be reset: the driver refused"));
    EXPECT_THAT(error_of_reset({.lines = 2, .failed_resets = 2}), HasSubstr("can't be reset: the chip does not"));
}

TEST(TensixRecovery, AResetWaitsForTheChipAndTakesTheLockAgain) {
    const auto simulator = std::make_shared<Simulator>(sim::tensix::Options{.lines = 2});
    auto owned = std::make_unique<SilentPort>(simulator);
    SilentPort& port = *owned;
    Bus bus(std::move(owned));
    port.looks_until_back = 5;
    bus.reset_chip();
    kmd::Lock test = {.flags = 2};
    ASSERT_EQ(simulator->ioctl(kmd::Lock::kRequest, &test), 0);
    EXPECT_EQ(test.is_taken, 3);  // by someone, and by this descriptor

    port.has_rival = true;
    EXPECT_THAT([&] { bus.reset_chip(); }, testing::ThrowsMessage<Error>(HasSubstr("another process holds")));
    EXPECT_THAT([&] { bus.read_telemetry(); }, testing::ThrowsMessage<Error>(HasSubstr("was lost in a reset")));
}

TEST(TensixRecovery, AResetThatAKilledProcessLeftIsFinishedAtOpening) {
    const auto simulator = std::make_shared<Simulator>(sim::tensix::Options{.lines = 2});
    kmd::Reset start;
    ASSERT_EQ(open_simulator_port(simulator)->control(start), 0);
    testing::internal::CaptureStderr();
    Card card("TT0", std::make_unique<Bus>(open_simulator_port(simulator)), {2, 1});
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("left unfinished"));
    EXPECT_EQ(walk(card, 5).kind, Outcome::Kind::Done);
}

TEST(TensixRecovery, AFailedGraphSaysWhatBecameOfTheReset) {
    const auto message = [](uint32_t refused_resets, bool hangs) {
        Simulation simulation = simulate({.simulator = {.lines = 2, .refused_resets = refused_resets}, .card = {2, 1}});
        const auto device = std::make_shared<Device>(std::move(simulation.target), Settings{});
        testing::internal::CaptureStderr();
        if (hangs) {
            simulation.simulator->hang(1);
            EXPECT_EQ(Tripler(device).run(), FenceState::Failed);
        } else {
            Executable foreign;  // which the target refuses before any launch
            const Outcome outcome = device->run(foreign, {});
            try {
                throw_failure(*device, outcome, "", {});
            } catch (const Error& error) {
                report(error.what());
            }
        }
        return testing::internal::GetCapturedStderr();
    };
    EXPECT_THAT(message(0, true), HasSubstr("The device was reset and lost its memory"));
    EXPECT_THAT(message(2, true), HasSubstr("The device could not be reset"));
    EXPECT_THAT(message(0, false), HasSubstr("The device needed no reset"));
}

TEST(TensixRecovery, OnWormholeAWriteOfPartOfAWordWaitsForTheRunButNotForeverIfThatHangs) {
    const SilentCard silent({.card = Model::N150, .lines = 2});
    Card& card = *silent.card;
    const auto target = std::make_unique<CardTarget>(silent.card);
    const auto memory = target->allocate(64);
    silent.simulator->hang(1);
    const uint64_t before = silent.port->turns;
    auto outcome = std::async(std::launch::async, [&] { return walk(card, 5); });
    while (silent.port->turns == before) {
        std::this_thread::yield();
    }
    memory->write(4, noise(8));
    auto write = std::async(std::launch::async, [&] { memory->write(4, noise(6)); });
    EXPECT_EQ(write.wait_for(200ms), std::future_status::timeout);
    EXPECT_EQ(target->progress(), target->progress());  // as the watchdog asks
    EXPECT_EQ((*target).reset(), AfterReset::MemoryLost);
    write.get();
    EXPECT_EQ(outcome.get().cause, "the card was reset");
}

TEST(TensixFirmware, TheRegistersThatTheVendorsSimulatorRefusesAreClearedEverywhereElse) {
    constexpr uint64_t kCores = 2;
    constexpr uint64_t kRegisters = 12;
    constexpr uint64_t kInstructionsForEach = 5;
    for (const Model model : {Model::P150, Model::N150}) {
        const auto instructions_of_boot = [&](std::string_view transport) {
            return SilentCard({.card = model, .lines = 2}, transport).simulator->counters().instructions;
        };
        EXPECT_GE(instructions_of_boot("sim"),
                  instructions_of_boot("ttsim") + kCores * kRegisters * kInstructionsForEach);
    }
}

TEST(TensixMemory, PackingLeavesAReserveForPrograms) {
    const Simulation simulation = simulate({.simulator = {.lines = 2}, .card = {1, 1, 16 << 20}});
    CardTarget& target = *simulation.target;
    const View weights = {.type = Type::Q8_0, .shape = {64, 32, 1, 1}, .stride = {34, 68, 2176, 2176}};
    const auto original = target.allocate(2176);
    const auto packed = target.allocate(1 << 16);
    const auto others = target.allocate(14 << 20);
    EXPECT_NO_THROW(target.pack(weights, {}, *original, *packed));
    const auto more = target.allocate(1 << 20);
    EXPECT_THROW(target.pack(weights, {}, *original, *packed), Error);
}

TEST(TensixFloorplan, ARealWormholeThatClaimsAllItsRowsIsTakenToLackTwo) {
    const auto rows = [](uint32_t harvested, std::string_view transport) {
        auto port = std::make_unique<SilentPort>(
            std::make_shared<Simulator>(sim::tensix::Options{.card = Model::N150, .harvested_lines = harvested}));
        port->poses_as = transport;
        return Bus(std::move(port)).read_floorplan().rows.size();
    };
    EXPECT_EQ(rows(0, "chip"), 8);
    EXPECT_EQ(rows(4, "chip"), 9);
    EXPECT_EQ(rows(0, "sim"), 10);
}

}  // namespace
}  // namespace npu::test

// The self-test's runner, and the stages that all targets share, on a device that is broken at will.
#include <future>

#include "runtime/error.h"
#include "runtime/selftest/checks.h"
#include "support/mock_target.h"
#include "targets/host/target.h"
#include "unit/selftest/rig.h"

#ifdef NPU_HAS_ET
#include "targets/et/card/protocol.h"
#include "targets/et/card/simulator_port.h"
#include "targets/et/selftest.h"
#endif

namespace npu::test {
namespace {

using namespace std::chrono_literals;
using selftest::Result;
using selftest::Stage;
using selftest::Subject;
using selftest::Verdict;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::StartsWith;

Stage stage_that(const std::string& name, const std::function<void()>& acts) {
    return {name, "purpose", "advice", [acts](Subject& /*subject*/) {
                acts();
                return "found";
            }};
}

auto is(Verdict verdict) {
    return Field(&Result::verdict, verdict);
}

TEST(SelfTest, AnnouncesAStageBeforeItRunsAndSkipsThoseAfterAFailure) {
    std::vector<std::string> events;
    const auto report = selftest::run_stages(
        {},
        {stage_that("a", [&] { events.emplace_back("in a"); }), stage_that("b", [] { throw Error("broken"); }),
         stage_that("c", [&] { events.emplace_back("in c"); })},
        1min,
        {[&](const Stage& stage) { events.push_back("before " + stage.name); },
         [&](const Result& result) { events.push_back("after " + result.stage); }});
    EXPECT_THAT(events, ElementsAre("before a", "in a", "after a", "before b", "after b", "after c"));
    EXPECT_THAT(report.results, ElementsAre(is(Verdict::Passed), is(Verdict::Failed), is(Verdict::Skipped)));
    EXPECT_EQ(stop_of(report), "b: broken");
    EXPECT_FALSE(report.has_passed());
    EXPECT_FALSE(report.has_left_thread);
}

TEST(SelfTest, LeavesAStageThatHangsBehindWithAllThatItUses) {
    std::promise<void> release;
    const auto seen = std::make_shared<std::promise<std::string>>();
    const Stage stuck = {"stuck", "purpose", "advice", [seen, gate = release.get_future().share()](Subject& subject) {
                             gate.wait();
                             seen->set_value(subject.name.text());
                             return "late";
                         }};
    const auto report = selftest::run_stages({{"CARD", 3}, {}}, {stuck, stage_that("next", [] {})}, 20ms);
    EXPECT_THAT(report.results, ElementsAre(is(Verdict::Hung), is(Verdict::Skipped)));
    EXPECT_EQ(stop_of(report), "stuck: it did not end in 20 ms");
    EXPECT_TRUE(report.has_left_thread);
    release.set_value();
    EXPECT_EQ(seen->get_future().get(), "CARD3");
}

TEST(SelfTest, GivesAStageLongerThanTheWatchdogGivesADevice) {
    EXPECT_EQ(selftest::stage_limit({{"ET", 0}, parse_settings({"GGML_NPU_TIMEOUT_MS=100"})}), 1min);
    EXPECT_EQ(selftest::stage_limit({{"ET", 0}, parse_settings({"GGML_NPU_TIMEOUT_MS=60000"})}), 6min);
}

TEST(SelfTest, NamesTheFirstByteThatDiffers) {
    const std::vector<std::byte> written = selftest::pattern(100, 1);
    std::vector<std::byte> read = written;
    selftest::expect_bytes(read, written, "a bank");
    read[0x21] ^= std::byte{1};
    read[0x40] ^= std::byte{1};
    EXPECT_THAT([&] { selftest::expect_bytes(read, written, "a bank", 0x1000); },
                testing::ThrowsMessage<Error>(StartsWith("byte 0x1021 of a bank reads as")));
}

/// Where the shared stages stop, if the mishap is arranged just before the one that is named.
std::string stop_with(Mishap mishap, const std::string& before, const Settings& settings = {}) {
    std::vector<Stage> stages = selftest::shared_stages();
    const auto arrange = [mishap](Subject& subject) {
        auto mock = std::make_unique<MockTarget>(
            std::make_unique<host::HostTarget>("HOST0", host::choose_instruction_set("")), false);
        mock->arrange(mishap);
        subject.adopt(std::move(mock));
        return "";
    };
    stages.erase(stages.begin(), std::ranges::find(stages, before, &Stage::name));
    stages.insert(stages.begin(), {"open", "purpose", "advice", arrange});
    return stop_of(selftest::run_stages({{"HOST", 0}, settings}, stages, 1min));
}

TEST(SelfTest, EachSharedStageFailsWithTheDevice) {
    EXPECT_THAT(stop_with(Mishap::FailedAllocation, "memory"), StartsWith("memory: "));
    EXPECT_THAT(stop_with(Mishap::Trap, "memory"), StartsWith("op: a graph failed on HOST0"));
    EXPECT_THAT(stop_with(Mishap::LostDevice, "product"), AllOf(StartsWith("product: "), HasSubstr("lost its memory")));
    EXPECT_THAT(stop_with(Mishap::Hang, "reset", parse_settings({"GGML_NPU_TIMEOUT_MS=100"})),
                AllOf(StartsWith("reset: "), HasSubstr("no progress for 100 ms")));
}

#ifdef NPU_HAS_ET
/// A simulated card of one shire that refuses one request.
class RefusingPort final : public et::Port {
public:
    explicit RefusingPort(uint32_t refused) : refused_(refused) {}

    [[nodiscard]] std::string transport() const override { return "chip"; }
    [[nodiscard]] int control(uint32_t request, void* argument) override {
        return request == refused_ ? -EIO : inner_->control(request, argument);
    }
    [[nodiscard]] Bytes map(size_t size) override { return inner_->map(size); }
    void poll(std::optional<std::chrono::milliseconds> limit) override { inner_->poll(limit); }
    void interrupt() override { inner_->interrupt(); }

private:
    uint32_t refused_;
    std::unique_ptr<et::Port> inner_ =
        et::open_simulator_port(std::make_shared<sim::et::Simulator>(sim::et::Options{1}));
};

TEST(SelfTest, TellsAnEtCardsDriverFromItsFirmware) {
    et::Machine machine;
    machine.open = [](const auto&) -> std::unique_ptr<et::Port> {
        throw std::system_error(EACCES, std::generic_category());
    };
    EXPECT_THAT(stop_of(run_self_test({"ET", 0}, et::opening_stages(machine))),
                AllOf(StartsWith("driver: "), HasSubstr("no permission")));
    machine.open = [](const auto&) { return std::make_unique<RefusingPort>(et::protocol::kGetState); };
    EXPECT_THAT(stop_of(run_self_test({"ET", 0}, et::opening_stages(machine))),
                AllOf(StartsWith("firmware: "), HasSubstr("does not answer")));
}
#endif

}  // namespace
}  // namespace npu::test

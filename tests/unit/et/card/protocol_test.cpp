// The host's side against firmware and drivers that misbehave, or that behave as only silicon does.
#include <cerrno>
#include <thread>

#include "support/property.h"
#include "targets/et/card/diagnosis.h"
#include "targets/et/card/exchange.h"
#include "targets/et/card/reply.h"
#include "unit/et/card/rig.h"

namespace npu::test {
namespace {

namespace protocol = et::protocol;
using protocol::Id;
using protocol::TimedReply;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using namespace std::chrono_literals;

template <class T>
Message bytes_of(const T& value) {
    const ConstBytes bytes = std::as_bytes(std::span(&value, 1));
    return {bytes.begin(), bytes.end()};
}

Message firmware_error(protocol::FirmwareError::Kind kind) {
    return bytes_of(protocol::FirmwareError{{16, 0xffff, Id::FirmwareError, 0}, 0, kind, 0});
}

TEST(ReplyParser, TakesExactlyTheKnownMessagesThatAreLongEnoughAndAgreeWithTheirHeader) {
    const std::map<uint16_t, size_t> shortest = {{514, 24}, {520, 16}, {522, 40}, {526, 40},
                                                 {528, 40}, {535, 24}, {536, 8}};
    for_all(5000, [&] {
        Message message = noise(below(70), below(1'000'000));
        const auto id = static_cast<uint16_t>(510 + below(30));
        const auto tag = static_cast<uint16_t>(below(65536));
        const bool is_honest = below(4) != 0;
        const auto size = static_cast<uint16_t>(message.size() - 8 + (is_honest ? 0 : 1 + below(65535)));
        const Message header = bytes_of(protocol::Header{size, tag, Id{id}, 0});
        std::copy_n(header.begin(), std::min(header.size(), message.size()), message.begin());

        if (is_honest && shortest.contains(id) && message.size() >= shortest.at(id)) {
            const et::Reply reply = et::parse_reply(message);
            RC_ASSERT(reply.tag == tag && reply.id == Id{id});
            if (shortest.at(id) == 40) {
                RC_ASSERT(std::memcmp(&reply.cycles, &message[16], 8) == 0);
                RC_ASSERT(std::memcmp(&reply.status, &message[32], 4) == 0);
            }
        } else {
            RC_ASSERT(error_of([&] { std::ignore = et::parse_reply(message); }).starts_with("the firmware sent a"));
        }
    });
}

class Misbehaviour : public testing::Test {
protected:
    void open(et::Patience patience = {}) {
        bench = std::make_unique<Bench>(std::make_shared<et::Card>("ET0", std::move(unopened), patience));
    }
    [[nodiscard]] std::string error_of_read() const {
        return error_of([&] { std::ignore = bench->word(0); });
    }
    /// The card must stay broken after the misbehaviour has ended.
    void expect_broken(const std::string& words) const {
        EXPECT_THAT(error_of_read(), AllOf(StartsWith("ET0: "), HasSubstr(words), HasSubstr("reset it")));
        port.edit = nullptr;
        port.intercept = nullptr;
        EXPECT_THAT(error_of([&] { std::ignore = bench->launch(Kernel::Report); }), HasSubstr(words));
        EXPECT_FALSE(bench->card->abort());
    }
    /// Has the firmware never see the commands of this lane.
    void swallow(protocol::Lane lane) const {
        port.intercept = [lane](uint32_t request, void* argument) -> std::optional<int> {
            const auto* push = static_cast<protocol::Push*>(argument);
            return request == protocol::kPush && push->lane == lane ? std::optional<int>(push->size) : std::nullopt;
        };
    }
    /// Has the next pop give this message.
    void inject(const Message& message) const {
        port.intercept = [message, done = false](uint32_t request, void* argument) mutable -> std::optional<int> {
            if (request != protocol::kPop || std::exchange(done, true)) {
                return std::nullopt;
            }
            std::ranges::copy(message, static_cast<std::byte*>(static_cast<protocol::Pop*>(argument)->message));
            return static_cast<int>(message.size());
        };
    }

    std::unique_ptr<TamperedPort> unopened = std::make_unique<TamperedPort>();
    TamperedPort& port = *unopened;
    std::unique_ptr<Bench> bench;
};

TEST_F(Misbehaviour, AnotherMajorVersionIsRefused) {
    port.edit = editing<protocol::VersionReply>(Id::VersionReply, [](auto& reply) { reply.version = {3, 1, 4}; });
    EXPECT_THAT(error_of([&] { open(); }), AllOf(HasSubstr("version 3.1.4"), HasSubstr("needs version 2")));
}

TEST_F(Misbehaviour, AShortReplyBreaksTheCard) {
    open();
    port.edit = [](Message& reply) { reply.resize(20); };
    expect_broken("malformed message of 20 bytes");
}

TEST_F(Misbehaviour, AnUnaskedReplyBreaksTheCard) {
    open();
    inject(bytes_of(TimedReply{{32, 4321, Id::ReadReply, 0}, 0, 0, 0, 0, 0}));
    expect_broken("the tag 4321, which no command is waiting for");
}

TEST_F(Misbehaviour, AReplyOfTheWrongKindBreaksTheCard) {
    open();
    port.edit = editing<TimedReply>(Id::ReadReply, [](auto& reply) { reply.header.id = Id::WriteReply; });
    expect_broken("answered a read with a reply of the wrong kind");
}

TEST_F(Misbehaviour, AReplyThatDoesNotComeInTimeBreaksTheCard) {
    open({200ms, 200ms});
    port.edit = [](Message& reply) { reply.clear(); };
    expect_broken("no reply to a read came in 200 ms");
}

TEST_F(Misbehaviour, AnUnknownCommandBreaksTheCard) {
    open();
    inject(firmware_error(protocol::FirmwareError::Kind::UnsupportedCommand));
    expect_broken("does not know one of our commands");
}

TEST_F(Misbehaviour, ACardThatVanishesSaysSo) {
    open();
    port.intercept = [](uint32_t, void*) { return -ENODEV; };
    expect_broken("the card is gone");
}

TEST_F(Misbehaviour, AFailedTransferOrANoteAboutTracesLeavesTheCardUsable) {
    open();
    port.edit = editing<TimedReply>(Id::ReadReply, [](auto& reply) { reply.status = 5; });
    EXPECT_THAT(error_of_read(), HasSubstr("the DMA engine timed out"));
    port.edit = nullptr;
    inject(bytes_of(std::array{protocol::Header{8, 0xffff, Id::TraceFull, 0}, protocol::Header{}}));
    EXPECT_EQ(bench->word(0), 0U);
}

TEST_F(Misbehaviour, AnAlarmAboutTheHartsStopsLaunchesButNotTransfers) {
    open();
    inject(firmware_error(protocol::FirmwareError::Kind::Hang));
    EXPECT_EQ(bench->word(0), 0U);
    EXPECT_THAT(error_of([&] { std::ignore = bench->launch(Kernel::Report); }), HasSubstr("no longer answer"));
}

TEST_F(Misbehaviour, HartsThatCannotBeAbortedAreNamedAndTheOwnerIsToldWhatToDo) {
    open();
    port.edit = editing<TimedReply>(Id::LaunchReply, [](auto& reply) { reply.status = 8; });
    auto launch = bench->start(Kernel::Count, 5);
    while (bench->word(0) == 0) {
        std::this_thread::yield();
    }
    EXPECT_FALSE(bench->card->abort());
    EXPECT_THAT(launch.get().message,
                AllOf(HasSubstr("was still running at pc"), HasSubstr("wait for a credit"), HasSubstr("power cycle")));
    EXPECT_THAT(error_of([&] { std::ignore = bench->launch(Kernel::Report); }), HasSubstr("can launch no more"));
}

TEST_F(Misbehaviour, ALaunchReturnsEvenIfItsAbortIsIgnored) {
    open({10s, 200ms});
    swallow(protocol::Lane::Urgent);
    auto launch = bench->start(Kernel::Count);
    EXPECT_FALSE(abort_until_ended(*bench->card, launch));
    EXPECT_THAT(error_of([&] { launch.get(); }), HasSubstr("no reply to an abort came in 200 ms"));
}

TEST_F(Misbehaviour, ALaunchReturnsEvenIfOnlyItsAbortIsAnswered) {
    open({10s, 200ms});
    swallow(protocol::Lane::Plain);
    auto launch = bench->start(Kernel::Count);
    EXPECT_FALSE(abort_until_ended(*bench->card, launch));
    EXPECT_THAT(error_of([&] { launch.get(); }), HasSubstr("went on for 200 ms after its abort"));
}

TEST(Tags, WrapAroundWithoutTakingOneThatIsStillAwaited) {
    TamperedPort port;
    et::Exchange exchange("ET0", port);
    exchange.expect_order();
    const uint16_t held = exchange.send({0, protocol::Lane::Urgent}, protocol::AbortCommand{});
    for (int command = 0; command < 66'000; ++command) {
        const uint16_t tag = exchange.send({1, protocol::Lane::Plain}, protocol::VersionCommand{});
        ASSERT_TRUE(tag != held && exchange.await(tag, std::nullopt).id == Id::VersionReply);
    }
    EXPECT_EQ(exchange.await(held, std::nullopt).id, Id::AbortReply);
}

/// As silicon leaves them after an abort: every hart waits at a barrier.
std::vector<protocol::HartRecord> harts_at_a_barrier() {
    protocol::HartRecord waiting = {};
    waiting.kind = protocol::HartRecord::Kind::Aborted;
    waiting.pc = 0x1040;
    return {64, waiting};
}

TEST(Diagnosis, BlamesTheHartThatIsNotWithTheOthers) {
    auto records = harts_at_a_barrier();
    records[41].pc = 0x1200;
    EXPECT_EQ(et::diagnose(protocol::LaunchStatus::Aborted, records, 0x1000, "").message,
              "the launch was aborted: hart 41 was still running at pc 0x1200 (entry + 0x200), one of 64 such harts");
}

TEST(Diagnosis, BlamesATrapAndNotTheAbortThatFollowsIt) {
    auto records = harts_at_a_barrier();
    records[9] = {protocol::HartRecord::Kind::Trap, 0, 9, 0x1300, 0, 0xbad, 5, 0, {}, 0};
    EXPECT_EQ(et::diagnose(protocol::LaunchStatus::Aborted, records, 0x1000, "").message,
              "hart 9 trapped at pc 0x1300 (entry + 0x300) on a load from a forbidden address (cause 5, value 0xbad)");
}

}  // namespace
}  // namespace npu::test

// The simulated driver and firmware must refuse what the real ones refuse, or the host's slips would pass unseen.
#include <cerrno>

#include "sim/et/board/memory.h"
#include "support/property.h"
#include "targets/et/card/reply.h"
#include "unit/et/card/rig.h"

namespace npu::test {
namespace {

namespace protocol = et::protocol;
using protocol::Id;
using protocol::Lane;

constexpr uint64_t kAddress = 0x80'1000'0000;

class Board : public testing::Test {
protected:
    template <class Command>
    int push(Command command, Lane lane = Lane::Plain, uint16_t queue = 0) {
        command.header.size = sizeof command;
        protocol::Push request = {&command, sizeof command, queue, lane};
        return port->control(protocol::kPush, &request);
    }

    int pop_into(Bytes buffer) {
        protocol::Pop request = {buffer.data(), static_cast<uint16_t>(buffer.size()), 0};
        return port->control(protocol::kPop, &request);
    }

    /// The next reply's kind and status.
    std::pair<Id, uint32_t> next() {
        port->poll(std::nullopt);
        Message buffer(256);
        buffer.resize(std::max(pop_into(buffer), 0));
        const et::Reply reply = et::parse_reply(buffer);
        return {reply.id, reply.status};
    }

    [[nodiscard]] protocol::DmaCommand transfer(Id id, size_t offset, uint32_t size,
                                                uint64_t address = kAddress) const {
        return {{0, 0, id, 0}, reinterpret_cast<uintptr_t>(bounce.data()) + offset, 0, address, size, 0};
    }

    void start_endless_kernel() {
        const std::array<uint32_t, 2> count_for_ever = {0x00128293, 0xffdff06f};  // addi t0, t0, 1; j back
        std::memcpy(bounce.data(), count_for_ever.data(), sizeof count_for_ever);
        push(transfer(Id::Write, 0, sizeof count_for_ever), Lane::Dma);
        next();
        push(protocol::LaunchCommand{.entry = kAddress, .shire_mask = 1});
    }

    std::unique_ptr<et::Port> port = et::open_simulator_port(std::make_shared<sim::et::Simulator>(sim::et::Options{2}));
    Bytes bounce = port->map(4096);
    Message scrap = Message(256);
};

TEST_F(Board, DriverRefusesUnknownRequestsQueuesAndLanes) {
    EXPECT_EQ(port->control(_IOR(0xe7, 1, uint64_t), scrap.data()), -EINVAL);
    EXPECT_EQ(port->control(protocol::kGetState, nullptr), -EFAULT);
    EXPECT_EQ(push(protocol::VersionCommand{}, Lane::Plain, 2), -EINVAL);
    EXPECT_EQ(push(transfer(Id::Read, 0, 8), Lane{5}), -EINVAL);
    EXPECT_EQ(pop_into(scrap), -EAGAIN);
}

TEST_F(Board, DriverRefusesATransferOutsideItsMappings) {
    EXPECT_EQ(push(transfer(Id::Read, 4090, 7), Lane::Dma), -EINVAL);
    EXPECT_EQ(push(transfer(Id::Read, 0, 0), Lane::Dma), -EINVAL);
    EXPECT_EQ(push(transfer(Id::Read, 4090, 6), Lane::Dma), 40);
}

TEST_F(Board, DriverKeepsAReplyThatDoesNotFit) {
    push(protocol::VersionCommand{});
    EXPECT_EQ(pop_into(Bytes(scrap).first(23)), -EINVAL);
    EXPECT_EQ(pop_into(scrap), 24);
}

TEST_F(Board, FirmwareRefusesItsOwnMemoryAndAnUntranslatedAddress) {
    push(transfer(Id::Write, 0, 8, 0x80'0580'0ffc), Lane::Dma);
    EXPECT_EQ(next(), std::pair(Id::WriteReply, 6U));
    push(transfer(Id::Read, 0, 8));
    EXPECT_EQ(next(), std::pair(Id::ReadReply, 6U));
}

TEST_F(Board, FirmwareTakesListsOfUpToEightNodes) {
    for (const size_t nodes : {8, 9}) {
        std::vector<uint64_t> words = {
            std::bit_cast<uint64_t>(protocol::Header{static_cast<uint16_t>(8 + 32 * nodes), 0, Id::Write, 0})};
        for (size_t node = 0; node < nodes; ++node) {
            bounce[node] = static_cast<std::byte>(node);
            words.insert(words.end(), {reinterpret_cast<uintptr_t>(&bounce[node]), 0, kAddress + nodes - 1 - node, 1});
        }
        protocol::Push request = {words.data(), static_cast<uint16_t>(8 * words.size()), 0, Lane::Dma};
        ASSERT_GT(port->control(protocol::kPush, &request), 0);
        EXPECT_EQ(next(), std::pair(Id::WriteReply, nodes == 8 ? 0U : 7U));
    }
    push(transfer(Id::Read, 100, 8), Lane::Dma);
    EXPECT_EQ(next(), std::pair(Id::ReadReply, 0U));
    EXPECT_EQ(bounce[100], std::byte{7});
    EXPECT_EQ(bounce[106], std::byte{1});
}

TEST_F(Board, FirmwareRefusesBadLaunchesAndCommandsInTheWrongQueue) {
    push(protocol::LaunchCommand{.entry = kAddress, .shire_mask = 0});
    EXPECT_EQ(next(), std::pair(Id::LaunchReply, 12U));
    push(protocol::LaunchCommand{.entry = kAddress, .shire_mask = 4});
    EXPECT_EQ(next(), std::pair(Id::LaunchReply, 3U));
    push(protocol::LaunchCommand{.entry = kAddress, .arguments_address = 8, .shire_mask = 1});
    EXPECT_EQ(next(), std::pair(Id::LaunchReply, 5U));
    push(protocol::AbortCommand{});
    EXPECT_EQ(next().first, Id::FirmwareError);
    push(protocol::VersionCommand{}, Lane::Urgent);
    EXPECT_EQ(next().first, Id::FirmwareError);
}

TEST_F(Board, ABarrierHoldsUpItsQueueUntilThatIsFullAndAnAbortEmptiesIt) {
    start_endless_kernel();
    int waiting = 0;
    while (push(protocol::VersionCommand{}) > 0) {
        ++waiting;
    }
    EXPECT_EQ(waiting, 66);
    EXPECT_EQ(pop_into(scrap), -EAGAIN);
    push(protocol::VersionCommand{}, Lane::Plain, 1);
    EXPECT_EQ(next(), std::pair(Id::VersionReply, 0U));

    push(protocol::AbortCommand{}, Lane::Urgent);
    for (; waiting > 0; --waiting) {
        EXPECT_EQ(next(), std::pair(Id::VersionReply, 2U));
    }
    EXPECT_EQ(next(), std::pair(Id::AbortReply, 0U));
    EXPECT_EQ(next(), std::pair(Id::LaunchReply, 4U));
}

TEST(BoardMemory, CoversAllThatIsKeptWithFewExtents) {
    for_all(100, [] {
        sim::et::BoardMemory memory;
        std::vector<sim::et::Extent> ranges;
        for (uint64_t address = kAddress, count = below(30); ranges.size() < count; address = ranges.back().end()) {
            ranges.push_back({address + below(4) * uint64_t{5000}, 1 + below(1000)});
            memory.keep(ranges.back());
        }
        const size_t most = 1 + below(8);
        const std::vector<sim::et::Extent> extents = memory.kept(most);
        RC_ASSERT(extents.size() <= most);
        for (const sim::et::Extent& range : ranges) {
            RC_ASSERT(std::ranges::count_if(extents, [&](const sim::et::Extent& extent) {
                          return extent.address <= range.address && range.end() <= extent.end();
                      }) == 1);
        }
    });
}

}  // namespace
}  // namespace npu::test

// A server and its clients as processes, which die, freeze and hang the NPU.
#include <sys/socket.h>

#include "targets/ethosu/client/connection.h"
#include "targets/ethosu/driver/mapping.h"
#include "unit/ethosu/sharing_rig.h"

namespace npu::ethosu::sharing {
namespace {

using testing::Each;
using testing::HasSubstr;

/// Serves for ever.
int serve(Service& service) {
    service.start();
    return pause();
}

TEST(Server, ThatDiesGivesItsClientsAnErrorAndNoSignal) {
    Service service;
    Child process([&] { return serve(service); });
    Tenant tenant(service.port());
    ASSERT_TRUE(tenant.pools_exactly(1));
    auto failure = std::async(std::launch::async, [&] { return tenant.hang(Mark::Linger); });
    EXPECT_EQ(failure.wait_for(20ms), std::future_status::timeout);
    process.signal(SIGKILL);
    EXPECT_THAT(failure.get(), HasSubstr("the connection to npuctl serve has ended"));
    EXPECT_THAT(failure_of([&] { tenant.pools_exactly(2); }), HasSubstr("the connection to npuctl serve has ended"));
}

TEST(Server, ThatFreezesGivesItsClientsAnError) {
    Service service;
    const Child process([&] { return serve(service); });
    const Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET, 0));
    Connection(socket.number(), kPatience).connect(service.socket);
    process.freeze();
    abi::BoCreate buffer{.size = 1};
    std::string reason;
    EXPECT_EQ(Connection(socket.number(), 10ms).ioctl(abi::kBoCreate, &buffer, &reason), ENODEV);
    EXPECT_THAT(reason, HasSubstr("has not answered"));
    EXPECT_EQ(Connection(socket.number(), kPatience).ioctl(abi::kBoCreate, &buffer, &reason), ENODEV);
    EXPECT_THAT(reason, HasSubstr("has ended"));
}

/// In memory that the processes share.
struct Scores {
    static constexpr int kHonest = 5;

    std::array<std::atomic<int>, kHonest> exact{};
    std::atomic<int> refused = 0;
    std::atomic<int> timeouts = 0;
    std::atomic<bool> victim_may_start = false;
    std::atomic<bool> is_over = false;

    /// True once every client has got that much further.
    bool advance(int jobs) {
        const auto grows = [](const std::atomic<int>& count, int by) {
            return eventually([&, goal = count + by] { return count >= goal; });
        };
        return std::ranges::all_of(exact, [&](const auto& count) { return grows(count, jobs); }) &&
               grows(refused, jobs) && grows(timeouts, 2);
    }
};

int work_honestly(const Service& service, Scores& scores, int index) {
    Tenant tenant(service.port());
    for (; !scores.is_over; ++scores.exact[index]) {
        if (!tenant.pools_exactly(scores.exact[index] * Scores::kHonest + index)) {
            return 1;
        }
    }
    return 0;
}

int send_bad_streams(const Service& service, Scores& scores) {
    const std::unique_ptr<Port> port = service.port();
    const Data good = pooling();
    for (; !scores.is_over; ++scores.refused) {
        Data bad = good;
        if (scores.refused % 2 == 0) {
            bad.resize(1 + scores.refused % (good.size() - 1));
        } else {
            fill(Bytes(bad).first(good.size() - kWordBytes), scores.refused);
        }
        abi::CmdstreamBoCreate stream{.size = static_cast<uint32_t>(bad.size()), .data = abi::to_field(bad.data())};
        if (port->ioctl(abi::kCmdstreamBoCreate, &stream, nullptr) != EINVAL) {
            return 1;
        }
        std::this_thread::sleep_for(1ms);
    }
    return 0;
}

int hang_the_npu(const Service& service, Scores& scores) {
    Tenant tenant(service.port());
    for (; !scores.is_over; ++scores.timeouts) {
        if (tenant.hang(Mark::TimeOut).find("the job timed out") == std::string::npos) {
            return 1;
        }
    }
    return 0;
}

TEST(Server, KeepsResultsExactForEightClientsOfWhichOneSendsBadStreamsOneHangsTheNpuAndOneIsKilled) {
    constexpr int kJobs = 20;
    Service service;
    const Mapping shared(sizeof(Scores), MAP_SHARED | MAP_ANONYMOUS);
    Scores& scores = *new (shared.bytes().data()) Scores;
    std::list<Child> survivors;
    for (int index = 0; index < Scores::kHonest; ++index) {
        survivors.emplace_back([&] { return work_honestly(service, scores, index); });
    }
    survivors.emplace_back([&] { return send_bad_streams(service, scores); });
    survivors.emplace_back([&] { return hang_the_npu(service, scores); });
    Child victim([&] {
        Tenant tenant(service.port());
        eventually([&] { return scores.victim_may_start.load(); });
        report(tenant.hang(Mark::Linger));
        return 1;
    });
    const int64_t descriptors = count_of("/proc/self/fd") + 1;  // with the one that stops the server
    service.start();
    ASSERT_TRUE(scores.advance(kJobs));

    // The NPU is in the victim's job both before and after its death.
    scores.victim_may_start = true;
    ASSERT_TRUE(service.board->sees_lingering());
    victim.signal(SIGKILL);
    ASSERT_EQ(victim.wait(), -SIGKILL);
    ASSERT_TRUE(service.board->sees_lingering());
    service.board->release();

    ASSERT_TRUE(scores.advance(kJobs));
    scores.is_over = true;
    for (Child& survivor : survivors) {
        EXPECT_EQ(survivor.wait(), 0);
    }
    EXPECT_EQ(survivors.size(), 7);
    EXPECT_THAT(scores.exact, Each(testing::Ge(2 * kJobs)));
    EXPECT_GE(scores.refused, 2 * kJobs);
    EXPECT_GE(scores.timeouts, 4);
    EXPECT_TRUE(eventually([&] { return count_of("/proc/self/fd") == descriptors; }));
}

}  // namespace
}  // namespace npu::ethosu::sharing

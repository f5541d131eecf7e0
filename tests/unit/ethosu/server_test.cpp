// What the server answers, and what it keeps from its clients, which are threads of this process.
#include <fcntl.h>
#include <poll.h>

#include <set>

#include "support/property.h"
#include "targets/ethosu/client/connection.h"
#include "targets/ethosu/client/sockets.h"
#include "targets/ethosu/server/session.h"
#include "unit/ethosu/sharing_rig.h"

namespace npu::ethosu::sharing {
namespace {

using npu::test::below;
using npu::test::for_all;
using npu::test::one_of;
using testing::HasSubstr;

class Served : public testing::Test, protected Service {
protected:
    Served() { start(); }

    /// For a client that speaks the protocol by itself.
    [[nodiscard]] Descriptor connect() const {
        Descriptor connection(::socket(AF_UNIX, SOCK_SEQPACKET, 0));
        Connection(connection.number(), kPatience).connect(socket);
        return connection;
    }

    /// Returns the channel, or nothing if the connection is full.
    static Descriptor send_packet(const Descriptor& connection, ConstBytes packet) {
        std::array<int, 2> ends{};
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
        Descriptor channel(ends[0]);
        const Descriptor far_end(ends[1]);
        return send_some(connection.number(), packet, far_end.number()) > 0 ? std::move(channel) : Descriptor();
    }

    template <class T>
    static Descriptor send_call(const Descriptor& connection, protocol::Call call, const T& argument) {
        protocol::Request request;
        request.call = call;
        request.argument.set(argument);
        return send_packet(connection, bytes_of(request));
    }

    static constexpr int kClosedUnanswered = -1;
    static constexpr int kSilent = -2;

    /// The errno of the reply, or one of those two.
    static int answer_on(const Descriptor& channel) {
        if (!is_ready(channel, POLLIN)) {
            return kSilent;
        }
        protocol::Reply reply;
        return receive_some(channel.number(), writable_bytes_of(reply)) > 0 ? reply.error : kClosedUnanswered;
    }

    static bool is_ready(const Descriptor& descriptor, short events, std::chrono::milliseconds time = kPatience) {
        pollfd watched{descriptor.number(), events, 0};
        return poll(&watched, 1, static_cast<int>(time.count())) == 1;
    }

    /// Submits a job that lingers, and returns the handle of its output.
    static uint32_t start_lingering(const Connection& connection) {
        const Data commands = endless();
        abi::CmdstreamBoCreate stream{.size = static_cast<uint32_t>(commands.size()),
                                      .data = abi::to_field(commands.data())};
        abi::BoCreate input{.size = kDepth};
        abi::BoCreate output{.size = kDepth};
        EXPECT_EQ(connection.ioctl(abi::kCmdstreamBoCreate, &stream, nullptr), 0);
        EXPECT_EQ(connection.ioctl(abi::kBoCreate, &input, nullptr), 0);
        EXPECT_EQ(connection.ioctl(abi::kBoCreate, &output, nullptr), 0);
        Descriptor memory;
        EXPECT_EQ(connection.share(offset_of(connection, input.handle), kDepth, &memory), 0);
        const Mark mark = Mark::Linger;
        EXPECT_EQ(pwrite(memory.number(), &mark, 1, 0), 1);
        const abi::Job job{stream.handle, kDepth, {input.handle, output.handle}};
        abi::Submit submit{.jobs = abi::to_field(&job), .job_count = 1};
        EXPECT_EQ(connection.ioctl(abi::kSubmit, &submit, nullptr), 0);
        return output.handle;
    }

    static uint64_t offset_of(auto& port, uint32_t handle) {
        abi::BoMmapOffset place{.handle = handle};
        EXPECT_EQ(port.ioctl(abi::kBoMmapOffset, &place, nullptr), 0);
        return place.offset;
    }
};

TEST_F(Served, ThreadsOfOneClientGetTheirOwnResults) {
    constexpr int kThreads = 12;
    constexpr int kJobs = 10;
    Tenant tenant(port());
    std::atomic<int> exact = 0;
    std::vector<std::jthread> threads(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
        threads[thread] = std::jthread([&, thread] {
            const SharedBuffer input(tenant.client, uint64_t{2} * kRowBytes);
            const SharedBuffer output(tenant.client, kRowBytes);
            for (int job = 0; job < kJobs; ++job) {
                fill(input.bytes(), thread * kJobs + job);
                tenant.client.run(tenant.stream, {&input, &output});
                exact += std::ranges::equal(output.bytes(), pooled(input.bytes())) ? 1 : 0;
            }
        });
    }
    threads.clear();
    EXPECT_EQ(exact, kThreads * kJobs);
}

TEST_F(Served, AThreadThatWaitsHoldsUpNoOtherAndLearnsWhyItsJobFailed) {
    Tenant tenant(port());
    auto failure = std::async(std::launch::async, [&] { return tenant.hang(Mark::Linger); });
    EXPECT_TRUE(board->sees_lingering());
    EXPECT_EQ(SharedBuffer(tenant.client, 100).bytes().size(), 100);
    EXPECT_EQ(failure.wait_for(0s), std::future_status::timeout);
    board->release();
    EXPECT_THAT(failure.get(), HasSubstr("the job did not finish: the job timed out"));
}

TEST_F(Served, WaitsPastTheLimitAreAnsweredAtOnceAndTheOthersEndWithTheirConnection) {
    const int64_t threads = count_of("/proc/self/task");
    const auto answers_after_leaving = [&] {
        Descriptor connection = connect();
        const abi::BoWait wait{.handle = start_lingering({connection.number(), kPatience}), .timeout_ns = INT64_MAX};
        EXPECT_TRUE(board->sees_lingering());
        std::vector<Descriptor> channels(size_t{3} * server::kMostWaits);
        std::ranges::generate(channels, [&] { return send_call(connection, protocol::Call::Wait, wait); });
        EXPECT_EQ(answer_on(send_call(connection, protocol::Call::Version, 0)), 0);  // so it has seen them all
        connection = {};
        std::vector<int> answers(channels.size());
        std::ranges::transform(channels, answers.begin(), answer_on);
        return answers;
    };
    std::vector<int> expected(size_t{3} * server::kMostWaits, ETIME);
    std::fill_n(expected.begin(), server::kMostWaits, ENODEV);

    // On a machine that stalls for `kLongestWait`, the waits run out first. That only costs another try.
    std::vector<int> answers;
    eventually([&] { return (answers = answers_after_leaving()) == expected; });
    EXPECT_EQ(answers, expected);
    EXPECT_TRUE(eventually([&] { return count_of("/proc/self/task") <= threads; }));
    EXPECT_TRUE(board->sees_lingering());
}

TEST_F(Served, NoHandleOrOffsetReachesAnotherClientsBuffer) {
    Tenant owner(port());
    const SharedBuffer secret(owner.client, kRowBytes);  // its handle is one that the other client lacks
    fill(secret.bytes(), 1);
    const Data before(secret.bytes().begin(), secret.bytes().end());

    const std::unique_ptr<Port> other = port();
    const Data commands = copying(kInput, kOutput, kRowBytes);
    abi::CmdstreamBoCreate stream{.size = static_cast<uint32_t>(commands.size()),
                                  .data = abi::to_field(commands.data())};
    abi::BoCreate own{.size = kRowBytes};
    ASSERT_EQ(other->ioctl(abi::kCmdstreamBoCreate, &stream, nullptr), 0);
    ASSERT_EQ(other->ioctl(abi::kBoCreate, &own, nullptr), 0);
    for (const abi::Job& job : {abi::Job{stream.handle, 0, {secret.handle(), own.handle}},
                                abi::Job{stream.handle, 0, {own.handle, secret.handle()}}}) {
        abi::Submit submit{.jobs = abi::to_field(&job), .job_count = 1};
        EXPECT_EQ(other->ioctl(abi::kSubmit, &submit, nullptr), ENOENT);
    }
    abi::BoMmapOffset place{.handle = secret.handle()};
    abi::GemClose closing{.handle = secret.handle()};
    std::byte* address = nullptr;
    EXPECT_EQ(other->ioctl(abi::kBoMmapOffset, &place, nullptr), ENOENT);
    EXPECT_EQ(other->ioctl(abi::kGemClose, &closing, nullptr), EINVAL);
    EXPECT_EQ(other->map(offset_of(owner.port, secret.handle()), kRowBytes, &address), EACCES);
    EXPECT_EQ(other->map(offset_of(*other, own.handle), 2 * page_bytes(), &address), EINVAL);
    EXPECT_TRUE(std::ranges::equal(secret.bytes(), before));
}

TEST_F(Served, AClientSeesNothingThatAnotherLeftInSram) {
    Tenant first(port());
    Tenant second(port());
    const uint32_t size = first.client.sram_bytes();
    const SharedBuffer secret(first.client, size);
    const SharedBuffer seen(second.client, size);
    fill(secret.bytes(), 1);
    fill(seen.bytes(), 2);
    // First after a job that is cut short, during which the secret can be seen to be there.
    Writer writer;
    append(writer, {kInput, kSramRegion, size});
    const Stream leaving(first.client, pool(writer, kOutput, UINT16_MAX, UINT16_MAX, 0, 0).stop().bytes());
    const Stream looking(second.client, copying(kSramRegion, kOutput, size));
    secret.bytes()[0] = static_cast<std::byte>(Mark::Linger);
    const std::jthread leaver([&] { failure_of([&] { first.client.run(leaving, {&secret, &first.output}); }); });
    EXPECT_TRUE(board->sees_lingering());
    EXPECT_TRUE(eventually([&] { return std::ranges::equal(board->sram().bytes, secret.bytes()); }));
    board->release();
    second.client.run(looking, {nullptr, &seen});
    EXPECT_EQ(std::ranges::count(seen.bytes(), std::byte{0}), size);

    // And after a job that ends well.
    secret.bytes()[0] = std::byte{1};
    first.client.run(Stream(first.client, copying(kInput, kSramRegion, size)), {&secret});
    second.client.run(looking, {nullptr, &seen});
    EXPECT_EQ(std::ranges::count(seen.bytes(), std::byte{0}), size);
}

TEST_F(Served, ABufferTravelsSealedSoThatAClientCannotShrinkItUnderTheDriver) {
    const Descriptor socket = connect();
    const Connection connection(socket.number(), kPatience);
    abi::BoCreate buffer{.size = 1};
    Descriptor memory;
    ASSERT_EQ(connection.ioctl(abi::kBoCreate, &buffer, nullptr), 0);
    ASSERT_EQ(connection.share(offset_of(connection, buffer.handle), 1, &memory), 0);
    EXPECT_EQ(ftruncate(memory.number(), 0), -1);
    EXPECT_EQ(ftruncate(memory.number(), 1 << 30), -1);
    EXPECT_EQ(fcntl(memory.number(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE), -1);
}

TEST_F(Served, ClientsThatNeverReadOrSendHalfAMessageHoldUpOnlyThemselves) {
    const Descriptor half = connect();
    const Descriptor unfinished =
        send_call(half, protocol::Call::CreateStream, abi::CmdstreamBoCreate{.size = 64, .data = 1});
    ASSERT_EQ(send_some(unfinished.number(), Data(32)), 32);

    const Descriptor deaf = connect();
    const Connection connection(deaf.number(), kPatience);
    abi::BoCreate buffer{.size = 1};
    ASSERT_EQ(connection.ioctl(abi::kBoCreate, &buffer, nullptr), 0);
    const protocol::Range range{offset_of(connection, buffer.handle), 1};
    Descriptor first = send_call(deaf, protocol::Call::Share, range);
    const Descriptor second = send_call(deaf, protocol::Call::Share, range);
    ASSERT_TRUE(is_ready(first, POLLIN));

    EXPECT_TRUE(Tenant(port()).pools_exactly(1));
    EXPECT_FALSE(is_ready(second, POLLIN, 0ms)) << "only one descriptor may be on its way to a client";
    first = {};
    EXPECT_TRUE(is_ready(second, POLLIN));
    server.reset();  // which they don't hold up either
    EXPECT_TRUE(is_ready(half, 0));
}

TEST_F(Served, AClientThatSendsABadPacketIsDroppedUnansweredAndItsDescriptorsAreClosed) {
    const int64_t descriptors = count_of("/proc/self/fd");
    const protocol::Request good;
    const protocol::Request newer{.version = protocol::kVersion + 1, .argument = {}};
    const protocol::Request unknown{.call = static_cast<protocol::Call>(UINT8_MAX), .argument = {}};
    const std::array<protocol::Request, 2> too_long{};
    for (const ConstBytes packet : {bytes_of(good).first(sizeof good - 1), bytes_of(too_long).first(sizeof good + 1),
                                    bytes_of(too_long), bytes_of(newer), bytes_of(unknown)}) {
        const Descriptor connection = connect();
        ASSERT_EQ(answer_on(send_packet(connection, bytes_of(good))), 0);
        EXPECT_EQ(answer_on(send_packet(connection, packet)), kClosedUnanswered);
        EXPECT_TRUE(is_ready(connection, 0));
    }
    EXPECT_TRUE(eventually([&] { return count_of("/proc/self/fd") == descriptors; }));
    EXPECT_TRUE(Tenant(port()).pools_exactly(1));
}

TEST_F(Served, AClientThatSendsAGoodRequestWithoutAChannelIsDroppedAndItsDescriptorsAreClosed) {
    const Descriptor file(open(folder.path.c_str(), O_RDONLY));
    const Descriptor datagrams(::socket(AF_UNIX, SOCK_DGRAM, 0));
    const int64_t descriptors = count_of("/proc/self/fd");
    for (const int attached : {-1, file.number(), datagrams.number()}) {
        const Descriptor connection = connect();
        ASSERT_GT(send_some(connection.number(), bytes_of(protocol::Request()), attached), 0);
        EXPECT_TRUE(is_ready(connection, 0));
    }
    EXPECT_TRUE(eventually([&] { return count_of("/proc/self/fd") == descriptors; }));
}

TEST_F(Served, ALongStreamArrivesWholeAndOnePastTheLimitIsRefused) {
    Writer writer;
    while (writer.bytes().size() < (1 << 20)) {
        writer.set(Code::IfmPadTop, 0).set(Code::IfmPadLeft, 0);
    }
    Tenant tenant(port());
    fill(tenant.input.bytes(), 1);
    tenant.client.run(Stream(tenant.client, append(writer, {kInput, kOutput, kRowBytes}).stop().bytes()),
                      {&tenant.input, &tenant.output});
    EXPECT_TRUE(std::ranges::equal(tenant.output.bytes(), tenant.input.bytes().first(kRowBytes)));

    abi::CmdstreamBoCreate stream{.size = kLongestStream + 4, .data = abi::to_field(writer.bytes().data())};
    std::string reason;
    EXPECT_EQ(tenant.port.ioctl(abi::kCmdstreamBoCreate, &stream, &reason), EINVAL);
    EXPECT_THAT(reason, HasSubstr("past the limit of 16777216"));
}

TEST(Server, TurnsAwayClientsPastItsLimitsUntilOneLeaves) {
    for (const auto& [limits, text] :
         {std::pair(server::Limits{2, 8}, "2 clients;"), {{8, 2}, "2 clients of this user"}}) {
        Service service;
        service.start(limits);
        const auto staying = service.port();
        auto leaving = service.port();
        EXPECT_THAT(failure_of([&] { std::ignore = service.port(); }), HasSubstr(text));
        leaving.reset();
        EXPECT_TRUE(eventually([&] { return failure_of([&] { std::ignore = service.port(); }) == "no failure"; }));
    }
}

TEST(Server, AnswersOrRefusesAnyPacketAndFollowsNoPointerInIt) {
    DriverOptions options;
    options.most_bytes = 1 << 20;
    const std::unique_ptr<DriverFile> file = Driver(std::make_unique<SpiedBoard>(), options).open();
    int refused = 0;
    std::set<protocol::Call> succeeded;
    for_all(4000, [&] {
        std::array<uint32_t, 9> words{};
        std::ranges::generate(words, [] { return one_of({0U, 0U, 0U, 1U, 16U, below(40), below(UINT32_MAX)}); });
        words[0] = below(16) == 0 ? words[0] : protocol::kVersion;
        words[1] = below(16) == 0 ? words[1] : below(10);
        const size_t size = below(8) == 0 ? below(sizeof words + 1) : sizeof(protocol::Request);
        const auto request = server::parse_request(bytes_of(words).first(size));
        RC_ASSERT(request.has_value() ==
                  (size == sizeof(protocol::Request) && words[0] == protocol::kVersion && words[1] < 9));
        if (!request) {
            ++refused;
            return;
        }
        Data body(std::min<uint64_t>(body_bytes(*request), one_of({0, 3, 4096, 4096})));
        fill(body, words[8]);
        Descriptor attached;
        const protocol::Reply reply = server::answer(*file, *request, body, &attached);
        RC_ASSERT(reply.error == 0 || !protocol::text_of(reply.reason).empty());
        RC_ASSERT(!attached.is_open() || reply.error == 0);
        if (request->call == protocol::Call::CreateStream) {
            RC_ASSERT(reply.argument.as<abi::CmdstreamBoCreate>().data ==
                      request->argument.as<abi::CmdstreamBoCreate>().data);
        }
        if (reply.error == 0) {
            succeeded.insert(request->call);
        }
    });
    EXPECT_GT(refused, 400);
    EXPECT_GE(succeeded.size(), 6);
}

}  // namespace
}  // namespace npu::ethosu::sharing

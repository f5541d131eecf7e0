// The client, its ports, the server and the preload library.
#include <fcntl.h>
#include <poll.h>

#include <fstream>
#include <map>
#include <set>

#include "sharing_rig.h"
#include "support/property.h"
#include "targets/ethosu/client/connection.h"
#include "targets/ethosu/client/sockets.h"
#include "targets/ethosu/server/session.h"

namespace {

bool is_next_call_interrupted = false;

}  // namespace

/// The linker sends this program's ioctls here. A file plays a node whose driver's name is the file's text, and every
/// other call to it is interrupted.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int __real_ioctl(int descriptor, unsigned long request, void* argument);
extern "C" int __wrap_ioctl(int descriptor, unsigned long request, void* argument) {
    if (request != npu::ethosu::abi::kVersion) {
        return __real_ioctl(descriptor, request, argument);
    }
    if (std::exchange(is_next_call_interrupted, !is_next_call_interrupted)) {
        errno = EINTR;
        return -1;
    }
    auto& version = *static_cast<npu::ethosu::abi::Version*>(argument);
    const size_t room = std::exchange(version.name_length, lseek(descriptor, 0, SEEK_END));
    return pread(descriptor, version.name, room, 0) < 0 ? -1 : 0;
}
// NOLINTEND(readability-identifier-naming)

namespace npu::ethosu::sharing {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

constexpr uid_t kNobody = 65534;

void write_file(const std::string& path, ConstBytes bytes) {
    std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

std::string read_file(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

int64_t count_of(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
}

// The kernel's port.

TEST(KernelPort, IsTheNthNodeWhoseDriverIsEthosu) {
    const Folder folder;
    const std::map<std::string, std::string> nodes{
        {"accel0", "rocket"}, {"accel1", "ethosu"}, {"accel2", "ethosu2"}, {"accel3", "ethos"}, {"accel10", "ethosu"}};
    for (const auto& [name, driver] : nodes) {
        std::ofstream(folder.file(name)) << driver;
    }
    EXPECT_EQ(count_kernel_devices(folder.path()), 2);

    std::byte* address = nullptr;
    ASSERT_EQ(open_kernel_port(1, folder.path())->map(0, 1, &address), 0);
    *address = std::byte{'E'};
    munmap(address, 1);
    EXPECT_EQ(read_file(folder.file("accel10")), "Ethosu");
    EXPECT_THAT(failure_of([&] { open_kernel_port(1, folder.path()); }), HasSubstr("is ETHOSU0"));
}

TEST(KernelPort, SaysWhatToDoWithoutADeviceOrWithoutPermission) {
    const Folder folder;
    EXPECT_THAT(failure_of([&] { open_kernel_port(0, folder.file("missing")); }), HasSubstr("load Linux's ethosu"));

    std::ofstream(folder.file("accel0")) << "ethosu";
    chmod(folder.file("accel0").c_str(), 0);
    Child user([&] {
        const bool is_unprivileged = getuid() != 0 || setuid(kNobody) == 0;
        const std::string failure = failure_of([&] { open_kernel_port(0, folder.path()); });
        return is_unprivileged && failure.find("Permission denied; join the group") != std::string::npos ? 0 : 1;
    });
    EXPECT_EQ(user.wait(), 0);
}

// The client.

/// Like Linux's driver, it gives no reasons. It also counts more of a region than a stream touches.
class TerseDriver final : public Port {
public:
    explicit TerseDriver(uint64_t least_bytes = 0) : least_bytes_(least_bytes) {}

    int ioctl(unsigned long request, void* argument, std::string* /*reason*/) override {
        if (request == abi::kSubmit) {
            const auto& job = *abi::to_pointer<abi::Job>(static_cast<abi::Submit*>(argument)->jobs);
            if (sizes_[job.region_bo_handles[kOutput]] < least_bytes_) {
                ++overflows;
                return EOVERFLOW;
            }
        }
        const int error = file_->ioctl(request, argument, nullptr);
        if (request == abi::kBoCreate) {
            sizes_[static_cast<abi::BoCreate*>(argument)->handle] = static_cast<abi::BoCreate*>(argument)->size;
        }
        wait_result = request == abi::kBoWait ? error : wait_result;
        return error;
    }
    int map(uint64_t offset, uint64_t size, std::byte** address) override { return file_->map(offset, size, address); }

    int wait_result = -1;
    int overflows = 0;

private:
    std::unique_ptr<Port> file_ = Driver(std::make_unique<SpiedBoard>()).open();
    uint64_t least_bytes_;
    std::map<uint32_t, uint64_t> sizes_;
};

TEST(Client, ReportsFailureWhereTheDriverReportsSuccessAfterATimeout) {
    Tenant tenant(std::make_unique<TerseDriver>());
    ASSERT_TRUE(tenant.pools_exactly(1));  // which leaves an old proof in the buffer
    EXPECT_THAT(tenant.hang(Mark::TimeOut), HasSubstr("ETHOSU0@test: the job did not finish, though the driver"));
    EXPECT_EQ(dynamic_cast<TerseDriver&>(tenant.port).wait_result, 0);
    EXPECT_TRUE(tenant.pools_exactly(2));
}

TEST(Client, WaitsForABoundedTime) {
    Tenant tenant(std::make_unique<TerseDriver>(), 20ms);
    EXPECT_THAT(tenant.hang(Mark::Linger), HasSubstr("the job did not finish in 20 ms"));
}

TEST(Client, UsesLargerBuffersWhereTheDriverCountsMoreThanTheStreamTouches) {
    const auto size = static_cast<uint32_t>(page_bytes());
    auto owned = std::make_unique<TerseDriver>(size + 1);
    const TerseDriver& driver = *owned;
    Client client(std::move(owned), "ETHOSU0");
    const SharedBuffer from(client, size);
    const SharedBuffer to(client, size);
    fill(from.bytes(), 1);
    client.run(Stream(client, copying(kInput, kOutput, size)), {&from, &to});
    EXPECT_EQ(driver.overflows, 1);
    EXPECT_TRUE(std::ranges::equal(to.bytes(), from.bytes()));
}

TEST(Client, ChecksRegionsBeforeItSubmitsAndIgnoresThoseThatAreUnused) {
    Tenant tenant(std::make_unique<TerseDriver>());
    Tenant other(std::make_unique<TerseDriver>());
    const auto failure_with = [&](const Stream& stream, const Regions& regions) {
        return failure_of([&] { tenant.client.run(stream, regions); });
    };
    const SharedBuffer small(tenant.client, kRowBytes - 1);
    EXPECT_THAT(failure_with(tenant.stream, {&tenant.input, &small}),
                HasSubstr("256 bytes in region 1, which was given 255"));
    EXPECT_THAT(failure_with(tenant.stream, {&tenant.input}), HasSubstr("region 1, which was given no buffer"));
    EXPECT_THAT(failure_with(tenant.stream, {&tenant.input, &other.output}), HasSubstr("another client"));
    EXPECT_THAT(failure_with(other.stream, {&tenant.input, &tenant.output}), HasSubstr("another client"));
    const SharedBuffer large(tenant.client, 1 << 20);
    EXPECT_THAT(failure_with(Stream(tenant.client, copying(kInput, kSramRegion, 1 << 20)), {&large}),
                HasSubstr("1048576 bytes of SRAM, and the NPU has 98304"));
    EXPECT_EQ(
        failure_with(tenant.stream, {&tenant.input, &tenant.output, &large, &small, &small, &small, &small, &small}),
        "no failure");

    Writer greedy;
    for (uint32_t region = 1; region < kRegions; ++region) {
        copy(greedy, kInput, region, kDepth);
    }
    EXPECT_THAT(failure_of([&] { Stream(tenant.client, greedy.stop().bytes()); }), HasSubstr("uses all 8 regions"));
}

TEST(Client, IsOpenedByNameOrByTheSettings) {
    const Folder folder;
    Settings settings;
    settings.devices = "HOST0, ethosu0@sim";
    settings.ethosu_socket = folder.file("socket");
    EXPECT_EQ(open_client("", settings)->name(), "ETHOSU0@sim");
    EXPECT_THAT(
        failure_of([&] { open_client("ETHOSU0@server", settings); }),
        AllOf(HasSubstr("ETHOSU0@server: "), HasSubstr(settings.ethosu_socket), HasSubstr("start npuctl serve")));
    for (const char* name : {"HOST0", "ETHOSU", "ETHOSU1@server", "ETHOSU0:1@sim", "ETHOSU0@ttsim"}) {
        EXPECT_THAT(failure_of([&] { open_client(name, settings); }), HasSubstr("is no Ethos-U"));
    }
}

// The server.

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
    template <class T>
    static Descriptor send_call(const Descriptor& connection, protocol::Call call, const T& argument) {
        std::array<int, 2> ends{};
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
        Descriptor channel(ends[0]);
        const Descriptor far_end(ends[1]);
        protocol::Request request;
        request.call = call;
        request.argument.set(argument);
        return send_some(connection.number(), bytes_of(request), far_end.number()) > 0 ? std::move(channel)
                                                                                       : Descriptor();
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

TEST_F(Served, WaitsInFlightAreBoundedAndEndWithTheirConnection) {
    const int64_t threads = count_of("/proc/self/task");
    std::vector<Descriptor> channels;
    {
        const Descriptor connection = connect();
        const abi::BoWait wait{.handle = start_lingering({connection.number(), kPatience}), .timeout_ns = INT64_MAX};
        for (uint32_t call = 0; call < 3 * server::kMostWaits; ++call) {
            channels.push_back(send_call(connection, protocol::Call::Wait, wait));
        }
        ASSERT_TRUE(is_ready(send_call(connection, protocol::Call::Version, 0), POLLIN));
        const auto is_unanswered = [](const Descriptor& channel) { return !is_ready(channel, POLLIN, 0ms); };
        EXPECT_LE(std::ranges::count_if(channels, is_unanswered), server::kMostWaits);
    }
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
    copy(writer, kInput, kSramRegion, size);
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

TEST_F(Served, AClientThatBreaksTheProtocolIsDroppedAndItsDescriptorsAreClosed) {
    const int64_t descriptors = count_of("/proc/self/fd");
    const protocol::Request request;
    const protocol::Request newer{.version = protocol::kVersion + 1, .argument = {}};
    const Data too_long(4096);
    for (const ConstBytes packet :
         {bytes_of(request), bytes_of(request).first(5), bytes_of(newer), ConstBytes(too_long)}) {
        const Descriptor connection = connect();
        const Descriptor no_channel(open(folder.path().c_str(), O_RDONLY));
        ASSERT_GT(send_some(connection.number(), packet, no_channel.number()), 0);
        EXPECT_TRUE(is_ready(connection, 0));
    }
    EXPECT_TRUE(eventually([&] { return count_of("/proc/self/fd") == descriptors; }));
    EXPECT_TRUE(Tenant(port()).pools_exactly(1));
}

TEST_F(Served, ALongStreamArrivesWholeAndOnePastTheLimitIsRefused) {
    Writer writer;
    while (writer.bytes().size() < (1 << 20)) {
        writer.set(Code::IfmPadTop, 0).set(Code::IfmPadLeft, 0);
    }
    Tenant tenant(port());
    fill(tenant.input.bytes(), 1);
    tenant.client.run(Stream(tenant.client, copy(writer, kInput, kOutput, kRowBytes).stop().bytes()),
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
    test::for_all(4000, [&] {
        std::array<uint32_t, 9> words{};
        std::ranges::generate(
            words, [] { return test::one_of({0U, 0U, 0U, 1U, 16U, test::below(40), test::below(UINT32_MAX)}); });
        words[0] = test::below(16) == 0 ? words[0] : protocol::kVersion;
        words[1] = test::below(16) == 0 ? words[1] : test::below(10);
        const size_t size = test::below(8) == 0 ? test::below(sizeof words + 1) : sizeof(protocol::Request);
        const auto request = server::parse_request(bytes_of(words).first(size));
        RC_ASSERT(request.has_value() ==
                  (size == sizeof(protocol::Request) && words[0] == protocol::kVersion && words[1] < 9));
        if (!request) {
            ++refused;
            return;
        }
        Data body(std::min<uint64_t>(body_bytes(*request), test::one_of({0, 3, 4096, 4096})));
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

// Processes.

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

// The preload library.

class Preloaded : public testing::Test, protected Service {
protected:
    /// Runs a part of accel_user.cpp, with the test's folder as its own, and returns its status.
    int run(const char* part) {
        const std::string preload = fmt::format("LD_PRELOAD={}", PRELOAD_LIBRARY);
        const std::string setting = "GGML_NPU_ETHOSU_SOCKET=" + socket;
        // AddressSanitizer would refuse to come second.
        const std::array<const char*, 4> environment{preload.c_str(), setting.c_str(),
                                                     "ASAN_OPTIONS=verify_asan_link_order=0", nullptr};
        Child program([&] {
            return chdir(folder.path().c_str()) + execle(ACCEL_USER, ACCEL_USER, part, nullptr, environment.data());
        });
        start();
        return program.wait();
    }
};

TEST_F(Preloaded, TeflonsSequenceOfCallsRunsAJob) {
    Data input(uint64_t{2} * kRowBytes);
    fill(input, 1);
    write_file(folder.file("stream"), pooling());
    write_file(folder.file("input"), input);
    ASSERT_EQ(run("teflon"), 0);
    const std::string output = read_file(folder.file("output"));
    EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(output)), pooled(input)));
}

TEST_F(Preloaded, EveryWayToOpenAndCopyADescriptorLeadsToTheSameFile) {
    EXPECT_EQ(run("descriptors"), 0);
}
TEST_F(Preloaded, AParentAndItsChildUseOneFileAtTheSameTime) {
    EXPECT_EQ(run("fork"), 0);
}
TEST_F(Preloaded, ADescriptorLastsThroughAnExec) {
    EXPECT_EQ(run("exec"), 0);
}
TEST_F(Preloaded, BadPointersGiveEfault) {
    EXPECT_EQ(run("pointers"), 0);
}
TEST_F(Preloaded, OtherFilesPassThrough) {
    EXPECT_EQ(run("others"), 0);
}

}  // namespace
}  // namespace npu::ethosu::sharing

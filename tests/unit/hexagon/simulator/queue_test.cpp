// dspqueue: packets, their buffers, and the ways in which a queue fails.
#include <future>

#include "unit/hexagon/simulator/rig.h"

namespace npu::test {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kBriefly = 20000;  // microseconds

/// A session whose DSP answers each word with the next.
class Server {
public:
    explicit Server(bool with_callback = true, QueueCallback on_error = nullptr, void* context = nullptr) {
        EXPECT_EQ(SIM(dspqueue_create)(kDomain, 0, 1024, 0, nullptr, on_error, context, &queue), 0);
        EXPECT_EQ(SIM(dspqueue_export)(queue, &id), 0);
        if (with_callback) {
            EXPECT_EQ(dsp(Probe::Serve, {static_cast<uint32_t>(id), 1}), 0);
        }
    }
    ~Server() {
        SIM(npu_hexagon_sim_kill)(0, 0);
        SIM(dspqueue_close)(queue);
    }

    int write(uint32_t word, QueueBuffer* buffer = nullptr) const {
        return SIM(dspqueue_write)(queue, 0, buffer != nullptr ? 1 : 0, buffer, 4, reinterpret_cast<uint8_t*>(&word),
                                   kNoTimeout);
    }

    /// The word, or minus the error.
    [[nodiscard]] int read(uint32_t timeout = kNoTimeout) const {
        int word = 0;
        QueueBuffer buffer{};
        const int error = SIM(dspqueue_read)(queue, nullptr, 1, nullptr, &buffer, 4, nullptr,
                                             reinterpret_cast<uint8_t*>(&word), timeout);
        return error != 0 ? -error : word;
    }

    Dsp dsp;
    void* queue = nullptr;
    uint64_t id = 0;
};

TEST_F(Simulator, PacketsArriveInOrderAtACallback) {
    const Server server;
    for (int word = 0; word < 50; ++word) {
        ASSERT_EQ(server.write(word), 0);
    }
    for (int word = 0; word < 50; ++word) {
        ASSERT_EQ(server.read(), word + 1);
    }
    EXPECT_EQ(server.read(kBriefly), -kExpired);
    EXPECT_EQ(SIM(dspqueue_read_noblock)(server.queue, nullptr, 0, nullptr, nullptr, 0, nullptr, nullptr), kWouldBlock);
    EXPECT_EQ(SIM(dspqueue_close)(server.queue), kBadParameter) << "the DSP still has it";
    EXPECT_EQ(server.dsp(Probe::StopServing), 0);
    EXPECT_EQ(SIM(dspqueue_close)(server.queue), 0);
}

TEST_F(Simulator, ClosingEitherEndOfAQueueWakesItsReader) {
    const Server server(false);
    auto serving =
        std::async(std::launch::async, [&] { server.dsp(Probe::Serve, {static_cast<uint32_t>(server.id)}); });
    EXPECT_EQ(server.write(5), 0);
    EXPECT_EQ(server.read(), 6);
    auto reading = std::async(std::launch::async, [&] { return server.read(); });
    EXPECT_EQ(server.dsp(Probe::StopServing), 0);
    serving.get();
    EXPECT_EQ(reading.wait_for(50ms), std::future_status::timeout);
    EXPECT_EQ(SIM(dspqueue_close)(server.queue), 0);
    EXPECT_THAT(-reading.get(), testing::AnyOf(kInterrupted, kBadParameter));  // the second if it came too late
}

TEST_F(Simulator, APacketsBufferFlagsMaintainTheCaches) {
    configure("caches");
    const Server server;
    const Buffer buffer;
    QueueBuffer part{buffer.fd, 4, 256, InvalidateRecipient, 0};
    EXPECT_EQ(server.write(0, &part), kNoSuchMap);
    ASSERT_EQ(buffer.map(), 0);
    const auto increment = [&](uint32_t value) {
        buffer.words[64] = value;
        EXPECT_EQ(server.write(0, &part), 0);
        EXPECT_EQ(server.read(), 1);
        return buffer.words[64];
    };
    EXPECT_EQ(increment(10), 11);
    part.flags = 0;
    EXPECT_EQ(increment(20), 12);
    part.offset = 4094;
    EXPECT_EQ(server.write(0, &part), kBadParameter);
}

TEST_F(Simulator, APacketMustFitItsQueueAndItsReader) {
    const Server server;
    const uint8_t message[1024] = {};
    EXPECT_EQ(SIM(dspqueue_write)(server.queue, 0, 0, nullptr, sizeof message, message, 0), kBadParameter);
    EXPECT_EQ(server.write(1), 0);
    EXPECT_EQ(SIM(dspqueue_read)(server.queue, nullptr, 0, nullptr, nullptr, 0, nullptr, nullptr, kNoTimeout),
              kBadParameter);
    EXPECT_EQ(server.read(), 2);
}

TEST_F(Simulator, AQueueMayBeMissingOrSilentWhileCallsWork) {
    configure("no-dspqueue");
    {
        const Dsp dsp;
        void* queue = nullptr;
        EXPECT_EQ(SIM(dspqueue_create)(kDomain, 0, 0, 0, nullptr, nullptr, nullptr, &queue), kUnsupported);
    }
    configure("silent-dspqueue");
    const Server server;
    EXPECT_EQ(server.write(1), 0);
    EXPECT_EQ(server.read(kBriefly), -kExpired);
    EXPECT_EQ(server.dsp(Probe::Count), 41);
}

TEST_F(Simulator, AQueueLosesThePacketsThatItIsToldTo) {
    configure("lose-request=2,lose-reply=2");
    const Server server;
    for (const int word : {10, 20, 30, 40}) {
        EXPECT_EQ(server.write(word), 0);
    }
    EXPECT_EQ(server.read(), 11);
    EXPECT_EQ(server.read(), 41);
}

TEST_F(Simulator, AKillInTheNthPacketEndsReadsAndCallsTheErrorCallback) {
    configure("kill=2");
    std::promise<int> reported;
    const Server server(
        true, [](void*, int error, void* context) { static_cast<std::promise<int>*>(context)->set_value(error); },
        &reported);
    EXPECT_EQ(server.write(1), 0);
    EXPECT_EQ(server.read(), 2);
    EXPECT_EQ(server.write(2), 0);
    EXPECT_EQ(server.read(), -kInterrupted);
    EXPECT_EQ(server.write(3), kNoSuch);
    EXPECT_EQ(reported.get_future().get(), kNoSuch);
    EXPECT_EQ(SIM(dspqueue_close)(server.queue), 0);
}

TEST_F(Simulator, AStopInTheNthPacketHangsUntilTheProcessIsKilled) {
    configure("stop=1");
    const Server server;
    EXPECT_EQ(server.write(1), 0);
    EXPECT_EQ(server.read(kBriefly), -kExpired);
    auto reading = std::async(std::launch::async, [&] { return server.read(); });
    EXPECT_EQ(control(KillProcess, DomainOnly{kDomain}), 0);
    EXPECT_EQ(reading.get(), -kInterrupted);
}

}  // namespace
}  // namespace npu::test

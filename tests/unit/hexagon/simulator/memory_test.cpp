// Buffers, their mappings, VTCM, and the model of caches.
#include "unit/hexagon/simulator/rig.h"

namespace npu::test {
namespace {

enum CacheOperation : uint32_t { Flush, Invalidate, FlushInvalidate, FlushAll, FlushInvalidateAll };

TEST_F(Simulator, AMappedBufferIsSharedAndOutlivesTheProcess) {
    const Buffer buffer(100000);
    buffer.words[24999] = 7;
    for (uint32_t time = 0; time < 2; ++time) {
        const Dsp dsp;
        EXPECT_EQ(dsp(Probe::Get, {buffer.fd}), 0);
        ASSERT_EQ(buffer.map(), 0);
        const uint32_t last = dsp(Probe::Get, {buffer.fd}) + 99996;
        EXPECT_EQ(dsp(Probe::Load, {last}), 7 + time);
        dsp(Probe::Store, {last, 8 + time});
        EXPECT_EQ(SIM(npu_hexagon_sim_kill)(0, 0), 1);
    }
    EXPECT_EQ(buffer.words[24999], 9);
}

TEST_F(Simulator, MappingsFollowFastRpcsRules) {
    const Buffer buffer;
    EXPECT_EQ(buffer.map(), kNotInitialized);
    const Dsp dsp;
    EXPECT_EQ(buffer.unmap(), kNoSuchMap);
    EXPECT_EQ(SIM(fastrpc_mmap)(kDomain, static_cast<int>(buffer.fd), buffer.words, 0, 8192, MapFd), kFailed);
    ASSERT_EQ(buffer.map(), 0);
    EXPECT_EQ(buffer.map(), kAlready);
    const uint32_t address = dsp(Probe::Get, {buffer.fd});
    EXPECT_EQ(buffer.unmap(), kFailed);
    EXPECT_EQ(dsp(Probe::Put, {buffer.fd}), 0);
    EXPECT_NE(dsp(Probe::Put, {buffer.fd}), 0);
    EXPECT_EQ(buffer.unmap(), 0);
    EXPECT_EQ(dsp.call(Probe::Load, {address}), kNoSuch);

    EXPECT_EQ(SIM(rpcmem_alloc)(kSystemHeap, 1, -1), nullptr);
    EXPECT_EQ(SIM(rpcmem_to_fd)(&buffer.words[1]), -1);
}

TEST_F(Simulator, ADelayedMappingWaitsForTheDsp) {
    const Dsp dsp;
    const Buffer buffer;
    buffer.words[1] = 11;
    EXPECT_EQ(dsp(Probe::MapDelayed, {buffer.fd, 4096}), 0xffffffff);
    ASSERT_EQ(buffer.map(kDomain, MapFdDelayed), 0);
    EXPECT_EQ(dsp(Probe::Get, {buffer.fd}), 0);
    const uint32_t address = dsp(Probe::MapDelayed, {buffer.fd, 4096});
    EXPECT_EQ(dsp(Probe::Load, {address + 4}), 11);
    EXPECT_EQ(buffer.unmap(), kFailed);
    EXPECT_EQ(dsp(Probe::UnmapDelayed, {address}), 0);
    EXPECT_EQ(buffer.unmap(), 0);
}

TEST_F(Simulator, ASessionMapsThreeGigabytesAndNotFour) {
    const Dsp dsp;
    const Buffer buffers[] = {Buffer(1 << 30), Buffer(1 << 30), Buffer(1 << 30), Buffer(1 << 30)};
    for (int i = 0; i < 3; ++i) {
        ASSERT_EQ(buffers[i].map(), 0) << last_reason();
        dsp(Probe::Store, {dsp(Probe::Get, {buffers[i].fd}) + (1 << 30) - 4, 5});
        EXPECT_EQ(buffers[i].words[(1 << 28) - 1], 5);
    }
    EXPECT_EQ(buffers[3].map(), kFailed);
}

TEST_F(Simulator, TheLimitOnMappingsCountsOnlyThoseThatStand) {
    configure("map-limit=6000");
    const Dsp dsp;
    const Buffer first;
    const Buffer second;
    EXPECT_EQ(first.map(), 0);
    EXPECT_EQ(second.map(), kFailed);
    EXPECT_THAT(last_reason(), HasSubstr("4096 of its 6000"));
    EXPECT_EQ(first.unmap(), 0);
    EXPECT_EQ(second.map(), 0);
}

TEST_F(Simulator, TheSessionsOfOneNpuShareItsVtcm) {
    const Dsp first;
    const Dsp second(uri_of("libprobe.so", "&_dom=nsp1000&_session=1"));
    const uint32_t address = first(Probe::TakeVtcm, {6 << 20});
    first(Probe::Store, {address + (6 << 20) - 4, 1});
    EXPECT_EQ(second(Probe::TakeVtcm, {3 << 20}), 0);
    EXPECT_NE(Dsp(uri_of("libprobe.so", "&_dom=nsp1001"))(Probe::TakeVtcm, {8 << 20}), 0);
    SIM(npu_hexagon_sim_kill)(0, 0);
    EXPECT_NE(second(Probe::TakeVtcm, {8 << 20}), 0);
}

class Caches : public Simulator {
protected:
    void SetUp() override {
        Simulator::SetUp();
        configure("caches");
        buffer.words[0] = 1;
        dsp = std::make_unique<Dsp>();
        ASSERT_EQ(buffer.map(), 0);
        base = (*dsp)(Probe::Get, {buffer.fd});
    }
    void TearDown() override {
        dsp.reset();
        Simulator::TearDown();
    }

    [[nodiscard]] uint32_t load(uint32_t word) const { return (*dsp)(Probe::Load, {base + 4 * word}); }
    void store(uint32_t word, uint32_t value) const { (*dsp)(Probe::Store, {base + 4 * word, value}); }
    void clean(uint32_t word, CacheOperation operation) const {
        EXPECT_EQ((*dsp)(Probe::Clean, {base + 4 * word, 4, operation}), 0);
    }

    Buffer buffer;
    std::unique_ptr<Dsp> dsp;
    uint32_t base = 0;
};

TEST_F(Caches, TheDspSeesTheHostsWritesOnlyInLinesThatItInvalidates) {
    buffer.words[0] = 2;
    buffer.words[32] = 3;
    EXPECT_EQ(load(0), 1);
    store(1, 9);
    clean(31, Invalidate);
    EXPECT_EQ(load(0), 2);
    EXPECT_EQ(load(1), 0) << "what was not flushed is lost";
    EXPECT_EQ(load(32), 0);
}

TEST_F(Caches, AFlushWritesBackWholeLinesThatChanged) {
    store(1, 5);
    store(64, 6);
    buffer.words[2] = 7;
    buffer.words[32] = 8;
    EXPECT_EQ(buffer.words[1], 0);
    clean(0, Flush);
    EXPECT_EQ(buffer.words[1], 5);
    EXPECT_EQ(buffer.words[2], 0) << "a line has one writer";
    EXPECT_EQ(buffer.words[64], 0);
    clean(0, FlushAll);
    EXPECT_EQ(buffer.words[32], 8);
    EXPECT_EQ(buffer.words[64], 6);
    EXPECT_EQ(load(32), 0);
}

TEST_F(Caches, FlushingAndInvalidatingMovesBytesBothWays) {
    for (const CacheOperation operation : {FlushInvalidate, FlushInvalidateAll}) {
        store(0, 10 + operation);
        buffer.words[32] = 20 + operation;
        EXPECT_EQ((*dsp)(Probe::Clean, {operation == FlushInvalidate ? base : 0, 129, operation}), 0);
        EXPECT_EQ(buffer.words[0], 10 + operation);
        EXPECT_EQ(load(32), 20 + operation);
    }
}

}  // namespace
}  // namespace npu::test

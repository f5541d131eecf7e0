// Each checker, with a program that provokes it and the same program put right.
#include <fmt/core.h>

#include "unit/et/chip_bench.h"

namespace npu::test::chip {
namespace {

constexpr uint32_t two_shires = 3;

/// `write` builds the program with or without its flaw, and gives the pc at which the flaw must be caught.
void expect_caught(uint32_t hart, uint64_t value, const std::string& text,
                   const std::function<uint64_t(Program&, bool flawed)>& write) {
    Program flawed;
    Program sound;
    const uint64_t pc = write(flawed, true);
    write(sound, false);
    for (uint64_t seed = 0; seed < 4; ++seed) {
        Bench bench({.seed = seed, .timing = seed == 0});
        const LaunchResult result = bench.run(flawed, two_shires);
        expect_stop(result, Kind::Violation, hart, pc, value, text);
        EXPECT_TRUE(value < 64 || result.message.find(fmt::format("{:#x}", value)) != std::string::npos);
        bench.complete(sound, two_shires);
    }
}

/// One hart acts, and then another loads from `address`.
uint64_t then_load(Program& p, uint32_t from, const Program::Body& first, uint32_t to, uint64_t address) {
    p.hand_over(from, first, to, [&] { p.load(t0, address); });
    return p.last_pc();
}

void unless(bool flawed, const Program::Body& body) {
    if (!flawed) {
        body();
    }
}

TEST(EtChecker, EvenTheOtherHartOfAMinionCannotReadWhatIsStillInAnL1) {
    expect_caught(1, data, "stale read", [](Program& p, bool flawed) {
        const auto write = [&] {
            p.store(id, data);
            unless(flawed, [&] { p.evict(data, to_l2); });
        };
        return then_load(p, 0, write, 1, data);
    });
}

TEST(EtChecker, AnotherShireCannotReadWhatIsStillInAnL2) {
    expect_caught(64, data, "has not left that shire's L2", [](Program& p, bool flawed) {
        const auto write = [&] {
            p.store(id, data);
            p.evict(data, flawed ? to_l2 : to_l3);
        };
        return then_load(p, 0, write, 64, data);
    });
}

/// Hart 0 reads, hart 64 writes with a global store, and hart 0 reads again after `refresh`.
uint64_t read_again(Program& p, const Program::Body& first_read, const Program::Body& refresh) {
    p.hand_over(0, first_read, 64, [] {});
    p.hand_over(
        64, [&] { p.store_past_l1(0, data, true); }, 0,
        [&] {
            refresh();
            p.load(t0, data);
        });
    return p.last_pc();
}

TEST(EtChecker, AReaderMustEvictItsOldCopyFromTheL2) {
    expect_caught(0, data, "this shire's L2 may hold a copy from before hart 64", [](Program& p, bool flawed) {
        return read_again(p, [&] { p.load(t0, data); }, [&] { p.evict(data, flawed ? to_l2 : to_l3); });
    });
}

TEST(EtChecker, APrefetchLeavesACopyThatGoesStale) {
    expect_caught(0, data, "stale read", [](Program& p, bool flawed) {
        return read_again(p, [&] { p.write_csr(prefetch_lines, (flawed ? to_l2 : to_l3) << 58 | data); }, [] {});
    });
}

TEST(EtChecker, AFlushLeavesTheCopyThatAnEvictionDrops) {
    expect_caught(0, data, "stale read", [](Program& p, bool flawed) {
        const auto refresh = [&] {
            p.write_csr(flawed ? flush_lines : evict_lines, to_l3 << 58 | data);
            p.wait(cache_ops);
        };
        return read_again(p, [&] { p.load(t0, data); }, refresh);
    });
}

TEST(EtChecker, EachOfManyReadersMustEvictItsOwnL1) {
    expect_caught(70, scratchpad - (uint64_t{0x7f} << 23), "this hart's L1 may hold", [](Program& p, bool flawed) {
        const uint64_t of_shire_0 = 0x8000'0000;
        p.load(t0, of_shire_0);
        p.set(t1, 1);
        p.add_globally(t0, data, t1);
        p.add_constant(t0, t0, 1);
        p.i(0x13, 7, t0, t0, 127);
        p.if_zero(t0, true, [&] {
            p.store_past_l1(0, of_shire_0, true);
            p.give_credit(70);
        });
        p.on_hart(70, [&] {
            p.take_credit();
            unless(flawed, [&] { p.evict(of_shire_0, to_l2); });
            p.load(t0, of_shire_0);
        });
        return p.last_pc();
    });
}

TEST(EtChecker, TwoHartsMayShareALineOnlyWithStoresPastTheL1) {
    expect_caught(2, data + 32, "two writers of the line", [](Program& p, bool flawed) {
        const auto store = [&](uint64_t at) { flawed ? p.store_packed(0, at) : p.store_past_l1(0, at, false); };
        p.hand_over(0, [&] { store(data); }, 2, [&] { store(data + 32); });
        return p.last_pc();
    });
}

TEST(EtChecker, TwoShiresMayShareALineOnlyWithGlobalStores) {
    expect_caught(64, data + 32, "two writers of the line", [](Program& p, bool flawed) {
        p.hand_over(0, [&] { p.store_past_l1(0, data, !flawed); }, 64, [&] { p.store_past_l1(0, data + 32, !flawed); });
        return p.last_pc();
    });
}

TEST(EtChecker, AnEvictionOfMoreThanSixteenLinesLeavesTheRestStale) {
    constexpr uint64_t last = data + uint64_t{31} * 64;
    expect_caught(1, last, "stale read", [](Program& p, bool flawed) {
        const auto write = [&] {
            p.store(id, last);
            p.evict(data, to_l2, flawed ? 32 : 16);
            unless(flawed, [&] { p.evict(data + 1024, to_l2, 16); });
        };
        return then_load(p, 0, write, 1, last);
    });
}

TEST(EtChecker, TheFirmwaresEvictionsPublishAShiresWritesOnlyInTheRightOrder) {
    expect_caught(64, data, "stale read", [](Program& p, bool flawed) {
        const auto write = [&] {
            p.store(id, data);
            unless(flawed, [&] { p.call(6, 0, to_l2); });
        };
        p.hand_over(0, write, 2, [&] { p.call(11); });
        p.hand_over(2, [] {}, 0, [&] { p.call(6, 0, to_l2); });
        return then_load(p, 0, [] {}, 64, data);
    });
}

TEST(EtChecker, ABankOperationEvictsOnlyTheLinesOfItsBank) {
    expect_caught(64, data + 128, "stale read", [](Program& p, bool flawed) {
        const auto write = [&] {
            p.store_past_l1(0, data + 128, false);
            p.call(7, 0xff, flawed ? 1 : 2, 3);
        };
        return then_load(p, 0, write, 64, data + 128);
    });
}

TEST(EtChecker, ATensorStoreMustBeDrainedBeforeItIsRead) {
    expect_caught(2, data, "has not been drained", [](Program& p, bool flawed) {
        const auto write = [&] {
            p.write_csr(tensor_store, rows_to(data, 1));
            p.wait(stores);
            unless(flawed, [&] { p.drain_stores(); });
        };
        return then_load(p, 0, write, 2, data);
    });
}

TEST(EtChecker, AFillOfTheL2ScratchpadMustBeWaitedForByItsOwnHart) {
    expect_caught(0, scratchpad, "missing wait", [](Program& p, bool flawed) {
        const auto fill = [&] {
            p.write_csr(scratchpad_fill, data);
            unless(flawed, [&] { p.wait(fill0); });
        };
        p.hand_over(1, fill, 0, [&] {
            p.wait(fill0);
            p.write_csr(tensor_load, lines_from(scratchpad, 0, 1));
        });
        return p.last_pc();
    });
}

/// Hart 0 runs `before`, then `remedy` unless the program is to be flawed, and is caught in `after`.
void expect_need(uint64_t value, const std::string& text, const std::function<void(Program&)>& before,
                 const std::function<void(Program&)>& remedy, const std::function<void(Program&)>& after) {
    expect_caught(0, value, text, [&](Program& p, bool flawed) {
        p.dismiss(0x7f);
        before(p);
        unless(flawed, [&] { remedy(p); });
        after(p);
        return p.last_pc();
    });
}

void fence(Program& p) {
    p.fence();
}

std::function<void(Program&)> waiting(Wait event) {
    return [event](Program& p) { p.wait(event); };
}

std::function<void(Program&)> writing(Csr csr, uint64_t value) {
    return [=](Program& p) { p.write_csr(csr, value); };
}

TEST(EtChecker, AnEvictionNeedsAFenceBeforeItAndAWaitBeforeASignal) {
    const auto store = [](Program& p) { p.store(id, data); };
    const auto evict = writing(evict_lines, to_l2 << 58 | data);
    expect_need(data, "missing fence", store, fence, evict);
    const auto all = [&](Program& p) {
        store(p);
        fence(p);
        evict(p);
    };
    expect_need(data, "missing wait", all, waiting(cache_ops), [](Program& p) { p.give_credit(1); });
    expect_need(data, "missing wait", all, waiting(cache_ops), [](Program& p) { p.add_globally(t0, output, id); });
    expect_need(data, "missing wait", all, waiting(cache_ops), [](Program& p) { p.load(t0, data); });
}

TEST(EtChecker, ABarrierNeedsEveryStoreFencedAndEveryEvictionOver) {
    const auto join = [](Program& p) { p.join_barrier(t0, 1); };
    expect_need(data, "missing fence", [](Program& p) { p.store_past_l1(0, data, true); }, fence, join);
    const auto read_and_evict = [](Program& p) {
        p.load(t0, data);
        p.write_csr(evict_lines, to_l3 << 58 | data);
    };
    expect_need(data, "missing wait", read_and_evict, waiting(cache_ops), join);
}

TEST(EtChecker, ALineOfTheL1ScratchpadIsEitherFilledOrRead) {
    const auto load = writing(tensor_load, lines_from(data, 47, 2));
    const auto multiply = writing(tensor_product, product_of(f32, 1, 16, 1, 0, 5));
    expect_need(0, "a load is still filling it", load, waiting(load0), multiply);
    expect_need(0, "while a tensor operation reads it", multiply, waiting(product), load);
    const auto load_again = [&](Program& p) {
        load(p);
        p.wait(load0);
        multiply(p);
    };
    expect_need(0, "two loads filled it at once", load, waiting(load0), load_again);
}

TEST(EtChecker, RegistersBelongToATensorOperationUntilItIsWaitedFor) {
    const auto read = [](Program& p) { p.store_packed(3, output); };
    const auto write = [](Program& p) { p.load_packed(3, output); };
    expect_need(3, "f3 is used", writing(tensor_product, product_of(f16, 2, 16, 1, 0, 5)), waiting(product), read);
    expect_need(3, "f3 is used", writing(tensor_quant, uint64_t{3} << 57 | 1), waiting(quant), read);
    expect_need(3, "f3 is used", writing(tensor_store, rows_to(data, 2)), waiting(stores), write);
}

TEST(EtChecker, AWaitForAQuantisationAlsoEndsTheProductBeforeItAndSparesOtherRegisters) {
    Program p;
    p.dismiss(0x3f);
    p.write_csr(tensor_product, product_of(int8, 2, 16, 1, 0, 5) | to_registers);
    p.store_packed(4, output);
    p.write_csr(tensor_quant, 1);
    p.wait(quant);
    p.store_packed(3, output);
    Bench().complete(p);
}

TEST(EtChecker, ABufferMustNotBeHandedBackWhileItsLoadIsInFlight) {
    expect_caught(0, scratchpad + 64, "hart 1 wrote the line while", [](Program& p, bool flawed) {
        const auto load = [&] {
            p.write_csr(tensor_load, lines_from(scratchpad, 0, 2));
            unless(flawed, [&] { p.wait(load0); });
        };
        p.hand_over(0, load, 1, [&] { p.store_past_l1(0, scratchpad + 64, false); });
        p.hand_over(1, [] {}, 0, [&] { p.wait(load0); });
        return p.last_pc();
    });
}

TEST(EtChecker, AStoreBelowTheStackIsAnOverflow) {
    constexpr uint64_t bottom = stack_base - 6 * stack_bytes;
    expect_caught(5, bottom - 8, "stack overflow", [](Program& p, bool flawed) {
        p.on_hart(5, [&] {
            p.set(sp, flawed ? bottom - 8 : bottom);
            p.s(0x23, 3, sp, id, 0);
        });
        return p.last_pc();
    });
}

TEST(EtChecker, AStorePastTheL1NeedsAllLanes) {
    expect_need(
        data, "undefined", [](Program& p) { p.set_lane_mask(0x0f); }, [](Program& p) { p.set_lane_mask(0xff); },
        [](Program& p) { p.store_past_l1(0, data, true); });
}

TEST(EtChecker, AScratchpadLineCannotBeEvictedToTheL3) {
    expect_caught(0, scratchpad, "bus error", [](Program& p, bool flawed) {
        p.dismiss(0x7f);
        p.write_csr(evict_lines, (flawed ? to_l3 : to_l2) << 58 | scratchpad);
        return p.last_pc();
    });
}

TEST(EtChecker, AnAccessOutsideMemoryTraps) {
    for (const uint64_t address : {uint64_t{0}, Dram::base - 8, Dram::base + Dram::size, scratchpad + (2560 << 10),
                                   uint64_t{0x8000'0000} + (40 << 23), ~uint64_t{7}}) {
        for (const bool stores : {false, true}) {
            Program p;
            p.on_hart(9, [&] { stores ? p.store(id, address) : p.load(t0, address); });
            const LaunchResult result = Bench().run(p);
            expect_stop(result, Kind::Trapped, 9, p.last_pc(), address, "outside");
            EXPECT_EQ(result.cause, stores ? 7U : 5U);
        }
    }
}

TEST(EtChecker, WithCoherentMemoryARaceIsLetThrough) {
    Program p;
    p.store(id, data);
    EXPECT_EQ(Bench().run(p).kind, Kind::Violation);
    Bench({.coherent_memory = true}).complete(p);
}

}  // namespace
}  // namespace npu::test::chip

// Fusion, barriers, segments and the cache of programs.
#include <gmock/gmock.h>

#include <cstring>

#include "runtime/compiler/cache.h"
#include "runtime/error.h"
#include "support/devices.h"
#include "support/property.h"
#include "support/samples.h"

namespace npu::test {
namespace {

constexpr uint32_t kWidth = 32;
constexpr Shape kShape = {kWidth, 3};

size_t count_commands(const Program& program) {
    size_t count = 0;
    for (const Segment& segment : program.segments) {
        count += segment.commands.size();
    }
    return count;
}

/// A bench on which each op gets a new tensor, and has the next op as its sole reader.
class Chain : public Workbench {
public:
    explicit Chain(const std::shared_ptr<Device>& device = best_device())
        : Workbench(device), input(random(Type::F32, kShape)) {}

    TensorId then(Op op, const std::vector<TensorId>& sources, const Parameters& parameters = {}) {
        const TensorId result = empty(Type::F32, kShape);
        step(op, result, sources, parameters);
        for (size_t i = 0; i + 1 < draft.steps.size(); ++i) {
            if (std::ranges::count(sources, draft.steps[i].command.destination) == 1) {
                read_only_by_last(i);
            }
        }
        return result;
    }

    TensorId project() { return then(Op::MatMul, {weights(Type::F16, {kWidth, kWidth}), input}); }
    TensorId combine(TensorId x, Arithmetic how, Shape other) {
        return then(Op::Binary, {x, random(Type::F32, other)}, arithmetic(how));
    }

    TensorId input;
};

TEST(Fusion, MergesANormWithItsScaleAndBias) {
    Chain chain;
    chain.combine(chain.combine(chain.then(Op::Norm, {chain.input}), Arithmetic::Multiply, {kWidth}), Arithmetic::Add,
                  {kWidth});
    EXPECT_EQ(count_commands(*chain.build()), 1);
}

TEST(Fusion, MergesAProductWithItsBiasResidualAndActivation) {
    Chain chain;
    const TensorId sum =
        chain.combine(chain.combine(chain.project(), Arithmetic::Add, {kWidth}), Arithmetic::Add, kShape);
    chain.then(Op::Unary, {sum}, activation(Activation::Gelu));
    EXPECT_EQ(count_commands(*chain.build()), 1);
}

TEST(Fusion, MergesTheGateWithTheUpProjection) {
    Chain chain;
    chain.then(Op::Glu, {chain.project(), chain.project()}, activation(Activation::Silu));
    EXPECT_EQ(count_commands(*chain.build()), 1);
}

TEST(Fusion, KeepsAValueThatSomethingElseReads) {
    Chain chain;
    chain.combine(chain.project(), Arithmetic::Add, kShape);
    chain.draft.steps[0].sole_reader = kAbsent;
    EXPECT_EQ(count_commands(*chain.build()), 2);
}

TEST(Fusion, OverwritesAProductsInputOnlyWhereTheTargetCan) {
    for (const auto& set : host::usable_instruction_sets()) {
        Chain chain(host_device(set));
        chain.combine(chain.project(), Arithmetic::Add, {kWidth});
        chain.draft.steps[1].command.destination = chain.input;
        EXPECT_EQ(count_commands(*chain.build()), set.name == "portable" ? 2 : 1);
    }
}

/// Ops over a few slots of one buffer, which are handed on as an allocator would.
struct RandomGraph {
    struct Node {
        Op op;
        uint32_t result, x, y;  // slots; for a product, y picks the weights
        uint32_t choice;
    };
    static constexpr uint32_t kSlots = 4;

    RandomGraph() : nodes(2 + below(10)) {
        uint32_t last = 0;
        for (Node& node : nodes) {
            node = {one_of({Op::MatMul, Op::MatMul, Op::Norm, Op::Binary, Op::Binary, Op::Unary, Op::Glu}),
                    below(kSlots), below(3) == 0 ? below(kSlots) : last, below(kSlots), below(2)};
            if (node.op == Op::MatMul && node.result == node.x) {
                node.result = (node.x + 1) % kSlots;
            }
            last = node.op == Op::MatMul && below(3) == 0 ? node.x : node.result;
        }
    }

    static bool reads_y(const Node& node) { return node.op == Op::Binary || node.op == Op::Glu; }

    /// The only read of a result that is overwritten later. All that is left at the end is an output.
    [[nodiscard]] uint32_t sole_reader(uint32_t step) const {
        uint32_t reads = 0;
        uint32_t reader = kAbsent;
        for (uint32_t later = step + 1; later < nodes.size(); ++later) {
            const uint32_t slot = nodes[step].result;
            const uint32_t here =
                (nodes[later].x == slot ? 1 : 0) + (reads_y(nodes[later]) && nodes[later].y == slot ? 1 : 0);
            reads += here;
            reader = here != 0 ? later : reader;
            if (nodes[later].result == slot) {
                return reads == 1 ? reader : kAbsent;
            }
        }
        return kAbsent;
    }

    std::vector<float> run(Workbench& bench) const {
        const TensorId all = bench.random(Type::F32, {kWidth, 3, kSlots});
        const auto slot = [&](uint32_t number) {
            View view = bench.view(all);
            view.shape[2] = 1;
            view.offset = number * view.stride[2];
            return bench.add_view(view);
        };
        for (uint32_t i = 0; i < nodes.size(); ++i) {
            const Node& node = nodes[i];
            std::vector<TensorId> sources = {slot(node.x)};
            Parameters parameters = node.op == Op::Norm ? scaling(0.1F) : activation(Activation::Tanh);
            if (node.op == Op::MatMul) {
                sources.insert(sources.begin(), bench.weights(Type::F32, {kWidth, kWidth}));
                parameters = {};
            } else if (reads_y(node)) {
                sources.push_back(slot(node.y));
                parameters = node.op == Op::Glu ? parameters
                                                : arithmetic(node.choice == 0 ? Arithmetic::Add : Arithmetic::Multiply);
            }
            Step& step = bench.step(node.op, slot(node.result), sources, parameters);
            step.sole_reader = sole_reader(i);
            step.is_output = step.sole_reader == kAbsent;
        }
        RC_ASSERT(bench.run() == FenceState::Done);
        return bench.read(all);
    }

    std::vector<Node> nodes;
};

TEST(Fusion, AndBarriersNeverChangeAResultHoweverMemoryIsReused) {
    Settings stepwise;
    stepwise.fuse = false;
    stepwise.per_op = true;
    const auto fusing = best_device();
    const auto plain = best_device(stepwise);
    for_all(2000, [&] {
        const RandomGraph graph;
        Workbench fused(fusing);
        Workbench unfused(plain);
        RC_ASSERT(normalised_error(graph.run(fused), graph.run(unfused)) < 1e-8);
    });
    EXPECT_EQ(plain->stats().submissions, plain->stats().commands);
    EXPECT_LT(fusing->stats().commands + 300, plain->stats().commands);
}

TEST(Barriers, StandOnlyBeforeCommandsThatShareBytesWithUnfinishedOnes) {
    Chain chain;
    const TensorId first = chain.project();
    chain.project();
    chain.then(Op::Scale, {first}, scaling(2));  // reads what was written
    chain.step(Op::Fill, chain.input, {});       // its readers have finished
    chain.step(Op::Fill, first, {});             // overwrites what is being read
    const auto program = chain.build();
    std::vector<uint16_t> flags;
    for (const Command& command : program->segments.at(0).commands) {
        flags.push_back(command.flags);
    }
    EXPECT_THAT(flags, testing::ElementsAre(0, 0, command_flag::kBarrier, 0, command_flag::kBarrier));
}

TEST(HostCalls, CutAProgramIntoSegmentsThatRunInOrder) {
    Workbench bench(best_device());
    const TensorId value = bench.floats(Type::F32, {1}, {3});
    bench.step(Op::Scale, value, {value}, scaling(2));
    const auto square = [](std::span<std::byte* const> operands) {
        EXPECT_EQ(operands[0], operands[1]);
        auto* const x = reinterpret_cast<float*>(operands[0]);
        *x *= *x;
    };
    const Extent extent = extent_of(bench.view(value));
    bench.draft.steps.push_back(
        {.name = "SQR", .host_call = std::make_shared<HostCall>(HostCall{{extent, extent}, square})});
    bench.step(Op::Scale, value, {value}, scaling(1, 1));
    ASSERT_EQ(bench.run(), FenceState::Done);
    EXPECT_THAT(bench.read(value), testing::ElementsAre(37));
    EXPECT_EQ(bench.device->stats().submissions, 2);
    EXPECT_THAT(bench.device->stats().fallback_ops.snapshot(), testing::ElementsAre(testing::Pair("SQR", 1)));
}

TEST(ProgramCache, ReplaysPatchesOrBuildsAsTheDraftDemands) {
    Workbench bench(best_device());
    const TensorId values = bench.floats(Type::F32, {4}, {1, 1, 1, 1});
    View& part = bench.view(bench.add_view(bench.view(values)));
    part.shape[0] = 1;
    bench.step(Op::Scale, 1, {1}, scaling(2));
    ProgramCache cache(bench.device);
    int replays = 0;
    const auto run = [&] {
        const ProgramCache::Result found = cache.get(bench.draft);
        replays += found.is_replay ? 1 : 0;
        bench.queue.submit(found.program);
    };
    run();
    run();
    part.offset = 8;
    part.shape[0] = 2;
    run();
    bench.draft.steps[0].command.parameters = scaling(5);
    run();
    EXPECT_THAT(bench.read(values), testing::ElementsAre(4, 1, 10, 10));
    const Stats& stats = bench.device->stats();
    EXPECT_EQ(stats.programs_built, 2);
    EXPECT_EQ(stats.programs_patched, 1);
    EXPECT_EQ(replays, 1);

    part.offset = 12;
    EXPECT_THROW(run(), Error);
}

TEST(ProgramCache, KeepsNoBufferAlive) {
    Workbench bench(best_device());
    add_sample(bench, Op::MatMul, 0);
    ProgramCache cache(bench.device);
    const auto program = cache.get(bench.draft).program;
    bench.queue.submit(program).wait();
    const std::weak_ptr<Buffer> weights = bench.draft.buffers[0];
    bench.draft = {};
    EXPECT_TRUE(weights.expired());
    EXPECT_THAT([&] { bench.queue.submit(program); }, testing::ThrowsMessage<Error>(testing::HasSubstr("was freed")));
}

}  // namespace
}  // namespace npu::test

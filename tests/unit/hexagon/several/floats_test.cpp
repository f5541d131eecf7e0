// The check that stands between a chip and the build for HVX floats. QEMU can't run that build, so where a candidate
// has to run, it is a copy of the tested one.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "runtime/registry.h"
#include "targets/hexagon/floats/check.h"
#include "targets/hexagon/floats/choice.h"
#include "targets/hexagon/floats/trial.h"
#include "unit/hexagon/link/rig.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// QEMU has its own say about an instruction that it does not know.
MATCHER(is_one_line, "") {
    const size_t start = arg.find("ggml-npu: ");
    return start != std::string::npos && arg.find('\n', start) == arg.size() - 1;
}

struct Verdict {
    bool is_accepted;
    std::string said;
};

Verdict offer(const std::vector<unsigned char>& candidate, const std::string& simulator_options = "",
              const Environment& environment = {}) {
    const SimulatedBoard board("phone", simulator_options);
    const hexagon::Library& library = hexagon::load_library(hexagon::kSimulator, {});
    const hexagon::SessionOptions options = {.device = "HTP0:0", .domain = hexagon::find_domains(library, "").front()};
    testing::internal::CaptureStderr();
    const hexagon::Module chosen = hexagon::check_module(candidate, library, options, parse_settings(environment));
    EXPECT_THAT(chosen.data(), testing::AnyOf(candidate.data(), hexagon::tested_module().data()));
    EXPECT_EQ(SimulatedBoard::processes(), 0);
    return {chosen.data() == candidate.data(), testing::internal::GetCapturedStderr()};
}

std::vector<unsigned char> copy_of_tested() {
    return {hexagon::tested_module().begin(), hexagon::tested_module().end()};
}

TEST(HexagonFloats, ACandidateThatAgreesIsTakenInSilence) {
    const Verdict verdict = offer(copy_of_tested());
    EXPECT_TRUE(verdict.is_accepted);
    EXPECT_EQ(verdict.said, "");
}

TEST(HexagonFloats, ACandidateThatComputesSomethingElseIsRefused) {
    // The first values of IQ4_NL's table, wherever they stand next to each other.
    constexpr std::array<int8_t, 4> kValues = {-127, -104, -83, -65};
    const auto is_same = [](unsigned char byte, int8_t value) { return byte == static_cast<unsigned char>(value); };
    std::vector<unsigned char> candidate = copy_of_tested();
    int changes = 0;
    for (; const auto found = std::ranges::search(candidate, kValues, is_same); ++changes) {
        found.front() = 0;
    }
    ASSERT_GT(changes, 0);
    const Verdict verdict = offer(candidate);
    EXPECT_FALSE(verdict.is_accepted);
    EXPECT_THAT(verdict.said, AllOf(is_one_line(), testing::ContainsRegex("iq4_(nl|xs) it gives")));
}

TEST(HexagonFloats, ACandidateThatDoesNotLoadIsRefused) {
    const Verdict verdict = offer(std::vector<unsigned char>(1000, 7));
    EXPECT_FALSE(verdict.is_accepted);
    EXPECT_THAT(verdict.said, AllOf(is_one_line(), HasSubstr("it does not load")));
}

TEST(HexagonFloats, ACandidateThatHangsIsRefused) {
    const Verdict verdict =
        offer(copy_of_tested(), "stop=2", {"GGML_NPU_TIMEOUT_MS=300"});  // the first tries the queue
    EXPECT_FALSE(verdict.is_accepted);
    EXPECT_THAT(verdict.said, AllOf(is_one_line(), HasSubstr("no progress for 300 ms")));
}

TEST(HexagonFloats, OnABoardThatClaimsV73TheRealBuildTrapsOnceAndBothSessionsWork) {
    const SimulatedBoard board("sa8797", "arch=73");
    testing::internal::CaptureStderr();
    const auto devices = SimulatedBoard::open({"GGML_HEXAGON_DEVICES=HTP2:0,HTP2:1"});
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                AllOf(is_one_line(), HasSubstr("HTP2:0 will use the integer kernels"), HasSubstr("the DSP crashed")));
    for (const auto& device : devices) {
        EXPECT_THAT(device->summary(), AllOf(HasSubstr("v73"), HasSubstr("integer HVX")));
        EXPECT_TRUE(computes(device));
    }
}

TEST(HexagonFloats, TheCheckDoesNotRepeatTheWarningAboutTheQueue) {
    const Verdict verdict = offer(copy_of_tested(), "no-dspqueue");
    EXPECT_TRUE(verdict.is_accepted);
    EXPECT_EQ(verdict.said, "");
}

TEST(HexagonFloats, ABoardThatRefusesEveryModuleIsNotBlamedOnFloats) {
    const SimulatedBoard board("sa8797", "arch=73,signed-only");
    testing::internal::CaptureStderr();
    EXPECT_THAT([] { SimulatedBoard::open({"GGML_NPU_DEVICES=HTP1:0@sim"}); },
                testing::ThrowsMessage<Error>(HasSubstr("refused an unsigned module")));
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(HexagonFloats, TheSettingAndAnOlderChipSkipTheCheck) {
    for (const auto& [chip, floats] : {std::pair{"arch=73", "0"}, {"arch=66", "1"}}) {
        const SimulatedBoard board("sa8797", chip);
        testing::internal::CaptureStderr();
        const auto devices =
            SimulatedBoard::open({"GGML_HEXAGON_DEVICES=HTP3:0", fmt::format("GGML_NPU_HEXAGON_FLOATS={}", floats)});
        EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
        EXPECT_THAT(devices.front()->summary(), HasSubstr("integer HVX"));
    }
}

// Its arithmetic differs from the DSP's more than that of HVX floats should, so the tolerances leave room for those.
TEST(HexagonFloats, TheTestedBuildAgreesWithTheHostsCpu) {
    const SimulatedBoard board;
    const auto opener = [](const char* name) {
        return [name] {
            return std::move(
                open_targets(parse_settings({fmt::format("GGML_NPU_DEVICES={}", name), "GGML_NPU_HOST_ISA=portable"}))
                    .front());
        };
    };
    EXPECT_EQ(hexagon::find_objection(opener("HTP0:0@sim"), opener("HOST0"), {}), std::nullopt);
}

TEST(HexagonFloats, TheTrialHasEveryOpThatComputesWithFloats) {
    std::set<Op> ops = {Op::Im2col, Op::Fill, Op::Concatenate, Op::Pad, Op::Band, Op::Overlay};  // which move them
    for (const Command& command : hexagon::make_trial().commands) {
        ops.insert(command.op);
    }
    for (uint32_t op = 0; op < kChipOpCount; ++op) {
        EXPECT_TRUE(ops.contains(static_cast<Op>(op))) << "op " << op;
    }
}

}  // namespace
}  // namespace npu::test

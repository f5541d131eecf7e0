// The file that `npuctl tune` writes.
#include <gmock/gmock.h>

#include "runtime/error.h"
#include "support/files.h"
#include "support/property.h"
#include "targets/host/tuning/file.h"

namespace npu::test {
namespace {

using host::TuningFile;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Every later release must read this as it stands.
constexpr std::string_view kVersion1 = R"({"version": 1, "entries": [
  {"processor": "Other", "instruction_set": "avx2", "job_rows": 256, "from_a_later_release": [1]},
  {"processor": "Ours", "instruction_set": "avx2", "job_rows": 64, "integer_depth": 512, "adds_first": true,
   "crossovers": {"q4_K": 7, "unknown": "x"}}]})";

host::InstructionSet set_named(std::string_view name) {
    return {name, nullptr, false, {}};
}

std::string changed(std::string_view from, std::string_view to) {
    std::string text(kVersion1);
    return text.replace(text.find(from), from.size(), to);
}

TEST(TuningFile, OfVersion1GivesTheEntryOfThisProcessorAndInstructionSet) {
    const TuningFile file{std::string(kVersion1)};
    const host::Tuning tuning = file.tuning_for("Ours", set_named("avx2"));
    EXPECT_EQ(tuning.job_rows, 64);
    EXPECT_EQ(tuning.integer_depth, 512);
    EXPECT_TRUE(tuning.adds_first);
    EXPECT_EQ(tuning.crossover[static_cast<uint32_t>(Type::Q4_K)], 7);
    EXPECT_EQ(file.tuning_for("Ours", set_named("avx512")).job_rows, host::Tuning{}.job_rows);
}

TEST(TuningFile, KeepsTheOtherEntriesWholeAndIsWhatADeviceRunsWith) {
    const ScratchFolder folder;
    Settings settings;
    settings.tuning_file = folder.path / "new folder" / "tuning.json";
    host::InstructionSet set = host::choose_instruction_set("");
    TuningFile file{std::string(kVersion1)};
    for (const uint32_t rows : {64, 192}) {
        set.tuning.job_rows = rows;
        set.tuning.crossover[static_cast<uint32_t>(Type::Q6_K)] = rows;
        file.put(host::processor_model(), set, {Type::Q6_K});
    }
    file.put("Ours", set_named("avx2"), {});
    file.write(settings.tuning_file);
    EXPECT_THAT(read_file(settings.tuning_file), AllOf(HasSubstr("from_a_later_release"), HasSubstr("unknown"),
                                                       HasSubstr(R"("q6_k": 192)"), testing::Not(HasSubstr("q4_0"))));
    EXPECT_EQ(host::tuned_instruction_set(settings).tuning.crossover[static_cast<uint32_t>(Type::Q6_K)], 192);
    EXPECT_EQ(host::tuned_instruction_set(settings).tuning.job_rows, 192);
}

TEST(TuningFile, IsRefusedWithTheCause) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {changed("1,", "2,"), "version is 2"},
        {changed("64", "100"), "job_rows is 100, not a multiple of 64 from 64 to 256"},
        {changed("512", "4096"), "integer_depth is 4096"},
        {changed("7", "-7"), "q4_K is -7"},
        {changed("7", "1e999"), "too large"},
        {changed("true", "1"), "adds_first"},
        {changed("\"Ours\"", "3"), "does not name its processor"},
        {changed("]}", "]"), "not JSON"},
        {"[]", "lacks a version"},
        {std::string(100'000, '['), "nested too deeply"},
    };
    for (const auto& bad : cases) {
        EXPECT_THAT([&] { return TuningFile(bad.first); }, ThrowsMessage<Error>(HasSubstr(bad.second)));
    }
}

TEST(TuningFile, ThatIsBadOrMissingIsReportedAndLeavesTheDefaults) {
    const ScratchFolder folder;
    folder.add("cut", std::string(kVersion1.substr(0, 50)));
    folder.add("folder/file");
    for (const char* name : {"cut", "folder", "missing"}) {
        Settings settings;
        settings.tuning_file = folder.path / name;
        testing::internal::CaptureStderr();
        EXPECT_EQ(host::tuned_instruction_set(settings).tuning.job_rows, host::Tuning{}.job_rows);
        EXPECT_THAT(testing::internal::GetCapturedStderr(),
                    AllOf(HasSubstr(settings.tuning_file), HasSubstr("default tuning")));
    }
}

TEST(TuningFile, WhenDamagedIsRefusedOrStaysWithinTheKernelsLimits) {
    for_all(1000, [] {
        std::string text(kVersion1);
        for (uint32_t changes = 1 + below(3); changes > 0; --changes) {
            text.replace(below(text.size()), below(3), one_of({"", "0", "9", "-", ".5", "\"", "[", "{}", ",", "\xff"}));
        }
        try {
            const host::Tuning tuning = TuningFile(text).tuning_for("Ours", set_named("avx2"));
            RC_ASSERT(tuning.job_rows != 0 && tuning.job_rows <= 256 && tuning.job_rows % 64 == 0);
            RC_ASSERT(tuning.integer_depth != 0 && tuning.integer_depth <= 2048 && tuning.integer_depth % 256 == 0);
        } catch (const Error&) {
            return;
        }
    });
}

}  // namespace
}  // namespace npu::test

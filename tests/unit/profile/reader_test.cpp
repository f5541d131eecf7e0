// Traces that are cut, damaged, or no traces.
#include <gmock/gmock.h>

#include "cli/profile/formats.h"
#include "cli/profile/wording.h"
#include "runtime/error.h"
#include "runtime/text.h"
#include "support/property.h"
#include "unit/profile/sample.h"

namespace npu::test {
namespace {

using namespace cli::profile;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string warning_of(std::string_view text) {
    return read_text(text, [](const Event&) {});
}

/// Each event has a line, and its closing brace ends that, but for a comma.
size_t events_within(std::string_view text, size_t size) {
    size_t events = 0;
    for (size_t start = text.find("\n{"); start != std::string_view::npos; start = text.find("\n{", start + 1)) {
        events += text.rfind('}', text.find('\n', start + 1)) < size ? 1 : 0;
    }
    return events;
}

TEST(Reader, GivesEveryWholeEventAndAWarningForACutAtAnyByte) {
    const std::string text = sample_trace();
    for (size_t size = 1; size <= text.size(); ++size) {
        size_t events = 0;
        const std::string warning = read_text(text.substr(0, size), [&](const Event&) { ++events; });
        ASSERT_EQ(events, events_within(text, size)) << size;
        ASSERT_EQ(warning.starts_with("is cut short"), size <= text.rfind('}')) << size << warning;
    }
}

TEST(Reader, GivesTheSameOfACutTraceHoweverItsBytesArrive) {
    const std::string text = sample_trace();
    for_all(200, [&] {
        const size_t size = 1 + below(text.size() - 2);
        Profile profile;
        const std::string warning =
            read_text(text.substr(0, size), [&](const Event& event) { profile.add(event); }, 1 + below(40));
        profile.finish();
        RC_ASSERT(warning.starts_with(fmt::format("is cut short after {} event", events_within(text, size))));
        RC_ASSERT(as_text(make_report(profile)) == as_text(make_report(profile_of(text.substr(0, size)))));
    });
}

TEST(Reader, LeadsFromAnyDamageToAnErrorOrToPrintableFiniteFigures) {
    for_all(500, [] {
        std::string text = sample_trace(one_of({"host", "model", "none"}));
        for (uint32_t edits = 1 + below(3); edits > 0; --edits) {
            const size_t at = one_of({text.find(':', below(text.size())) + 1, size_t{below(text.size())}});
            text.replace(at, below(3),
                         one_of({"", "-1", "1e308", "1e-320", "0", "[", "{", "}", "]", "\"", "null", "\xff", "\\u001b",
                                 "\\u202e", "</script>", "9999999999999999999"}));
        }
        Profile profile;
        Timeline timeline;
        try {
            read_text(text, [&](const Event& event) {
                profile.add(event);
                timeline.add(event);
            });
        } catch (const Error& error) {
            RC_ASSERT(std::string_view(error.what()).starts_with("'file' "));
            return;
        }
        profile.finish();
        const std::vector<DeviceReport> report = make_report(profile);
        for (const std::string& line : split(as_text(report), '\n')) {
            RC_ASSERT(line == printable(line));
            RC_ASSERT(line.find("nan") == std::string::npos && line.find(" inf") == std::string::npos);
        }
        const std::string page = as_page(report, timeline, "</script>", "");
        RC_ASSERT(std::ranges::count(page, '<') == std::ranges::count(as_page({}, {}, "", ""), '<'));
        RC_ASSERT(as_json(profile, "").starts_with("{\n  \"version\": 1"));
    });
}

TEST(Reader, SaysWhereATraceIsDamaged) {
    std::string text = sample_trace();
    const size_t at = text.find(R"({"ph":"X")");
    text.replace(at, 100, 100, '\0');
    EXPECT_THAT(warning_of(text), HasSubstr(fmt::format("is damaged at byte {}, after 2 events", at + 1)));
}

TEST(Reader, RefusesWhatIsNoTrace) {
    for (const char* text : {"GGUF", "[1]", "7", "{}", R"({"other)", R"({"version":1,"devices":[]})",
                             R"({"traceEvents":[]})", R"({"version":1,"traceEvents":3})"}) {
        EXPECT_THAT([&] { warning_of(text); }, ThrowsMessage<Error>(HasSubstr("'file' is not a trace"))) << text;
    }
    EXPECT_THAT([] { warning_of(""); }, ThrowsMessage<Error>(HasSubstr("is empty")));
    EXPECT_THAT([] { warning_of(R"({"version":2,"traceEvents":[]})"); },
                ThrowsMessage<Error>(HasSubstr("has version 2")));
}

TEST(Reader, SurvivesDeepNesting) {
    EXPECT_THAT(warning_of(R"({"version":1,"traceEvents":[)" + std::string(1'000'000, '[')), HasSubstr("cut short"));
}

}  // namespace
}  // namespace npu::test

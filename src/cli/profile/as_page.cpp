// Puts the style, the scripts and the data into page/page.html. Whatever a trace holds reaches the page only as JSON
// strings, which the scripts set as text.
#include <algorithm>
#include <array>
#include <span>

#include "cli/profile/formats.h"
#include "cli/profile/wording.h"
#include "runtime/error.h"
#include "runtime/text.h"
#include "runtime/trace_fields.h"

namespace npu::cli::profile {

// The files of page/, which the build embeds.
std::span<const unsigned char> page_html();
std::span<const unsigned char> page_css();
std::span<const unsigned char> page_js();
std::span<const unsigned char> timeline_js();

namespace {

std::string text_of(std::span<const unsigned char> file) {
    return {file.begin(), file.end()};
}

/// Without a `<`, no text can end the element that holds it.
std::string literal(std::string_view text) {
    std::string result;
    for (const char byte : json_string(printable(text))) {
        result += byte == '<' ? "\\u003c" : std::string(1, byte);
    }
    return result;
}

std::string list(const auto& items, auto to_json) {
    std::string result = "[";
    for (const auto& item : items) {
        result.append(result.size() > 1 ? "," : "").append(to_json(item));
    }
    return result + ']';
}

std::string row_json(const Row& row) {
    return list(row, [](const Cell& cell) {
        return cell.value ? fmt::format("[{},{}]", literal(cell.text), *cell.value)
                          : fmt::format("[{}]", literal(cell.text));
    });
}

std::string table_json(const Table& table) {
    const auto column_json = [](const Column& column) {
        constexpr std::array kKinds = {"name", "prose", "number", "share"};
        return fmt::format(R"({{"title":{},"kind":"{}"}})", literal(column.title),
                           kKinds[static_cast<size_t>(column.kind)]);
    };
    return fmt::format(R"({{"id":{},"title":{},"columns":{},"rows":{},"total":{},"footnote":{}}})", literal(table.id),
                       literal(table.title), list(table.columns, column_json), list(table.rows, row_json),
                       row_json(table.total), literal(table.footnote));
}

/// Four numbers a slice: its start after that of the one before, its length, its time by its own clock, and its kind.
std::string lane_json(std::vector<Timeline::Slice> slices) {
    std::ranges::sort(slices, {}, &Timeline::Slice::begin);
    int64_t before = 0;
    return list(slices, [&](const Timeline::Slice& slice) {
        const int64_t after = slice.begin - std::exchange(before, slice.begin);
        return fmt::format("{},{},{},{}", after, slice.length, slice.by_own_clock, slice.kind);
    });
}

std::string kinds_json(const Timeline& timeline) {
    std::vector<const Timeline::Kind*> kinds(timeline.kinds().size());
    for (const auto& [kind, number] : timeline.kinds()) {
        kinds[number] = &kind;
    }
    return list(kinds, [](const Timeline::Kind* kind) {
        return fmt::format("[{},{},{},{},{},{}]", literal(kind->category), literal(kind->name), literal(kind->tensor),
                           literal(kind->detail), kind->bytes, kind->multiply_adds);
    });
}

std::string device_json(const DeviceReport& device, const Timeline& timeline) {
    std::vector<std::string> tracks;
    for (auto entry = timeline.tracks().lower_bound({device.number, 0});
         entry != timeline.tracks().end() && entry->first.first == device.number; ++entry) {
        const Timeline::Track& track = entry->second;
        tracks.push_back(fmt::format(R"({{"title":{},"lanes":[{},{}]}})", literal(track.title), lane_json(track.jobs),
                                     lane_json(track.parts)));
    }
    return fmt::format(R"({{"name":{},"description":{},"notes":{},"tables":{},"tracks":[{}]}})", literal(device.name),
                       literal(device.description), list(device.notes, literal), list(device.tables, table_json),
                       join(tracks, ","));
}

}  // namespace

std::string as_page(const std::vector<DeviceReport>& report, const Timeline& timeline, const std::string& title,
                    const std::string& warning) {
    std::string page = text_of(page_html());
    const auto fill = [&](std::string_view mark, const std::string& text) {
        page.replace(page.find(mark), mark.size(), text);
    };
    fill("/* style */", text_of(page_css()));
    fill("/* scripts */", text_of(timeline_js()) + text_of(page_js()));
    // Last, since a name may look like a mark.
    fill("/* data */",
         fmt::format(R"({{"title":{},"warning":{},"kinds":{},"devices":{}}})", literal(title), literal(warning),
                     kinds_json(timeline),
                     list(report, [&](const DeviceReport& device) { return device_json(device, timeline); })));
    return page;
}

}  // namespace npu::cli::profile

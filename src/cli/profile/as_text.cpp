// Lays the tables out for a terminal.
#include <algorithm>

#include "cli/profile/formats.h"
#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::cli::profile {
namespace {

size_t characters_in(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

std::string line_of(const Row& row, const std::vector<Column>& columns, const std::vector<size_t>& widths) {
    std::string line;
    std::string below;
    for (size_t i = 0; i < row.size(); ++i) {
        const std::string& text = row[i].text;
        if (columns[i].kind == Column::Kind::Prose) {
            below += text.empty() ? "" : fmt::format("      {}: {}\n", columns[i].title, text);
            continue;
        }
        const std::string padding(widths[i] - characters_in(text), ' ');
        line.append("  ").append(columns[i].kind == Column::Kind::Name ? text + padding : padding + text);
    }
    return line + '\n' + below;
}

std::string text_of(const Table& table) {
    std::vector<Row> rows(1);
    for (const Column& column : table.columns) {
        rows.front().push_back({column.kind == Column::Kind::Prose ? "" : column.title});
    }
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
    if (!table.total.empty()) {
        rows.push_back(table.total);
    }
    std::vector<size_t> widths(table.columns.size());
    for (const Row& row : rows) {
        for (size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], characters_in(row[i].text));
        }
    }
    std::string text = fmt::format("\n{}\n", table.title);
    for (const Row& row : rows) {
        text += line_of(row, table.columns, widths);
    }
    return table.footnote.empty() ? text : fmt::format("{}  {}\n", text, table.footnote);
}

}  // namespace

std::string as_text(const std::vector<DeviceReport>& report) {
    std::vector<std::string> sections;
    for (const DeviceReport& device : report) {
        std::string& text = sections.emplace_back(device.name);
        text += fmt::format("{}{}\n", device.description.empty() ? "" : ": ", device.description);
        for (const std::string& note : device.notes) {
            text += fmt::format("  {}\n", note);
        }
        for (const Table& table : device.tables) {
            text += text_of(table);
        }
    }
    return report.empty() ? "The trace holds no events.\n" : join(sections, "\n");
}

}  // namespace npu::cli::profile

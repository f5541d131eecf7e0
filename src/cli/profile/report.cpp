// Chooses the columns that mean something for a device, and fills them.
#include "cli/profile/report.h"

#include <algorithm>
#include <array>

#include "cli/profile/notes.h"
#include "cli/profile/wording.h"

namespace npu::cli::profile {
namespace {

using Kind = Column::Kind;

Cell name_cell(std::string_view text) {
    return {printable(text)};
}

Cell count_cell(double count) {
    return {count_text(count), count};
}

Cell time_cell(std::optional<double> seconds) {
    return seconds ? Cell{duration_text(*seconds), seconds} : Cell{"-"};
}

Cell amount_cell(double amount, std::string_view unit) {
    return amount > 0 ? Cell{amount_text(amount, unit), amount} : Cell{"-"};
}

Cell rate_cell(double amount, double seconds) {
    return amount > 0 && seconds >= 1e-9 ? Cell{figure(amount / seconds / 1e9), amount / seconds} : Cell{"-"};
}

Cell share_cell(std::optional<double> share) {
    return share ? Cell{percent_text(*share), share} : Cell{"-"};
}

void add_work_columns(Table& table, const DeviceProfile& device) {
    const std::vector<Column> timed = {{device.facts.timing == "model" ? "modelled time" : "time"},
                                       {"share", Kind::Share},
                                       {"GB/s"},
                                       {"GMAC/s"},
                                       {"of limit", Kind::Share}};
    const std::vector<Column> untimed = {{"simulator's time"}, {"bytes"}, {"multiply-adds"}, {"time at limit"}};
    table.columns.push_back({"calls"});
    std::ranges::copy(device.is_timed() ? timed : untimed, std::back_inserter(table.columns));
}

/// `row` has the cells that name it.
Row work_row(Row row, const DeviceProfile& device, const Totals& work) {
    row.push_back(count_cell(static_cast<double>(work.calls)));
    row.push_back(time_cell(work.seconds));
    if (device.is_timed()) {
        const double whole = device.total.seconds;
        row.insert(row.end(), {share_cell(whole >= 1e-9 ? std::optional(work.seconds / whole) : std::nullopt),
                               rate_cell(work.bytes, work.seconds), rate_cell(work.multiply_adds, work.seconds),
                               share_cell(device.share_of_limit(work))});
    } else {
        row.insert(row.end(), {amount_cell(work.bytes, "B"), amount_cell(work.multiply_adds, "MAC"),
                               time_cell(work.least_seconds)});
    }
    if (work.is_upper_bound && row.back().value) {
        row.back().text.insert(0, "<=");
    }
    return row;
}

Table by_op(const DeviceProfile& device) {
    Table table = {"ops", "Time by op", {{"op", Kind::Name}, {"type", Kind::Name}, {"bound by", Kind::Name}}};
    add_work_columns(table, device);
    bool passes_limit = false;
    for (const auto& [kind, work] : device.ranked_ops()) {
        table.rows.push_back(
            work_row({name_cell(kind.name), name_cell(kind.type), name_cell(kind.bound_by)}, device, work));
        passes_limit = passes_limit || (!work.is_upper_bound && device.share_of_limit(work) > 1.0);
    }
    table.total = work_row({{"all"}, {""}, {""}}, device, device.total);
    if (device.total.is_upper_bound && device.total.least_seconds) {
        table.footnote = "<= counts masked keys and repeated experts, which a kernel may skip.";
    }
    if (passes_limit) {
        table.footnote += table.footnote.empty() ? "" : " ";
        table.footnote += "Over 100%, operands were in a cache, or the limit is too low.";
    }
    return table;
}

Table by_layer(const DeviceProfile& device) {
    Table table = {"layers", "Time by layer", {{"layer", Kind::Name}}};
    add_work_columns(table, device);
    for (const auto& [layer, work] : device.layers) {
        if (layer) {
            table.rows.push_back(work_row({name_cell(layer->text())}, device, work));
        }
    }
    if (const auto outside = device.layers.find(std::nullopt); outside != device.layers.end() && !table.rows.empty()) {
        table.rows.push_back(work_row({{"outside"}}, device, outside->second));
    }
    return table;
}

Table departures(const DeviceProfile& device) {
    Table table = {"departures",
                   "Ops that left the device",
                   {{"op", Kind::Name},
                    {"how", Kind::Name},
                    {"count"},
                    {"time"},
                    {"reason", Kind::Prose},
                    {"for example", Kind::Prose}}};
    for (const auto& [kind, alike] : device.departures) {
        table.rows.push_back({name_cell(kind.op),
                              {kind.fell_back ? "fell back" : "declined"},
                              count_cell(alike.count),
                              time_cell(kind.fell_back ? std::optional(alike.seconds) : std::nullopt),
                              name_cell(kind.reason.empty() ? "not in this trace" : kind.reason),
                              name_cell(alike.tensor + (alike.tensor.empty() ? "" : ": ") + alike.operands)});
        if (!kind.fell_back) {
            table.footnote =
                "A declined op is counted each time that the host asks. It runs on another back end, "
                "between this device's graphs.";
        }
    }
    std::ranges::sort(table.rows, {},
                      [](const Row& row) { return std::tuple(-row[2].value.value_or(0), row[0].text, row[4].text); });
    return table;
}

Table activities(const DeviceProfile& device, double seconds) {
    constexpr auto kTitles = std::to_array<std::pair<const char*, const char*>>({
        {"graph", "graphs"},
        {"op", "  single ops"},
        {"submission", "  whole submissions"},
        {"fallback", "  ops that fell back"},
        {"prepare", "  packing weights, and planning"},
        {"copy", "copies"},
        {"fence", "waits for other queues"},
    });
    Table table = {"activities", "By this machine's clock", {{"what", Kind::Name}, {"count"}, {"time"}, {"bytes"}}};
    for (const auto& [category, title] : kTitles) {
        if (const auto found = device.activities.find(category); found != device.activities.end()) {
            const Totals& totals = found->second;
            table.rows.push_back({{title},
                                  count_cell(static_cast<double>(totals.calls)),
                                  time_cell(totals.seconds),
                                  amount_cell(found->first == "copy" ? totals.bytes : 0, "B")});
        }
    }
    if (const auto graphs = device.activities.find("graph"); graphs != device.activities.end()) {
        table.rows.push_back(
            {{"between its graphs"}, {"-"}, time_cell(std::max(seconds - graphs->second.seconds, 0.0)), {"-"}});
    }
    return table;
}

}  // namespace

std::vector<DeviceReport> make_report(const Profile& profile) {
    std::vector<DeviceReport> report;
    for (const auto& [number, device] : profile.devices()) {
        std::vector<Table> tables = {by_op(device), departures(device), by_layer(device),
                                     activities(device, profile.seconds())};
        std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
        report.push_back(
            {number, printable(device.name), printable(device.facts.description), notes_on(device), std::move(tables)});
    }
    return report;
}

}  // namespace npu::cli::profile

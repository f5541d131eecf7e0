// A profile as tables of text. The terminal and the page show the same ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/profile/profile.h"

namespace npu::cli::profile {

struct Column {
    enum class Kind : uint8_t {
        Name,
        Prose,  // long, so a terminal gives it a line of its own
        Number,
        Share,  // its value is from 0 to about 1, and the page draws it as a bar
    };

    std::string title;
    Kind kind = Kind::Number;
};

struct Cell {
    std::string text;
    std::optional<double> value = {};  // to sort by
};

using Row = std::vector<Cell>;

struct Table {
    std::string id;
    std::string title;
    std::vector<Column> columns;
    std::vector<Row> rows = {};
    Row total = {};  // may be empty
    std::string footnote = {};
};

/// Every text in it is printable.
struct DeviceReport {
    double number;  // in the trace
    std::string name;
    std::string description;
    std::vector<std::string> notes;
    std::vector<Table> tables;
};

std::vector<DeviceReport> make_report(const Profile& profile);

}  // namespace npu::cli::profile

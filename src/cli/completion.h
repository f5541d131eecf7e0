// Tells shells and the man page what npuctl's command line is, so that neither has a copy of it.
#pragma once

#include <string>
#include <vector>

#include "runtime/subcommand.h"

namespace npu::cli {

/// `words` follow the program's name, and the last is the one being typed. Each line is a candidate for that word, and
/// may go on with a tab and its meaning. The one line `:files` or `:programs` leaves the search to the shell.
std::string complete(const std::vector<Subcommand>& commands, std::vector<std::string> words);

/// As JSON.
std::string describe_commands(const std::vector<Subcommand>& commands);

}  // namespace npu::cli

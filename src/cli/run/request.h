// What a user asks of `npuctl run`, and the two ways to do it.
#pragma once

#include <string>

#include "cli/run/files.h"
#include "cli/run/process.h"
#include "runtime/settings.h"

namespace npu::cli {

struct Request {
    Words command;
    Environment environment;  // npuctl's own, with what its options set
    Words given_variables;    // the names of those that --env set
    Settings settings;        // of that environment
    Installation installation;
};

/// Is silent about unknown names, of which the plugin warns.
Settings known_settings(const Environment& environment);

/// Ends with the summary, on stderr.
Ending run_here(const Request& request);

struct Destination {
    std::string target;  // ssh:... or adb:...
    Words ssh_options;   // as ssh takes them
    std::string folder;  // on the board, or empty for the usual one
    Words extra_files;   // to put beside the program
    Words kept_words;    // arguments that are not to be taken for files of this machine
};

/// Copies what the board lacks, and has the copy of npuctl do `run_here` there.
Ending run_on_board(const Request& request, const Destination& destination);

}  // namespace npu::cli

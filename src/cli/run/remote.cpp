// Runs a program on a board: chooses what travels, writes the script that starts it, and brings back the results.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/run/request.h"
#include "cli/run/update.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

/// The machine that an installation is for.
uint16_t machine_of(const Installation& installation) {
    const std::optional<Elf> npuctl = read_elf(installation.npuctl());
    const std::optional<Elf> plugin = read_elf(installation.plugin());
    if (!npuctl || !plugin || npuctl->machine != plugin->machine) {
        throw Error("{} is no whole installation: it needs a bin/npuctl and a lib/libggml-npu.so for one machine",
                    npu::quoted(installation.prefix.string()));
    }
    return plugin->machine;
}

/// The file to copy, or nothing where the board's own is used.
std::optional<fs::path> choose_program(const std::string& word, const Board& board, uint16_t machine) {
    const std::string& target = board.connection().target();
    const fs::path folder = fs::path(word).parent_path();
    const bool is_the_systems = folder.empty() || folder == "/bin" || folder == "/usr/bin";
    std::optional<fs::path> here = find_program(word);
    const std::optional<Elf> elf = here ? read_elf(*here) : std::nullopt;
    const bool fits = here && (!elf || elf->machine == machine);
    if (word == "npuctl" || (board.survey().has_program && (is_the_systems || !fits))) {
        return std::nullopt;
    }
    if (elf && !fits) {
        throw Error("{} is built for {}, and the plugin on {} for {}; name a build for {}, or a program on the board",
                    npu::quoted(word), machine_name(elf->machine), target, machine_name(machine),
                    machine_name(machine));
    }
    if (!here) {
        throw StartError(127, fmt::format("there is no program {}, here or on {}", npu::quoted(word), target));
    }
    return here;
}

bool is_forwarded(const std::string& name, const Request& request) {
    if (name == "GGML_BACKEND_PATH" || name == "GGML_NPU_STATS" || name == "GGML_NPU_TRACE") {
        return false;
    }
    return is_variable_name(name) && (name.starts_with("GGML_") || name.starts_with("LLAMA_ARG_") ||
                                      std::ranges::count(declared_settings(), name, &SettingDeclaration::name) != 0 ||
                                      std::ranges::count(request.given_variables, name) != 0);
}

/// What travels, and the command as the board will see it.
struct Journey {
    std::vector<Bundle> bundles;
    Words command;
    Words library_folders;
};

std::string folder_of(const Board& board, const std::string& slot) {
    return fmt::format("{}/{}/current", board.survey().root, slot);
}

Journey plan_journey(const Request& request, const Destination& destination, const Board& board, uint16_t machine) {
    const std::string library_path = own_environment()["LD_LIBRARY_PATH"];
    Journey journey = {{installation_bundle(request.installation, library_path)}, request.command, {}};
    const auto take = [&](const Bundle& bundle) {
        if (std::ranges::count(journey.bundles, bundle.slot, &Bundle::slot) == 0) {
            journey.bundles.push_back(bundle);
        }
        return folder_of(board, bundle.slot) + '/' + bundle.files.front().name;
    };
    const std::optional<fs::path> program = choose_program(request.command.front(), board, machine);
    if (program) {
        journey.command.front() = take(program_bundle(*program, destination.extra_files, library_path));
    } else if (!destination.extra_files.empty()) {
        take(program_bundle(destination.extra_files.front(), destination.extra_files, library_path));
    }
    if (journey.bundles.size() > 1) {
        journey.library_folders.push_back(folder_of(board, journey.bundles.back().slot));
    }
    journey.library_folders.push_back(folder_of(board, kInstallationSlot) + "/lib");
    for (std::string& argument : std::span(journey.command).subspan(1)) {
        if (std::ranges::count(destination.kept_words, argument) == 0) {
            argument = replace_files(argument, [&](const fs::path& file) { return take(data_bundle(file)); });
        }
    }
    return journey;
}

/// Called with no argument, it calls itself to start the program, and stays to note the status. That tells a program's
/// 255 from ssh's.
std::string launch_script(const Request& request, const Journey& journey, const Board& board) {
    std::string script = fmt::format(R"(work={}
if [ $# = 0 ]; then
  trap : INT QUIT TERM
  sh "$0" start
  status=$?
  echo $status >"$work/status"
  exit $status
fi
echo $$ >"$work/pid"
)",
                                     shell_word(board.work()));
    for (const auto& [name, value] : request.environment) {
        if (is_forwarded(name, request)) {
            script += fmt::format("export {}={}\n", name, shell_word(value));
        }
    }
    const std::string tools = folder_of(board, kInstallationSlot) + "/bin";
    script += fmt::format("export PATH={}:\"$PATH\"\n", shell_word(tools));
    script += fmt::format("export LD_LIBRARY_PATH={}\"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"\n",
                          shell_word(join(journey.library_folders, ":")));
    Words words = {tools + "/npuctl", "run", "--stats", board.work() + "/stats"};
    if (!request.settings.trace_file.empty()) {
        words.insert(words.end(), {"--trace", board.work() + "/trace"});
    }
    return script + fmt::format("exec {} -- {}\n", shell_words(words), shell_words(journey.command));
}

const char* name_of(int signal) {
    switch (signal) {
    case SIGHUP: return "HUP";
    case SIGINT: return "INT";
    case SIGQUIT: return "QUIT";
    case SIGUSR1: return "USR1";
    case SIGUSR2: return "USR2";
    default: return "TERM";
    }
}

Ending run_launch_script(Board& board) {
    constexpr std::chrono::seconds kPatience(30);
    // A terminal there merges stdout and stderr, so it is asked for only where they are merged here too.
    const bool has_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
    Launch launch = board.connection().launch("exec sh " + shell_word(board.work() + "/launch"), has_terminal);
    launch.is_deaf_to_the_terminal = true;
    int passed_on = 0;
    const Ending carrier = attend(launch, [&](pid_t /*child*/, Signal signal) {
        passed_on = signal.number;
        board.perform(call({"send_signal", name_of(signal.number)}), "pass a signal to the program", kPatience);
    });
    if (carrier.signal == SIGPIPE) {
        return carrier;
    }
    const auto answers = board.perform(call({"tell_status"}), "learn how the program ended", kPatience);
    const auto told = answers.find("status");
    if (told == answers.end()) {
        throw Error("the connection to {} was lost while the program ran", board.connection().target());
    }
    const int status = static_cast<int>(parse_number(told->second).value_or(static_cast<uint32_t>(carrier.status)));
    return {status, status == 128 + passed_on ? passed_on : 0};
}

}  // namespace

Ending run_on_board(const Request& request, const Destination& destination) {
    const Connection connection(destination.target, destination.ssh_options);
    const uint16_t machine = machine_of(request.installation);
    Board board(connection, destination.folder, request.command.front());
    if (!can_run(board.survey().machine, machine)) {
        throw Error(
            "{} is {}, but the plugin in {} is built for {}; unpack ggml-npu's archive for the board here, and "
            "name its folder with --installation",
            destination.target, board.survey().machine, npu::quoted(request.installation.prefix.string()),
            machine_name(machine));
    }
    const Journey journey = plan_journey(request, destination, board, machine);
    update(board, journey.bundles);
    const std::string script = launch_script(request, journey, board);
    board.write("launch", saying(script), "write the command");

    Ending ending = run_launch_script(board);
    for (const auto& [name, path] :
         {std::pair("stats", request.settings.stats_file), std::pair("trace", request.settings.trace_file)}) {
        try {
            if (!path.empty()) {
                board.fetch(name, path);
            }
        } catch (const Interrupted&) {
            throw;
        } catch (const Error& error) {
            report(error.what());
            ending.status = std::max(ending.status, 1);
        }
    }
    return ending;
}

}  // namespace npu::cli
